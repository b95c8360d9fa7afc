"""A text that is too long for a workbook's cell is cut, and ends in a fingerprint of the whole.

A label that is typed beside the cut text thus still finds its row in the file that the text came from.
"""

import re

from lstmix.data.formulas import as_matched

# Excel's limit, in which an emoji counts as two.
MAX_CELL_CHARACTERS = 32_767
_KEPT_CHARACTERS = 32_000
_NOTICE = " [cut by lstmix: {}]"
_FINGERPRINT_BYTES = 8
_NOTICE_PATTERN = re.compile(r" \[cut by lstmix: ([0-9a-f]{16})\]")


def is_too_long(text: str) -> bool:
    return len(text) > MAX_CELL_CHARACTERS // 2 and len(_utf16(text)) > 2 * MAX_CELL_CHARACTERS


def shortened(text: str) -> str:
    start = _utf16(text)[: 2 * _KEPT_CHARACTERS].decode("utf-16-le", errors="ignore")
    return start + _NOTICE.format(fingerprint(text))


def is_cut(text: object) -> bool:
    return isinstance(text, str) and _NOTICE_PATTERN.search(text) is not None


def fingerprint(text: str) -> str:
    """The same for a long text and for its `shortened` form."""
    import hashlib

    if notice := _NOTICE_PATTERN.search(text):
        return notice[1]
    words = as_matched(text)
    return hashlib.blake2b(
        words.encode(errors="backslashreplace"), digest_size=_FINGERPRINT_BYTES
    ).hexdigest()


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", errors="surrogatepass")
