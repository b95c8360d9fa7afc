"""Finds what stands around a mail's message: a banner, a greeting, a signature and a disclaimer."""

import re
from collections.abc import Iterable
from itertools import compress, takewhile

from lstmix.text.cleaning import phrases
from lstmix.text.cleaning.quotes import is_in_first_person, is_quoted

# A signature and a disclaimer are looked for in this many last lines.
_MAX_LINES = 100
_MAX_CARD_LINES = 12
_MAX_LENGTH = 120
_MAX_BANNER_LENGTH = 400
_MAX_DISCLAIMER_LENGTH = 2_000
_MAX_NAME_WORDS = 4
_SENTENCE_WORDS = 10

_GREETING = re.compile(rf"{phrases.GREETING}(?: (?P<whom>[\w./ -]{{1,40}}?))?(?P<comma> ?,)?[ !:.]*")
_ANYONE = {"all", "there", "team", "support", "support team", "everyone", "folks", "guys", "zusammen"}
_CLOSING = re.compile(rf"{phrases.CLOSING}(?:[ ,.!]*|(?:[,!.] | - )(?P<name>.+))")
_DASHES = ("--", "\u2014", "__")
_RULE = re.compile(r"[-_=*~\u2014 ]*")
_AFTER_NAME = re.compile(r"[,|(·•]| [-\u2013\u2014] ")
_NAME_WORD = re.compile(r"[^\W\d_]+(?:[-'\u2019.][^\W\d_]+)*\.?")
_PARTICLES = ("van", "von", "de", "der", "den", "da", "di", "del", "la", "le", "bin", "al", "team")
_CONTACT = re.compile(
    r"\w@\w|\bwww\.|https?://[\w.-]+/?(?:\s|$)|\+\d[\d ().-]{7}|\b\d{3}[ ).-]+\d{3,4}[ .-]\d{4}\b|"
    r"\b(?:tel|phone|mobile|cell|fax|[tmp])\b\W{1,4}\d[\d ().-]{6}"
)
_POSTSCRIPT = re.compile(r"\s*(?:p\.? ?(?:p\.? ?)?s\b|edit:|update:|btw\b)", re.IGNORECASE)


def without_frame(lines: list[str]) -> list[str]:
    """The first line of the message is always kept, whatever it looks like."""
    lines = _from_message(lines)
    # Nothing in or above Markdown's code and headings is a signature.
    marks = [place + 1 for place, line in enumerate(lines) if line.startswith(("```", "## ", "### "))]
    first = max(1, len(lines) - _MAX_LINES, *marks[-1:])
    stop = next(
        (place for place in _possible_footers(lines, first) if _starts_footer(lines, place)), len(lines)
    )
    signed = [line.strip() for line in lines[:stop]]
    stop = next((place for place in range(first, stop) if _starts_signature(signed, place)), stop)
    message = lines[:stop]
    while message and _RULE.fullmatch(message[-1].strip()):
        message.pop()
    starts = [place for place in range(stop, len(lines)) if _POSTSCRIPT.match(lines[place])]
    return message + (_paragraph(lines, starts[0]) if starts else [])


def _from_message(lines: list[str]) -> list[str]:
    place = 0
    while place < len(lines):
        line = lines[place].strip()
        if line == "--":
            return []
        if len(line) <= _MAX_BANNER_LENGTH and phrases.BANNER.fullmatch(line.lower()):
            # It may be wrapped, and so go on until a full stop.
            rest = _paragraph(lines, place)[:-1]
            place += len(list(takewhile(lambda each: each.rstrip()[-1].isalpha(), rest)))
        elif line and not (_is_greeting(line) or _is_from_program(line)):
            break
        place += 1
    return lines[place:]


def _paragraph(lines: list[str], start: int) -> list[str]:
    return list(takewhile(str.strip, lines[start : start + _MAX_LINES]))


def _is_greeting(line: str) -> bool:
    if len(line) > _MAX_LENGTH or not (found := _GREETING.fullmatch(line.lower())):
        return False
    whom = found["whom"]
    if not whom or whom in _ANYONE:
        return True
    return _is_name(line[slice(*found.span("whom"))]) or bool(found["comma"] and whom.count(" ") < 3)


def _is_from_program(line: str) -> bool:
    return len(line) <= _MAX_LENGTH and bool(phrases.SENT_WITH.fullmatch(line.lower()))


def _possible_footers(lines: list[str], first: int) -> Iterable[int]:
    """Most texts never speak of a mail, and so are spared the slow search for a disclaimer."""
    places = range(first, len(lines))
    lowered = [line[:_MAX_DISCLAIMER_LENGTH].strip().lower() for line in lines[first:]]
    if any(map("\n".join(lowered).__contains__, (*phrases.MAIL_NOUNS, "recipient"))):
        return places
    return compress(places, map(phrases.FOOTER.match, lowered))


def _starts_footer(lines: list[str], place: int) -> bool:
    line = lines[place][:_MAX_DISCLAIMER_LENGTH].strip().lower()
    if not line or is_quoted(line):
        return False
    if phrases.FOOTER.match(line):
        return not is_in_first_person(lines[place])
    # A line in the middle of a paragraph starts one only if it is like one itself.
    if lines[place - 1].strip() and not (phrases.THIS_MAIL.search(line) and phrases.LEGAL.search(line)):
        return False
    paragraph = " ".join(_paragraph(lines, place))[:_MAX_DISCLAIMER_LENGTH]
    if not phrases.THIS_MAIL.search(paragraph.lower()) or is_in_first_person(paragraph):
        return False
    return len(set(phrases.LEGAL.findall(paragraph.lower()))) >= 2


def _starts_signature(lines: list[str], place: int) -> bool:
    line = lines[place]
    if not line or len(line) > _MAX_LENGTH:
        return False
    if _is_from_program(line):
        return True
    closing = _CLOSING.fullmatch(line.lower())
    is_short_clause = line.endswith(",") and line.count(" ") < _MAX_NAME_WORDS
    if not (closing or line in _DASHES or is_short_clause or _is_name(line)):
        return False
    rest = [each for each in lines[place + 1 :] if not (_RULE.fullmatch(each) or is_quoted(each))]
    if line in _DASHES:
        return not (rest and rest[0].startswith("--"))  # Some logs start every line so.
    if closing:
        if closing["name"]:
            return _is_name(line[closing.start("name") :])
        if not rest or _is_name(rest[0]) or _is_from_program(rest[0]) or rest[0].isalpha():
            return True
        # Thanks may also open a sentence.
        return not line.lower().startswith("thank") and _has_no_message(rest)
    # A closing in any language is a few words and a comma, above a name.
    if is_short_clause and rest and _is_name(rest[0]):
        return not lines[place - 1] and _has_no_message(rest)
    return _is_business_card([line, *rest], stands_apart=bool(_RULE.fullmatch(lines[place - 1])))


def _is_name(line: str) -> bool:
    """A title or a firm may follow it."""
    if line[:1].islower() and not line.startswith(_PARTICLES):
        return False
    words = _AFTER_NAME.split(line.strip("*_-~ "), maxsplit=1)[0].split()
    return 0 < len(words) <= _MAX_NAME_WORDS and all(
        word in _PARTICLES or (_NAME_WORD.fullmatch(word) and not word[0].islower()) for word in words
    )


def _is_business_card(lines: list[str], *, stands_apart: bool) -> bool:
    if not _is_name(lines[0]) or sum(word.isalpha() and word.islower() for word in lines[0].split()) > 1:
        return False
    card = "\n".join(lines[:_MAX_CARD_LINES]).lower()
    has_details = _CONTACT.search(card) or (stands_apart and phrases.JOB_OR_FIRM.search(card))
    return bool(has_details) and _has_no_message(lines)


def _has_no_message(lines: list[str]) -> bool:
    """Below the name there may be one sentence, such as a firm's slogan, but it asks and tells nothing."""
    lines = list(takewhile(lambda line: not (_is_from_program(line) or _POSTSCRIPT.match(line)), lines))
    is_sentence = [sum(map(str.islower, line.split())) >= _SENTENCE_WORDS for line in lines]
    is_personal = any(line.endswith("?") or is_in_first_person(line) for line in lines)
    return len(lines) <= _MAX_CARD_LINES and not (is_personal or any(is_sentence[:2]) or sum(is_sentence) > 1)
