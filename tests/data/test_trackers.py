"""What issue trackers, forms and spreadsheets write gives each row its whole text and all of its labels."""

import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from lstmix.data import ReadOptions
from lstmix.data.examples import open_examples
from lstmix.data.merging import read_datasets
from lstmix.data.worksheets import own_columns
from tests.data.advice import readings
from tests.data.test_tables import table

ISSUES = [
    ("Late", "X-1", "post", "urgent", "It is not here", "Any news?", ""),
    ("Locked out", "X-2", "login", "", "", "", ""),
    ("New", "X-3", "", "", "", "", ""),
]


@pytest.mark.parametrize(
    "options", [{}, {"label_columns": ("Labels",)}, {"usual_label_columns": ("Labels",)}]
)
@pytest.mark.parametrize("second", ["Labels", "Labels.1"])
def test_jira(read, second, options):
    header = ("Summary", "Issue key", "Labels", second, "Description", "Comment", "Comment")
    dataset = read("a.csv", table(ISSUES, header), **options)
    assert (dataset.texts, dataset.unlabeled) == (["Late It is not here", "Locked out"], ["New"])
    assert (dataset.labels, dataset.declared) == ([("post", "urgent"), ("login",)], [])


@pytest.mark.parametrize("options", [{}, {"label_columns": ("Labels",)}])
def test_a_worksheet_of_jiras_rows_keeps_all_their_labels(write, options):
    path = write("a.csv", table([("x", "a", "b"), ("y", "b", "")], ("text", "Labels", "Labels")))
    with open_examples(path, ReadOptions(**options), needs_labels=True) as examples:
        own = own_columns(examples.table, examples.layout.text, examples.layout.labels)
        rows = [(2, "x", "", '["a", "b"]', *own.cells(next(examples.table.rows)[1]))]
    sheet = write("b.csv", table(rows, ("row", "text", "labels", "given_label", *own.header)))
    assert read_datasets([path, sheet], ReadOptions(**options)).labels == [("a", "b"), ("b",)]


def test_numbered_columns_hold_names_or_marks(read):
    def labels(*rows):
        return read("a.csv", table(rows, ("text", "tag1", "tag2")), label_columns=("tag1", "tag2")).labels

    assert labels(("x", "a", "b"), ("y", "b", "")) == [("a", "b"), ("b",)]
    assert labels(("x", 1, 0), ("y", 0, 1)) == [("tag1",), ("tag2",)]


def test_a_summary_is_a_title_only_where_there_is_no_other(read):
    assert read("a.csv", "Short description,Description,Category\nx,y,a\n").texts == ["x y"]
    assert read("a.csv", "title,summary,text,label\nx,y,z,a\n").texts == ["x z"]


OBJECTS = [{"id": 1, "name": "a", "default": True}, {"id": 2, "name": "b", "default": None}]


@pytest.mark.parametrize(
    "cell",
    [
        OBJECTS,
        {"nodes": OBJECTS},
        {"edges": [{"node": each} for each in OBJECTS]},
        json.dumps(OBJECTS),
        repr(OBJECTS),
        "('a', 'b')",
        "{'a', 'b'}",
        'c("a", "b")',
    ],
)
def test_labels_as_objects_or_as_a_language_prints_them(read, cell):
    assert read("a.json", json.dumps([{"title": "x", "labels": cell}])).labels == [("a", "b")]


def test_label_objects_in_parquet(read):
    assert read("a.parquet", pd.DataFrame({"text": ["x"], "labels": [OBJECTS]}).to_parquet()).labels == [
        ("a", "b")
    ]


@pytest.mark.parametrize(
    "option",
    ["Cards (lost, stolen)", "Price, quality or size", "Price, size, colour", "price, size, and colour"],
)
def test_a_forms_option_with_a_comma_stays_whole(read, option):
    answers = [(option,), (option, "Other"), ("Post", option), ("Post", "Other"), ("Post",)]
    content = table([(f"text {number}", ", ".join(each)) for number, each in enumerate(answers)])
    assert read("a.csv", content, label_separator=",").labels == answers


def test_options_that_start_alike_and_quoted_ones(read):
    content = table([("x", "Yes, often"), ("y", "Yes, once, Other"), ("z", 'Other, "A, B"')])
    expected = [("Yes, often",), ("Yes, once", "Other"), ("Other", "A, B")]
    assert read("a.csv", content, label_separator=",").labels == expected


def test_labels_that_are_never_apart(write, read):
    content = table([*[(text, "Paris, France") for text in "xyz"], ("w", "Rome")])
    one, two = readings(write("a.csv", content), "never apart", label_separator=",")
    assert (list(one.labels), list(two.labels)) == (["Paris, France", "Rome"], ["Paris", "France", "Rome"])
    known = ("Paris, France", "Rome")
    assert read("a.csv", content, label_separator=",", model_labels=known).labels[0] == known[:1]


@pytest.mark.parametrize("mark", ",;|")
def test_fasttext_lines_saved_as_a_table(read, mark):
    content = '__label__a,one two\n__label__b,"three, four"\n__label__a __label__b,five\n__label__a,six\n'
    dataset = read("a.txt", content.replace("a,", f"a{mark}").replace("b,", f"b{mark}"))
    assert dataset.texts == ["one two", "three, four", "five", "six"]
    assert dataset.labels == [("a",), ("b",), ("a", "b"), ("a",)]


def test_a_fasttext_label_may_have_a_comma(read):
    assert read("a.txt", "__label__x,y one\n__label__x,y two\n__label__z,w three\n").texts[0] == "one"


def test_a_merged_cell_labels_all_its_rows(read):
    book = openpyxl.Workbook()
    for row in [("Report",), ("label", "text"), ("a", "one"), ("", "two"), ("", "loose"), ("b", "three")]:
        book.active.append([None, *row])
    book.active.merge_cells("B1:C1")
    book.active.merge_cells("B3:B4")
    book.save(file := io.BytesIO())
    dataset = read("a.xlsx", file.getvalue())
    assert (dataset.labels, dataset.unlabeled) == (["a", "a", "b"], ["loose"])


def test_a_merged_cell_in_an_opendocument_sheet(read):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [
        cell("text") + cell("label"),
        cell("one") + cell("a", 'table:number-rows-spanned="2"'),
        cell("two") + "<table:covered-table-cell/>",
        cell("loose"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    dataset = read("a.ods", file.getvalue())
    assert (dataset.labels, dataset.unlabeled) == (["a", "a"], ["loose"])
