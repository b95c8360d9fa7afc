"""Where a table can be read in two ways, the reading is stated, and the advice beside it works."""

import json
import shlex

import pandas as pd
import pytest

from lstmix import LstmixError
from lstmix.api.inputs import read_training_data
from lstmix.config.request import Request
from lstmix.core.progress import Monitor
from lstmix.data import ReadOptions, check_dataset, dataset_from, limits
from lstmix.data.source import Source
from tests.data.advice import followed, options_in
from tests.data.test_tables import table, workbook

LABELS = ["a", "b"] * 3
TEXTS = [f"this is text {word}" for word in ["one", "two", "three", "four", "five", "six"]]
ROWS = list(zip(TEXTS, LABELS, strict=True))
NUMBERED = [(str(100 + index), *row) for index, row in enumerate(ROWS)]
IMPORT_IDS = tuple(json.dumps({"ImportId": name}) for name in ("_recordId", "QID1_TEXT", "QID2"))
QUESTIONS = ("Response ID", "Tell us in your own words what went wrong.", "Which team?")
HEADERS = {
    "qualtrics": [("ResponseId", "Q1", "Q2"), QUESTIONS, IMPORT_IDS],
    "qualtrics-workbook": [("ResponseId", "Q1", "Q2"), QUESTIONS],
    "survey-monkey": [("Respondent ID", *QUESTIONS[1:]), ("", "Open-Ended Response", "Response")],
    "units": [("id", "text", "label"), ("", "(free text)", "category")],
    "descriptions": [("id", "text", "label"), ("Ticket number", "What they wrote", "Who helps")],
}


def saved(name, rows):
    return workbook(data=rows) if name.endswith("xlsx") else table(rows, None)


def warnings_of(labels, **options):
    return " ".join(check_dataset(dataset_from(map(str, range(len(labels))), labels), **options))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("tool", HEADERS)
def test_further_header_rows_are_skipped(read, name, tool):
    _, text, label = HEADERS[tool][0]
    dataset = read(name, saved(name, HEADERS[tool] + NUMBERED), text_columns=(text,), label_columns=(label,))
    assert (dataset.texts, dataset.labels) == (TEXTS, LABELS)
    assert dataset.places[0] == len(HEADERS[tool]) + 1
    assert "more of the header" in dataset.warnings[0]


def test_a_surveys_columns_are_listed_and_may_be_named_by_their_questions(read):
    content = table(HEADERS["qualtrics"] + NUMBERED, None)
    with pytest.raises(LstmixError, match="2 'Q1', 3 'Q2'"):
        read("a.csv", content)
    assert read("a.csv", content, text_columns=QUESTIONS[1:2], label_columns=QUESTIONS[2:]).labels == LABELS


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("last", [("Total", 6), ("", "Grand total"), ("TOTAL: 6 rows", "")])
def test_a_last_row_of_totals_is_skipped(read, name, last):
    dataset = read(name, saved(name, [("text", "label"), *ROWS, last]))
    assert (dataset.labels, dataset.unlabeled) == (LABELS, [])
    assert "row 8: totals" in dataset.warnings[0]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS[:3], ("(free text)", "category"), *ROWS[3:]],
        [("12", "total"), *ROWS, ("13", "total")],
        [("fine", "1"), *ROWS, ("total", "1")],
        [("[deleted]", "a"), *ROWS],
    ],
    ids=["moved", "label", "text", "bracketed"],
)
def test_data_that_resembles_totals_or_units_is_kept(read, rows):
    dataset = read("a.csv", table(rows))
    assert (list(zip(dataset.texts, dataset.labels, strict=True)), dataset.warnings) == (rows, [])


@pytest.mark.parametrize("options", [{}, {"text_columns": ("1",), "label_columns": ("2",)}])
@pytest.mark.parametrize(
    "rows",
    [
        [("how do I pay for this", "question"), *ROWS],
        [("thanks", "topic"), *ROWS, ("all is well now", "topic")],
    ],
    ids=["once", "short"],
)
def test_a_first_label_with_a_usual_column_name_keeps_its_row(read, rows, options):
    dataset = read("a.csv", table(rows, None), **options)
    assert list(zip(dataset.texts, dataset.labels, strict=True)) == rows


def test_a_first_row_that_may_be_data_is_reported(read):
    content = table([("how to pay", "category"), *ROWS], None)
    assert "add a header above it" in read("a.csv", content, text_columns=("1",)).warnings[0]
    assert len(read("a.csv", "text,label\n" + content, text_columns=("1",)).texts) == 7


def test_a_space_before_a_quote_does_not_make_it_text(read):
    dataset = read("a.csv", 'label,text\na, "one, two"\nb, "three"\na,four\n')
    assert (dataset.texts, dataset.warnings) == (["one, two", "three", "four"], [])
    late = read("a.csv", "label,text\n" + "a,x\n" * 300 + 'b, "three"\n')
    assert "row 302: kept the quotes" in late.warnings[0]


def test_quotes_escaped_with_a_backslash(read):
    row = '"say \\"hi\\",\nC:\\\\",a\nC:\\new,b\n'
    assert read("a.csv", "text,label\n" + row).texts == ['say "hi",\nC:\\', "C:\\new"]
    assert read("a.csv", 'text,label\n"in C:\\",a\n').texts == ["in C:\\"]
    late = "text,label\n" + "x,a\n" * 300 + row
    with pytest.raises(LstmixError, match="row 302") as caught:
        read("a.csv", late)
    assert read("a.csv", late, **options_in(str(caught.value))).texts[-2] == 'say "hi",\nC:\\'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_separated_text_with_a_workbooks_name(read, encoding):
    assert read("a.xls", table(ROWS, delimiter="\t").encode(encoding), encoding=encoding).texts == TEXTS


@pytest.mark.parametrize("name", ["a.json", "piped"])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "lists"])
def test_a_data_frame_as_one_json_object(read, name, orient):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    dataset = read(
        name, json.dumps(frame.to_dict("list")) if orient == "lists" else frame.to_json(orient=orient)
    )
    assert (dataset.texts, dataset.labels) == (TEXTS, LABELS)


def test_json_over_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 100)
    monkeypatch.delattr(Source, "text")
    records = [{"text": "x", "label": "a"}] * 10
    with pytest.raises(LstmixError, match=r"limit of 100 bytes.*JSON Lines"):
        read("a.json", json.dumps(records))
    assert len(read("a.json", "\n".join(map(json.dumps, records))).texts) == 10


def test_of_two_usual_columns_the_one_that_was_read_is_named(write):
    path = write("a.csv", "text,body,label,category\none,two words,a,b\n")
    before, after = followed(path, "from 'label', and not from 'category'")
    assert (before.labels, after.labels) == ({"a": 1}, {"b": 1})
    before, after = followed(path, "from 'text', and not from 'body'")
    assert (before.words["max"], after.words["max"]) == (1, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.xlsx", workbook(data=[("text", "label"), ("x", "c"), ("y",)])), ("b.txt", "__label__c x\ny\n")],
    ids=["workbook", "fasttext"],
)
def test_labels_in_an_unlabelled_file_are_reported(write, name, content):
    def read(data, unlabeled):
        monitor = Monitor()
        inputs = read_training_data(data, unlabeled, None, ReadOptions(), Request(), monitor)
        return inputs.data.labels, " ".join(monitor.warnings)

    first, second = write("a.csv", table(ROWS)), write(name, content)
    labels, warnings = read([first], [second])
    assert (labels, "Ignored the labels of 1 row" in warnings) == (LABELS, True)
    assert read([first, second], []) == ([*LABELS, "c"], "")
    assert read([first], [write("blank.csv", "text,label\nx,\n")]) == (LABELS, "")


@pytest.mark.parametrize("separator", ["::", " & ", "\\", "~", "_", "、", " and "])
def test_any_separator_is_named_and_works(write, call_cli, separator):
    path = write("a.csv", table([*ROWS, ("both", f"a{separator}b")]))
    _, after = followed(path, "several labels in one cell")
    assert (after.task, after.labels) == ("multi-label", {"a": 4, "b": 4})
    shown = call_cli("inspect", path, "--json").stdout
    (typed,) = shlex.split(
        json.loads(shown)["warnings"][0].partition("--label-separator ")[2].partition(", or")[0]
    )
    assert (
        json.loads(call_cli("inspect", path, "--json", "--label-separator", typed).stdout)["labels"]
        == after.labels
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["('a', 'b')", "('b', 'c')", "('a',)"],
        ["Food (hot, cold)", "Drink (hot, cold)"],
        ["1", "5", "1.5"],
    ],
)
def test_a_separator_that_would_mangle_the_labels_is_not_advised(labels):
    assert "separator" not in warnings_of(labels)


@pytest.mark.parametrize("spelling", ["bank fees!", "'bank fees'", "bank_fees", "bank fes"])
def test_nearly_equal_spellings_are_named_together(spelling):
    assert f"{spelling!r} beside 'bank fees'" in warnings_of([*["bank fees", "other"] * 5, spelling])


def test_a_final_stop_makes_no_new_class():
    labels = [
        "billing",
        "billing",
        "Billing.",
        "billing ;",
        "misc.",
        "misc.",
        "misc",
        ".",
        ",",
        "so...",
        "so",
    ]
    data = dataset_from([f"text {n}" for n in range(len(labels))], labels)
    assert data.labels == [*["billing"] * 4, *["misc."] * 3, ".", ",", "so...", "so"]
    assert "'Billing.' as 'billing'" in data.warnings[0]


def test_labels_whose_marks_mean_something_are_not_taken_for_spellings():
    labels = ["C", "C++", "C#", "A+", "A-", "1.5", "15", ".5", "5", "-5", "category 1", "wheat"] * 5
    assert "spelled" not in warnings_of([*labels, "category 11", "heat"])


@pytest.mark.parametrize(
    ("labels", "is_doubtful"),
    [
        ([-1, 0, 1, 2], True),
        (["-1", "spam", "ham"], True),
        ([-1] * 10 + [0, 1], True),
        ([-1, -1, 0, 1] * 20, True),
        ([-1] * 50 + [0] * 45 + [1] * 5, True),
        ([-1] * 38 + [0] * 30 + [1] * 32, False),
        ([-1, 0, 1], False),
        ([-1, 1], False),
        ([-2, -1, 0, 1, 2], False),
    ],
)
def test_minus_one_is_a_class_with_a_warning_unless_it_is_a_grade(labels, is_doubtful):
    assert ("label is missing" in warnings_of(labels)) == is_doubtful


def test_a_run_that_weighs_its_classes_is_not_advised_to():
    labels = ["a"] * 95 + ["b"] * 5
    assert "class_weight" in warnings_of(labels)
    assert warnings_of(labels, is_balanced=True).endswith("Judge it by macro F1.")
