"""Export, `suggest`, fill in, read again."""

import csv
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets
from tests.toy import toy_rows

# An export's header, and the options that it needs.
EXPORTS = [
    (["id", "subject", "body", "category"], {}),
    (["id", "title", "text", "label"], {}),
    (["id", "Title", "Text", "Label"], {}),
    (["row", "topic", "text", "label"], {}),
    (["id", "head", "rest", "Queue"], {"text_columns": ("head", "rest"), "label_columns": ("Queue",)}),
    (["id", "topic", "rest", "Queue"], {"text_columns": ("3",), "label_columns": ("4",)}),
]
LABELS = ["food", "sport", "007", "-minus", "a, b"]
PHRASES = st.lists(st.sampled_from([*"=+-@'\",é\n\t\x01 ", "\r\n", "_x0041_", "<r>", "</r>", "goal"])).map(
    "".join
)


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def read_sheet(path):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    if path.suffix == ".jsonl":
        records = list(map(json.loads, path.read_text(encoding="utf-8").split("\n")[:-1]))
        return [list(records[0]), *(list(record.values()) for record in records)]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def type_in(path, cells):
    """`cells` has a value by its row and column, which count from 0 at the header."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.load_workbook(path)
        for (row, column), value in cells.items():
            workbook.active.cell(row + 1, column + 1, value)
        return workbook.save(path)
    rows = read_sheet(path)
    for (row, column), value in cells.items():
        rows[row][column] = value
    if path.suffix == ".csv":
        return write_csv(path, rows)
    return path.write_text(
        "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])
    )


def flags_for(options):
    names = {"text_columns": "--text-column", "label_columns": "--label-column"}
    return [word for key, values in options.items() for value in values for word in (names[key], value)]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_label_is_lost(data, call_cli, model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    header, options = data.draw(st.sampled_from(EXPORTS))
    sheet = folder / f"sheet{data.draw(st.sampled_from(['.xlsx', '.csv', '.jsonl']))}"
    labels = ["food", "", *data.draw(st.lists(st.sampled_from(["", "", *LABELS]), max_size=5))]
    rows = [
        [
            f"00{number}",
            data.draw(PHRASES),
            f"{data.draw(PHRASES)} ticket{number}.{data.draw(PHRASES)}",
            label,
        ]
        for number, label in enumerate(labels)
    ]
    write_csv(folder / "export.csv", [header, *rows])
    model = data.draw(st.sampled_from([[], [model_folder]]))
    result = call_cli("suggest", *model, folder / "export.csv", "--output", sheet, *flags_for(options))
    assert result.returncode == 0, result.stderr

    columns, *suggested = read_sheet(sheet)
    assert len(suggested) == labels.count("")
    places = ["label", header[3]]
    typed = {}
    for row, cells in enumerate(suggested, 1):
        label = data.draw(st.sampled_from(["", *LABELS]))
        typed[row, columns.index(data.draw(st.sampled_from(places)))] = label
        labels[int(cells[columns.index("row")]) - 2] = label
    type_in(sheet, typed)

    merged = read_datasets([folder / "export.csv", sheet], ReadOptions(**options))
    found = {
        int(text.split("ticket")[1][0]): label
        for text, label in zip(merged.texts, merged.labels, strict=True)
    }
    assert found == {number: label for number, label in enumerate(labels) if label}
    assert len(merged.texts) + len(merged.unlabeled) == len(rows)


@pytest.fixture
def export(tmp_path):
    texts, labels = toy_rows(60)
    labels[0] = "food"  # It is about sport.
    rows = [[f"00{n}", f"=1+{n}", *row] for n, row in enumerate(zip(texts, labels, strict=True))]
    write_csv(tmp_path / "export.csv", [["id", "note", "body", "category"], *rows])
    return tmp_path / "export.csv"


def test_a_workbook_keeps_text_as_text_and_offers_the_labels(call_cli, model_folder, export, tmp_path):
    assert (
        call_cli("suggest", model_folder, export, "--count", 5, "-o", tmp_path / "next.xlsx").returncode == 0
    )
    workbook = openpyxl.load_workbook(tmp_path / "next.xlsx")
    header, first = list(workbook.active.rows)[:2]
    names = ["row", "text", "label", "id", "note", "body", "category", "predicted_label"]
    assert [cell.value for cell in header[:8]] == names
    assert (first[3].value[:2], first[4].value[:3], first[4].data_type) == ("00", "=1+", "s")
    rules = workbook.active.data_validations.dataValidation
    assert {(str(rule.sqref), rule.formula1) for rule in rules} == {
        ("C2:C6", "Labels!$A$1:$A$2"),
        ("G2:G6", "Labels!$A$1:$A$2"),
    }
    assert list(workbook["Labels"].values) == [("food",), ("sport",)]


@pytest.mark.parametrize("column", ["label", "category"])
def test_a_correction_in_either_column_of_an_audit_counts(call_cli, export, tmp_path, column):
    sheet = tmp_path / "doubtful.xlsx"
    assert call_cli("audit", export, "--count", 3, "-o", sheet).returncode == 0
    columns, first, *_ = read_sheet(sheet)
    assert first[columns.index("id")] == "000"
    type_in(sheet, {(1, columns.index(column)): "sport"})
    merged = read_datasets([export, sheet], ReadOptions())
    assert (merged.labels, merged.n_overridden) == (toy_rows(60)[1], 1)


def test_an_untouched_audit_overrides_nothing(call_cli, tmp_path):
    rows = [
        *zip(*toy_rows(60), strict=True),
        *[("goal match team", "sport")] * 9,
        ("goal match team", "food"),
    ]
    export = tmp_path / "export.csv"
    write_csv(export, [["text", "label"], *rows])
    assert call_cli("audit", export, "--count", 3, "-o", tmp_path / "doubtful.csv").returncode == 0
    assert [row[2] for row in read_sheet(tmp_path / "doubtful.csv")[1:2]] == ["goal match team"]
    merged = read_datasets([export, tmp_path / "doubtful.csv"], ReadOptions())
    assert sorted(zip(merged.texts, merged.labels, strict=True)) == sorted(rows)


def test_marks_and_bare_labels_count_in_a_rearranged_sheet(call_cli, multi_label_classifier, tmp_path):
    multi_label_classifier.save(tmp_path / "model")
    export = tmp_path / "export.csv"
    write_csv(
        export,
        [
            ["subject", "body", "food", "sport"],
            ["a", "soup", 1, 0],
            ["b", "goal", "", ""],
            ["c", "oven", "", ""],
        ],
    )
    sheet = tmp_path / "sheet.csv"
    assert call_cli("suggest", tmp_path / "model", export, "-o", sheet).returncode == 0
    columns, *rows = read_sheet(sheet)
    for cells in rows:
        column, typed = {"b goal": ("sport", "1"), "c oven": ("labels", "food")}[cells[1]]
        cells[columns.index(column)] = typed
    write_csv(sheet, [["who", *columns[1:]], *rows])
    merged = read_datasets([export, sheet], ReadOptions())
    assert dict(zip(merged.texts, merged.labels, strict=True)) == {
        "a soup": ("food",),
        "b goal": ("sport",),
        "c oven": ("food",),
    }


def test_a_reviewer_sees_the_guess_that_was_withheld(call_cli, classifier, model_folder, export, tmp_path):
    out = tmp_path / "out.xlsx"
    assert call_cli("predict", model_folder, export, "--min-confidence", 1, "-o", out).returncode == 0
    columns, *rows = read_sheet(out)
    assert None in [row[columns.index("predicted_label")] for row in rows]
    assert [row[columns.index("best_guess")] for row in rows] == list(classifier.predict(toy_rows(60)[0]))


def test_a_cell_too_long_for_a_workbook_is_refused_and_not_cut(call_cli, model_folder, tmp_path):
    result = call_cli("predict", model_folder, "--text", "goal " * 7_000, "-o", tmp_path / "out.xlsx")
    assert result.returncode == 2
    assert "32,767 characters" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_first_batch_needs_no_model_and_covers_the_topics():
    from lstmix import TextClassifier

    pool = [f"{topic} {n}" for n, topic in enumerate(["red apple pie"] * 15 + ["fast blue car"] * 5)]
    assert {pool[index].split()[0] for index in TextClassifier().suggest(pool, 2)} == {"red", "fast"}
