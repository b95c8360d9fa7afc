"""A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""

import re
import unicodedata

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[-+](\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")
_ESCAPES = re.compile(rf"(?<!')'++(?={_FORMULA.pattern})")
# Normalising sorts a run of combining marks in quadratic time, unless grapheme joiners break it up.
_LONG_RUN = re.compile(r"[^\w\x00-\x7f]{30}")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def guard_apostrophes(cell: object) -> object:
    """A cell that only looks escaped gets an apostrophe too, so that `unescape_formula` gives it back."""
    return f"'{cell}" if _looks_escaped(cell) else cell


def unescape_formula(cell: object) -> object:
    return str(cell)[1:] if _looks_escaped(cell) else cell


def _looks_escaped(cell: object) -> bool:
    if not (isinstance(cell, str) and cell.startswith("'")):
        return False
    bare = cell.lstrip("'")
    return escape_formula(bare) != bare


def as_matched(text: str) -> str:
    """The same for a text and for what a trip through a spreadsheet makes of it, escaped or not."""
    normal = unicodedata.normalize("NFC", _LONG_RUN.sub("\\g<0>\u034f", text))
    return " ".join(_ESCAPES.sub("", normal).split())
