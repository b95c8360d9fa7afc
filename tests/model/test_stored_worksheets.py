"""Worksheets as each release wrote them, then filled in. They are never regenerated.

`typed.json` has the label that was put beside each text. In format 2, every other one went into the table's
own label column. Some differ from the model's guess, and `suggest`'s last row is left blank.
"""

import json
from pathlib import Path

import pytest

import lstmix

HERE = Path(__file__).parent
SHEETS = sorted([*HERE.glob("format_*/worksheets/suggest*"), *HERE.glob("format_*/worksheets/audit*")])
each_sheet = pytest.mark.parametrize("sheet", SHEETS, ids=lambda path: path.relative_to(HERE).as_posix())

# The table that a sheet was made from; then, of the two together, the labels, blank rows and overridden rows.
MERGED = {
    "suggest": ("table.csv", {"food": 19, "sport": 19, "drinks": 1}, 1, 0),
    "audit": ("table.csv", {"food": 16, "sport": 15, "drinks": 1}, 8, 3),
    "suggest-multi-label": ("multi-label.jsonl", {"sport": 21, "food": 17, "drinks": 1}, 1, 0),
}


@each_sheet
def test_each_text_has_the_label_that_was_typed(sheet, call_cli):
    typed = json.loads(sheet.with_name("typed.json").read_text(encoding="utf-8"))[sheet.stem]
    # With a count this large, `audit` lists every labelled row as it was read.
    result = call_cli("audit", sheet, "--count", 100)
    assert result.returncode == 0, result.stderr
    rows = map(json.loads, result.stdout.splitlines())
    key = "labels" if "multi-label" in sheet.stem else "label"
    # A CSV file has an apostrophe before a text that a spreadsheet would take for a formula.
    assert {row["text"].removeprefix("'"): row[key] for row in rows} == typed


@each_sheet
def test_a_sheet_fills_in_and_corrects_the_table_that_it_came_from(sheet):
    table, *expected = MERGED[sheet.stem]
    merged = lstmix.inspect(sheet.with_name(table), sheet)
    assert [merged.labels, merged.unlabeled, merged.overridden] == expected
