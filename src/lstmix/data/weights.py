"""How much a row's label counts: a number from 0 up. With 0, the row is unlabelled text."""

import math
import re
from contextlib import suppress
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.indicators import is_missing

# As many spreadsheets write one half. "1,250" is left out, as its comma may mark the thousands.
_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(?!\d{3}$)\d+")


def to_weight(cell: Any, *, has_label: bool) -> float:
    """Only a row with no label may leave it blank. The caller adds the place to an error."""
    if is_missing(cell):
        if has_label:
            raise LstmixError("the row has a label but no weight. Give it a number, 0 or more.")
        return 0.0
    is_decimal = isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell.strip())
    with suppress(TypeError, ValueError, OverflowError):
        weight = float(cell.replace(",", ".") if is_decimal else cell)
        if 0 <= weight < math.inf:
            return weight
    raise LstmixError(f"{quoted(cell)} cannot be a weight. Use a finite number, 0 or more.")
