"""Bounds on input, set above what people bring, so that a wrong or damaged file is refused early.

`docs/data.md` states them. The number of labels is bounded by `config.MAX_LABELS`.
"""

MAX_TEXT_CHARACTERS = 10_000_000
MAX_LABEL_CHARACTERS = 500
MAX_COLUMNS = 16_384
MAX_SUGGESTIONS = 5_000

# What is held in memory whole, as opposed to streamed.
MAX_LOADED_ROWS = 20_000_000
MAX_LOADED_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
