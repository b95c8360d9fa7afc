"""Parts a mail's own lines from those of the earlier mail that it quotes or forwards."""

import re
from typing import NamedTuple

from lstmix.text.cleaning import phrases

# A longer line is a person's, and no heading that a mail program wrote.
_MAX_LENGTH = 300
_MAX_HEADER_LINES = 20

_MARKS = re.compile(r"\s*(?:(?:>|&gt;) ?)+")
_ADDRESS = re.compile(r"\w@\w")
_TIME = re.compile(r"\d[:.h]\d\d\b")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[/.-]\d\d?[/.-]\d|\d:\d\d")
_OPENING = re.compile(r"\W*(?:On|Am|Le|El|Em|Il|Op|Den|W dniu|Dne)\b")
_TITLE = re.compile(rf"[-_=*\s]*(?:(?P<forward>{phrases.FORWARDED})|{phrases.ORIGINAL})\s*[-_=*:][-_=*\s]*")
_TITLE_ENDS = tuple("-_=*:")
_FIELD = re.compile(r"[\s*]*([^\W\d][\w -]{0,25}?) ?[:\uff1a]\**\s*(.*)")
_SENDER = re.compile(phrases.SENDER)
_SUBJECT = re.compile(phrases.SUBJECT)
_HEADER = re.compile(f"{phrases.SENDER}|{phrases.SUBJECT}|{phrases.OTHER_HEADER}")
_FORM_FIELD = re.compile(phrases.FORM_FIELD)
_NAME_AND_ADDRESS = re.compile(r"\w.* (?:<|\[mailto:)\S+@\S+[>\]]")
_IN_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me) [a-z]")
# Some exports put a whole mail on one line.
_INLINE_ATTRIBUTION = re.compile(r"(?<!\S)On (?:(?! On ).){4,160}? wrote:( *>)?")
_INLINE_TITLE = re.compile(r"(?<!-)-{3,12} ?(?:Original|Forwarded) [Mm]essage ?-{3,12}")
_INLINE_HEADERS = re.compile(
    r"(?>(From: .{1,120}?) (?=Sent:|Date:))(?>(.{6,60}?) (?=To: ))(.{4,200}?) (Subject: )"
)


class Parted(NamedTuple):
    """`earlier` has lost its headers, but for the subject, and one level of quotation marks."""

    own: list[str]
    earlier: list[str]
    is_forward: bool = False


def with_line_breaks(text: str) -> str:
    """Puts back those around an earlier mail's heading."""

    def on_own_line(found: re.Match[str]) -> str:
        if found[1]:
            return f"\n{found[0][:-1]}\n>"
        return f"\n{found[0]}\n" if _ADDRESS.search(found[0]) or _TIME.search(found[0]) else found[0]

    if "wrote:" in text:
        text = _INLINE_ATTRIBUTION.sub(on_own_line, text)
    if "---" in text:
        text = _INLINE_TITLE.sub(r"\n\g<0>\n", text)
    return _INLINE_HEADERS.sub(r"\n\1\n\2\n\3\n\4", text) if " Subject: " in text else text


def parted(lines: list[str]) -> Parted:
    """Quoted lines that nothing attributes stay among the `own` too: see `without_outer_quotes`."""
    own: list[str] = []
    quoted: list[str] = []
    is_reply = False
    is_code = False
    for place, line in enumerate(lines):
        is_code ^= "`" in line and line.count("```") == 1
        if is_code or not (":" in line or ">" in line or "--" in line or "&" in line or "\uff1a" in line):
            own.append(line)
            continue
        bare = unmarked(line).strip()
        # Some programs quote the heading too, but one that is deeper in a quotation belongs to that.
        may_be_heading = not (quoted and is_quoted(line)) and len(bare) <= _MAX_LENGTH
        if may_be_heading and bare.endswith(_TITLE_ENDS) and (title := _TITLE.fullmatch(bare.lower())):
            return Parted(own, _without_headers(lines[place + 1 :]), is_forward=bool(title["forward"]))
        if may_be_heading and _starts_headers(lines, place):
            return Parted(own, _without_headers(lines[place:]))
        if may_be_heading and (n_lines := _attribution_length(lines, place)):
            del own[len(own) - n_lines + 1 :]
            if not is_quoted(_next_line(lines, place)):
                return Parted(own, lines[place + 1 :])
            is_reply = True
        elif is_quoted(line):
            quoted.append(_MARKS.sub(_one_mark_fewer, line, count=1))
            own.append("" if is_reply else line)
        else:
            own.append(line)
    return Parted(own, quoted)


def without_outer_quotes(lines: list[str]) -> list[str]:
    """A quotation within a message is a part of it, and so is one that a colon brings in."""
    marked = (line for line in lines if ">" in line or "&" in line)
    if all(line.startswith(">>> ") for line in marked if is_quoted(line)):  # Python's prompt.
        return lines
    places = [place for place, line in enumerate(lines) if line.strip() and not is_quoted(line)]
    if not places:
        return []
    last = lines[places[-1]].rstrip("* ")
    stop = len(lines) if last.endswith(":") or last.startswith("#") else places[-1] + 1
    return lines[places[0] : stop]


def is_quoted(line: str) -> bool:
    return line.lstrip().startswith((">", "&gt;"))


def is_in_first_person(line: str) -> bool:
    """Then a person wrote it, and not a program or a lawyer."""
    return bool(_IN_FIRST_PERSON.search(line))


def unmarked(line: str) -> str:
    return line[marks.end() :] if (marks := _MARKS.match(line)) else line


def _one_mark_fewer(marks: re.Match[str]) -> str:
    return ">" * (marks[0].count(">") + marks[0].count("&gt;") - 1)


def _next_line(lines: list[str], place: int) -> str:
    return next((lines[later] for later in range(place + 1, len(lines)) if lines[later].strip()), "")


def _attribution_length(lines: list[str], last: int) -> int:
    """How many lines the "On Monday, the shop wrote:" that ends at `last` has, or 0 if it is no such line."""
    line = unmarked(lines[last]).strip()
    is_title = line.startswith("--") and line.endswith("--")
    if not (line.endswith((":", "\uff1a", ">")) or is_title):
        return 0
    is_above_quote = is_quoted(_next_line(lines, last))
    if line.endswith(">") and not is_above_quote:
        return 0
    before = unmarked(lines[last - 1]).strip() if last else ""
    is_wrapped = (
        len(before) <= _MAX_LENGTH
        and bool((_OPENING.match(before) or before.endswith(("<", ">"))) and _DATE.search(before))
        and not _DATE.search(line)
    )
    whole = f"{before} {line}" if is_wrapped else line
    if not (is_above_quote or "@" in whole or _OPENING.match(whole) or _DATE.search(whole)):
        return 0
    has_verb = bool(phrases.WROTE.search(whole.lower()))
    n_signs = has_verb + bool(_DATE.search(whole)) + bool(_ADDRESS.search(whole))
    if is_above_quote:
        is_attribution = has_verb or n_signs == 2 or bool(_DATE.search(whole) and _TIME.search(whole))
    else:
        is_attribution = n_signs >= 2 or (has_verb and bool(_OPENING.match(whole)))
    is_sentence = is_in_first_person(whole) and not (_OPENING.match(whole) and n_signs >= 2)
    return 1 + is_wrapped if is_attribution and not is_sentence else 0


def _fields(lines: list[str], start: int) -> list[tuple[int, str, str]]:
    """The place, name and value of each "Name: value" line, until the first line of another kind."""
    fields = []
    for place in range(start, min(start + _MAX_HEADER_LINES, len(lines))):
        if line := unmarked(lines[place]).strip():
            if not (field := _FIELD.match(line)):
                break
            fields.append((place, field[1].lower(), field[2]))
    return fields


def _starts_headers(lines: list[str], place: int) -> bool:
    """A journey has a "From", a "To" and a "Date" too, but neither a subject nor an address."""
    if not (first := _FIELD.match(unmarked(lines[place]))):
        return False
    has_address = bool(_NAME_AND_ADDRESS.fullmatch(first[2].strip()))
    if not (has_address or _HEADER.fullmatch(first[1].lower())):
        return False
    fields = _fields(lines, place)
    # A contact form has a sender and a subject too, but it is the message itself.
    if len(fields) < 3 or any(_FORM_FIELD.fullmatch(name) for _, name, _ in fields):
        return False
    # Outlook's order, whatever the language: sender, time, recipient and subject.
    if has_address and len(fields) >= 4 and _DATE.search(fields[1][2]):
        return True
    known = {name: value for _, name, value in fields if _HEADER.fullmatch(name)}
    senders = [value for name, value in known.items() if _SENDER.fullmatch(name)]
    n_signs = any(map(_SUBJECT.fullmatch, known)) + any(map(_ADDRESS.search, senders)) + ("sent" in known)
    return bool(senders and n_signs) and len(known) + n_signs >= 4


def _without_headers(lines: list[str]) -> list[str]:
    if is_quoted(next((line for line in lines if line.strip()), "")):
        lines = [_MARKS.sub(_one_mark_fewer, line, count=1) if is_quoted(line) else line for line in lines]
    headers = [field for field in _fields(lines, 0) if _HEADER.fullmatch(field[1])]
    subjects = [value for _, name, value in headers if _SUBJECT.fullmatch(name)]
    return [*subjects, *lines[headers[-1][0] + 1 :]] if headers else lines
