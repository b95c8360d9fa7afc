"""A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[-+](\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")
_ESCAPES = re.compile(rf"'+(?={_FORMULA.pattern})")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(cell: object) -> object:
    is_escaped = isinstance(cell, str) and cell.startswith("'") and escape_formula(cell[1:]) == cell
    return str(cell)[1:] if is_escaped else cell


def without_escapes(text: str) -> str:
    """The same for cells that were joined, whether or not they had been escaped."""
    return _ESCAPES.sub("", text)
