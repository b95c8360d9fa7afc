"""A mail's own message, without what it quotes and what it is signed with."""

import re

from lstmix.text.cleaning import phrases
from lstmix.text.cleaning.quotes import parted, with_line_breaks, without_outer_quotes
from lstmix.text.cleaning.signatures import without_frame

# A forward of a forward, and so on. The limit keeps the time linear.
_MAX_DEPTH = 4
# A longer note above a forwarded mail is a message in its own right.
_MAX_NOTE_WORDS = 20

_WORD = re.compile(r"\w+")


def message_of(text: str, subject: str) -> str:
    """`text` itself if it is all message, or if none would be left. `subject` may say that it forwards."""
    whole = lines = with_line_breaks(text).splitlines()
    kept: list[str] = []
    for _ in range(_MAX_DEPTH):
        own, lines, is_forward = parted(lines)
        own = without_outer_quotes(without_frame(own))
        kept += own
        if not (lines and _points_below("\n".join(own).lower(), is_forward, subject)):
            break
        subject = ""
        # A quotation that the message holds already must not count twice.
        if any(line.lstrip().startswith(">") for line in own):
            break
    else:
        kept += lines
    return "\n".join(kept) if kept != whole and _filled(kept) not in ([], _filled(whole)) else text


def _points_below(note: str, is_forward: bool, subject: str) -> bool:
    """Whether the meaning is in the earlier mail, as under "FYI"."""
    words = _WORD.findall(note)
    hands_on = phrases.HANDING_ON.search(note) and not phrases.REPLY_PREFIX.match(subject)
    if is_forward or hands_on or phrases.FORWARD_PREFIX.match(subject):
        return len(words) <= _MAX_NOTE_WORDS
    # Thanks alone are a message.
    return phrases.POINTING.issuperset(words) and not (words and {"thanks", "thank", "you"}.issuperset(words))


def _filled(lines: list[str]) -> list[str]:
    return list(filter(str.strip, lines))
