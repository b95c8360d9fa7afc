"""What a file can mean in two ways is settled by the file or the model, or else refused with both options."""

import json

import pandas as pd
import pytest

import lstmix
from lstmix.data import ReadOptions
from lstmix.data.settling import lacks_label
from tests.data.advice import followed, readings
from tests.data.test_tables import table, workbook

ROWS = [(f"this is text number {number}", ["fees", "post", "login"][number % 3]) for number in range(12)]
COUNTS = {"fees": 4, "post": 4, "login": 4}
SAVED = {
    "a.csv": table,
    "a.xlsx": lambda rows: workbook(data=[("text", "label"), *rows]),
    "a.jsonl": lambda rows: "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows),
    "a.parquet": lambda rows: pd.DataFrame(rows, columns=["text", "label"]).to_parquet(),
}


@pytest.mark.parametrize("word", ["NA", "N/A", "nan", "-1"])
def test_a_label_that_may_be_missing(write, word):
    missing, kept = readings(write("a.csv", table([*ROWS, ("more", word)])), "two ways")
    assert (missing.labels, missing.unlabeled) == (COUNTS, 1)
    assert kept.labels == COUNTS | {word: 1}
    assert "missing" not in " ".join([*missing.warnings, *kept.warnings])


@pytest.mark.parametrize("word", ["NULL", "<NA>", "#N/A", "\\N", "#REF!"])
def test_a_label_that_only_programs_write_is_missing(write, word):
    before, after = followed(write("a.csv", table([*ROWS, ("more", word)])), "as a missing label")
    assert (before.labels, before.unlabeled, after.labels) == (COUNTS, 1, COUNTS | {word: 1})


def test_r_quotes_everything_but_a_missing_value(read):
    dataset = read("a.csv", '"","text","label"\n"1","one","a"\n"2","two\nlines",NA\n"3",NA,"b"\n')
    assert (dataset.texts, dataset.labels, dataset.unlabeled) == (["one", ""], ["a", "b"], ["two\nlines"])


def test_na_among_numbers_is_missing_and_among_relations_a_class(read):
    assert read("a.csv", "text,label\nx,0\ny,NA\nz,1\n").unlabeled == ["y"]
    assert read("a.csv", "text,label\n<e1>a</e1> <e2>b</e2>,NA\n").labels == ["NA"]


@pytest.mark.parametrize(("known", "labels"), [(("EU", "NA"), ["EU", "NA"]), (("EU", "US"), ["EU"])])
def test_a_model_knows_whether_na_is_a_class(read, known, labels):
    assert read("a.csv", "text,label\nx,EU\ny,NA\n", model_labels=known).labels == labels
    assert lacks_label("NA", ReadOptions(model_labels=known)) == ("NA" not in labels)


def test_empty_lists_among_single_labels_are_unlabelled(write):
    path = write("a.csv", table([("first", "[]"), *ROWS]))
    found = lstmix.inspect(path)
    assert (found.task, found.labels, found.unlabeled) == ("single-label", COUNTS, 1)
    assert lstmix.inspect(path, keep_label="[]").empty == 1


def test_an_export_that_is_not_begun_overrides_nothing(write):
    fresh = write("b.csv", table([(text, "[]") for text, _ in ROWS]))
    assert lstmix.inspect(write("a.csv", table(ROWS)), fresh).labels == COUNTS


@pytest.mark.parametrize("separator", [";", "|", ", ", "#", "\n"])
def test_classes_joined_in_one_cell(write, separator):
    both = f"fees{separator}post"
    split, kept = readings(write("a.csv", table([*ROWS, ("more", both)])), "two ways")
    assert (split.task, split.labels) == ("multi-label", {"fees": 5, "post": 5, "login": 4})
    assert kept.labels == COUNTS | {both: 1}


def test_the_command_takes_both_options(write, call_cli):
    path = write("a.csv", table([*ROWS, ("x", "NA"), ("y", "N/A")]))
    found = call_cli("inspect", path, "--json", "--missing-label", "N/A", "--keep-label", "NA")
    assert json.loads(found.stdout)["labels"] == COUNTS | {"NA": 1}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize(
    "rows",
    [
        [("What they wrote", "Who helps"), *ROWS],
        [("Paste it here", "fees / post / login"), *ROWS],
        [("(free text)", "category"), *ROWS],
        [*ROWS, ("Total", "12")],
        [*ROWS, ("Total tickets", "99")],
        [*ROWS, ("Gesamtergebnis", "12")],
        [*ROWS, ("12 tickets", "Total")],
        [*ROWS[:6], ("4", "fees Count"), *ROWS[6:]],
        [*ROWS[:6], ("Subtotal", "6"), *ROWS[6:]],
    ],
    ids=["described", "choices", "units", "total", "named", "german", "as-label", "group", "subtotal"],
)
def test_a_row_that_is_no_data_is_skipped_in_any_format(write, name, rows):
    before, after = followed(write(name, SAVED[name](rows)), "If it is data")
    assert (before.labels, before.unlabeled, after.rows) == (COUNTS, 0, 13)


@pytest.mark.parametrize(
    "first",
    [("What they wrote", "Team"), ("in their words", "set by our agents"), ("as typed", "assigned category")],
)
def test_a_first_row_that_may_describe_the_columns(write, first):
    (kept,) = readings(write("a.csv", table([first, *ROWS])), "row 2: .*describes the columns")
    assert kept.rows == 13


def test_a_last_row_that_may_hold_totals(write):
    (kept,) = readings(write("a.csv", table([*ROWS, ("Totaal", "99")])), "row 14: .*holds totals")
    assert kept.rows == 13


def test_rare_classes_are_data(read):
    assert len(read("a.csv", table([("please add dark mode", "feature request"), *ROWS])).texts) == 13
    grades = [(text, 2 + number % 3) for number, (text, _) in enumerate(ROWS)]
    assert len(read("a.csv", table([*grades, ("Total rubbish", 1)])).texts) == 13


def test_a_quote_that_may_swallow_rows(write):
    rows, one_text = readings(write("a.tsv", 'text\tlabel\n"so good\ta\nit is 12"\tb\n'), "look like rows")
    assert (rows.rows, one_text.rows) == (2, 1)
