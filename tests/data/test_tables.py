"""Tables as people save them give the clean file's rows, or a message that names the cause."""

import csv
import gzip
import io
import json
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from lstmix import LstmixError
from lstmix.core.messages import command_terms
from lstmix.data import ReadOptions, check_dataset, limits
from lstmix.data.reading import read_dataset

TEXTS = ["The team won, at last", "Crème brûlée; then coffee", 'He said "goal" and ran', "Pasta with basil"]
LABELS = ["sport", "food", "sport", "food"]
ROWS = list(zip(TEXTS, LABELS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FRAME = pd.DataFrame(RECORDS)


def table(rows=ROWS, header=("text", "label"), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows] if header else rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAME_TABLE = {
    "plain.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "bars.csv": table(delimiter="|"),
    "tabs.csv": table(delimiter="\t"),
    "tabs.tsv": table(delimiter="\t"),
    "tabs.txt": table(delimiter="\t"),
    "windows.csv": table(lineterminator="\r\n"),
    "old-mac.csv": table(lineterminator="\r"),
    "byte-order-mark.csv": "\ufeff" + table(quoting=csv.QUOTE_ALL),
    "no-last-line-end.csv": table().rstrip(),
    "other-case.CSV": table(header=(" TEXT ", "Label")),
    "other-names.csv": table(header=("Review Text", "sentiment")),
    "spaced.csv": "label, text\n" + "".join(f"{label}, {table([[text]], None)}" for text, label in ROWS),
    "no-header.csv": table(header=None),
    "index.csv": FRAME.to_csv(),
    "packed.csv.gz": gzip.compress(table().encode(), mtime=0),
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "table.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(data=[("text", "label"), *ROWS]),
    "margin.xlsx": workbook(data=[(None, *row) for row in [("text", "label"), *ROWS]]),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_form_gives_the_same_rows(read, name):
    dataset = read(name, SAME_TABLE[name])
    assert (dataset.texts, dataset.labels, dataset.warnings) == (TEXTS, LABELS, [])


@pytest.mark.parametrize(
    "name", ["semicolons.csv", "lines.jsonl", "array.json", "table.parquet", "book.xlsx"]
)
def test_standard_input_needs_no_format_and_stays_open(write, monkeypatch, name):
    with write(name, SAME_TABLE[name]).open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert read_dataset(Path("-"), ReadOptions()).texts == TEXTS
        assert not stdin.closed


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("a.csv", "Customer feedback\n\n" + table(), "row 1 above the header"),
        ("a.csv", "sep=;\n" + table(delimiter=";"), "row 1 above the header"),
        ("a.csv", table() + ",\n\n", "2 rows (6, 7): empty"),
        ("a.csv", table(ROWS[:2]) + table(ROWS[2:]), "row 4: the header again"),
        ("a.xlsx", workbook(data=[("Export",), (), ("text", "label"), *ROWS]), "row 1 above the header"),
        ("a.xlsx", workbook(notes=[("Read me",)], data=[("text", "label"), *ROWS]), "'data' and not 'notes'"),
    ],
    ids=["title", "sep-line", "empty-rows", "joined-files", "excel-title", "excel-sheets"],
)
def test_whatever_is_skipped_is_reported(read, name, content, warning):
    dataset = read(name, content)
    assert (dataset.texts, dataset.labels) == (TEXTS, LABELS)
    assert warning in "".join(dataset.warnings)


MISTAKES = {
    "two-texts.csv": ("body,comment,label\na,b,c\n", "columns 1 and 2 could each be the text.*--text-column"),
    "two-labels.csv": ("text,topic,sentiment\na,b,c\n", "could each be the label.*--label-column"),
    "no-label.csv": ("text,stars\na,b\n", "--label-column.*1 'text', 2 'stars'"),
    "unquoted.csv": ("text,label\nfine,a\none, two,b\n", "row 3: it has 3 cells"),
    "open-quote.csv": ('text,label\nfine,a\n"never closed,b\nlost,c\n', "row 3: a cell opens with a double"),
    "cp1252.csv": (table().encode("cp1252"), "not utf-8 text.*--encoding"),
    "utf-16.csv": (table().encode("utf-16"), "not utf-8 text.*--encoding"),
    "utf-16-le.csv": ("text,label\na,b\n".encode("utf-16-le"), "NUL.*--encoding utf-16-le"),
    "utf-16-be.csv": ("text,label\na,b\n".encode("utf-16-be"), "NUL.*--encoding utf-16-be"),
    "empty.xlsx": ("", "it is empty"),
    "empty.csv": ("", "it is empty"),
    "header.csv": ("text,label\n", "no rows of data"),
    "lines.txt": ("one text\nanother text\n", "has no labels"),
    "broken.jsonl": (JSON_LINES + '{"text": "cut', "line 5: it is not valid JSON"),
    "list.jsonl": ('{"text": "a", "label": [["b"]]}', "line 1: .* cannot be a label"),
    "nested.jsonl": ('{"text": {"en": "a"}, "label": "b"}', "line 1: .* is not text"),
    "cut.parquet": (SAME_TABLE["table.parquet"][:-20], "cannot read it as Parquet"),
    "cut.xlsx": (SAME_TABLE["book.xlsx"][:-200], "cannot read it as a workbook"),
    "cut.csv.gz": (SAME_TABLE["packed.csv.gz"][:-12], "damaged or cut short"),
    "swapped.csv": (f"text,label\na,{'word ' * 200}\n", "row 2: .*wrong way round"),
    "ids.csv": (table([("a", number) for number in range(2_001)]), "more than the limit of 2,000"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_names_the_file_and_the_cause(read, name):
    content, message = MISTAKES[name]
    with command_terms(), pytest.raises(LstmixError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "not a text encoding"),
        ({"format": "xml"}, "no format 'xml'.*csv"),
        ({"format": "folders"}, "cannot list it as a folder"),
        ({"text_columns": ("3",)}, "no column '3'"),
        ({"text_columns": ("label",), "label_columns": ("2",)}, "the same column"),
    ],
)
def test_a_wrong_option_is_explained(read, options, message):
    with pytest.raises(LstmixError, match=message):
        read("a.csv", table(), **options)


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(LstmixError, match="no such file"):
        read_dataset(tmp_path / "absent.csv", ReadOptions())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_when_named(read, encoding):
    assert read("a.csv", table().encode(encoding), encoding=encoding).texts == TEXTS


def test_columns_are_chosen_by_name_or_number_and_joined_in_order(read):
    dataset = read("a.csv", "kind,a,b\nx,one,two\n", text_columns=("3", "A"), label_columns=("kind",))
    assert (dataset.texts, dataset.labels) == (["two one"], ["x"])


def test_a_byte_order_mark_is_no_part_of_the_first_name(read):
    content = "\ufeffnote,kind\nhello,a\n"
    assert read("a.csv", content, text_columns=("note",), label_columns=("kind",)).texts == ["hello"]
    with pytest.raises(LstmixError, match=r"no column 'nope'.*The columns are: 1 'note', 2 'kind'"):
        read("a.csv", content, text_columns=("nope",), label_columns=("kind",))


def test_a_line_break_in_a_quoted_cell_stays_in_its_text(read):
    assert read("a.csv", 'text,label\n"one\r\n\r\ntwo",a\nthree,b\n').texts == ["one\r\n\r\ntwo", "three"]


def test_a_tsv_that_quotes_nothing_keeps_its_quotes(read):
    dataset = read("a.tsv", 'text\tlabel\n"Great" film\ta\n"Dull, and long\tb\n')
    assert dataset.texts == ['"Great" film', '"Dull, and long']


def test_a_label_with_a_usual_column_name_is_no_header(read):
    dataset = read(
        "a.csv", "question,How do I log in\npraise,It works very well\nquestion,Where is my bill\n"
    )
    assert dataset.labels == ["question", "praise", "question"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_a_blank_cell_is_empty_text_and_is_reported(tmp_path, suffix):
    frame, path = FRAME.assign(text=["nan", None, "b", "c"]), tmp_path / f"a.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[suffix](path, index=False)
    dataset = read_dataset(path, ReadOptions())
    assert dataset.texts == ["nan", "", "b", "c"]
    where = {"parquet": "row 2", "jsonl": "line 2"}.get(suffix, "row 3")
    assert f"Blank text in {where}" in check_dataset(dataset)[0]


def test_a_workbooks_error_cells_are_reported(read):
    dataset = read("a.xlsx", workbook(data=[("text", "label"), *ROWS, ("one", "#N/A"), ("two", "#REF!")]))
    assert (dataset.texts, dataset.unlabeled) == (TEXTS, ["one", "two"])
    assert "an error such as #N/A in 2 cells, first in B6" in dataset.warnings[0]


def test_a_row_with_no_label_is_unlabelled_text(read):
    dataset = read("a.csv", table() + "more text, \n")
    assert (dataset.texts, dataset.unlabeled) == (TEXTS, ["more text"])


def test_a_long_text_is_read_whole_up_to_the_limit(read, monkeypatch):
    content, before = table([("word " * 100_000, "a")]), csv.field_size_limit()
    assert len(read("a.csv", content).texts[0]) == 500_000
    assert csv.field_size_limit() == before
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 400_000)
    with pytest.raises(LstmixError, match=r"line 2: .*limit of 400,000"):
        read("a.csv", content)


def test_a_stray_cell_in_a_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["AU1048576"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(LstmixError, match="reaches to cell AU1048576"):
        read_dataset(tmp_path / "a.xlsx", ReadOptions())


def test_a_far_cell_that_is_only_formatted_is_no_stray(read):
    book = openpyxl.load_workbook(io.BytesIO(SAME_TABLE["book.xlsx"]))
    book.active["ZZ1048576"].number_format = "0.00"
    book.save(file := io.BytesIO())
    assert read("a.xlsx", file.getvalue()).texts == TEXTS
