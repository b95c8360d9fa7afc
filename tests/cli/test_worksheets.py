"""Export, `suggest`, fill in, read again."""

import csv
import json
import os
import shutil
import tempfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lstmix import LstmixError, TextClassifier, clean_text
from lstmix.api.suggest import suggest, suggest_from_file
from lstmix.core.outputs import output_file
from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets, read_merged
from lstmix.data.table import Table
from lstmix.data.worksheets import MARK, READABLE
from lstmix.data.writing import Output, file_writer
from tests.memory import with_peak_memory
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
        keys = list(dict.fromkeys(key for record in records for key in record))
        return [keys, *([record.get(key) for key in keys] for record in records)]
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


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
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


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("command", [["suggest"], ["suggest", "--random"], ["audit"]])
def test_a_mail_is_shown_without_its_html_and_still_finds_its_row(call_cli, tmp_path, command, suffix):
    export, sheet = tmp_path / "export.csv", tmp_path / f"sheet{suffix}"
    texts, labels = toy_rows(30)
    rows = [
        ["=Help", f"<div>{text}<br>&amp; so on</div>", label]
        for text, label in zip(texts, labels, strict=True)
    ]
    write_csv(export, [["subject", "body", "label"], *rows])
    assert call_cli(*command, export, "--count", 3, "-o", sheet).returncode == 0
    header, first, *_ = read_sheet(sheet)
    shown = first[header.index(READABLE)].lstrip("'")
    row = [f"=Help\n{text}\n& so on" for text in texts].index(shown)
    type_in(sheet, {(1, header.index("label")): "new"})
    table = read_merged([export, sheet], ReadOptions())
    assert table.data.labels == [*labels[:row], "new", *labels[row + 1 :]]
    assert READABLE not in table.columns
    assert clean_text(read_datasets([sheet], ReadOptions()).texts[0]) == clean_text(table.data.texts[row])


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


def records(path):
    columns, *rows = read_sheet(path)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_an_audit_shows_a_text_once_and_corrects_all_its_copies(call_cli, tmp_path):
    export = tmp_path / "export.csv"
    sheet = tmp_path / "doubtful.csv"
    wrong = [("goal match team", "food"), ("Goal  match team", "food"), ("goal match team", "food")]
    write_csv(export, [["text", "label"], *zip(*toy_rows(60), strict=True), *wrong])
    assert call_cli("audit", export, "--count", 3, "-o", sheet).returncode == 0
    texts = [row["text"].lower().split() for row in records(sheet)]
    assert (len(texts), texts[0], texts.count(texts[0])) == (3, ["goal", "match", "team"], 1)
    type_in(sheet, {(1, 1): "sport"})
    assert read_datasets([export, sheet], ReadOptions()).labels[60:] == ["sport"] * 3


def test_an_audit_of_several_files_judges_the_labels_that_training_would_read(call_cli, export, tmp_path):
    texts, labels = toy_rows(60)
    week = tmp_path / "week.csv"
    sheet = tmp_path / "doubtful.csv"
    # The export's wrong label is put right, and a right one is made wrong.
    write_csv(week, [["text", "label"], [texts[0], labels[0]], [texts[2], "food"]])
    assert call_cli("audit", export, week, "-o", sheet).returncode == 0
    assert [(row["row"], row["id"], row["label"]) for row in records(sheet)] == [
        (f"{export}:4", "002", "food")
    ]
    type_in(sheet, {(1, 1): labels[2]})
    assert read_datasets([export, week, sheet], ReadOptions()).labels == labels


@pytest.mark.parametrize("has_model", [False, True])
def test_suggest_passes_over_what_any_file_has_labelled(call_cli, model_folder, tmp_path, has_model):
    export = tmp_path / "export.csv"
    first = tmp_path / "first.xlsx"
    second = tmp_path / "second.csv"
    texts = ["goal", "soup", "oven", "Goal", "team", "SOUP"]
    write_csv(export, [["id", "body"], *enumerate(texts)])
    model = [model_folder] * has_model
    assert call_cli("suggest", *model, export, "--count", 2, "-o", first).returncode == 0
    type_in(first, {(1, 2): "sport"})
    done = records(first)[0]["text"].lower()
    assert call_cli("suggest", *model, export, first, "-o", second).returncode == 0
    rows = records(second)
    assert sorted(row["text"] for row in rows) == sorted({"goal", "soup", "oven", "team"} - {done})
    assert all(texts[int(row["id"])] == row["text"] for row in rows)
    assert not [name for name in rows[0] if name.startswith("input_")]
    refused = call_cli("suggest", *model, export, first, "-o", first, "--overwrite")
    assert (refused.returncode, "also the input" in refused.stderr) == (2, True)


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


@pytest.mark.parametrize("filler", ["goal  ", "\N{SOCCER BALL}\N{GOAL NET}"])
@pytest.mark.parametrize("options", [{}, {"text_columns": ("subject", "body")}])
def test_a_label_beside_a_cut_text_finds_its_row(call_cli, tmp_path, filler, options):
    export = tmp_path / "export.csv"
    sheet = tmp_path / "sheet.xlsx"
    bodies = [filler * 12_000 + ending for ending in ("first", "second")]
    write_csv(export, [["subject", "body", "label"], *(["Hello", body, ""] for body in bodies)])
    result = call_cli("suggest", export, "-o", sheet, *flags_for(options))
    assert "Cut a cell in" in result.stderr
    _, *rows = read_sheet(sheet)
    assert all(len(row[1].encode("utf-16-le")) <= 2 * 32_767 for row in rows)
    type_in(sheet, {([row[0] for row in rows].index(3) + 1, 2): "sport"})
    merged = read_datasets([export, sheet], ReadOptions(**options))
    assert (merged.texts, merged.unlabeled) == ([f"Hello {bodies[1]}"], [f"Hello {bodies[0]}"])


def test_a_long_text_gets_its_prediction_in_a_workbook(call_cli, model_folder, tmp_path):
    call_cli("predict", model_folder, "--text", "goal " * 7_000, "-o", tmp_path / "out.xlsx")
    assert read_sheet(tmp_path / "out.xlsx")[1][1] == "sport"


def test_the_rows_of_a_workbook_stay_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    output = Output(Table("", ["text"], iter(())), labels=[])
    with file_writer(tmp_path / "out.xlsx", output, overwrite=False) as write:
        write([["a secret"]], [])
        left_by_a_kill = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-killed"))
    with file_writer(left_by_a_kill / "out.xlsx", output, overwrite=False):
        pass
    assert [path.name for path in left_by_a_kill.iterdir()] == ["out.xlsx"]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".jsonl"])
@pytest.mark.parametrize("command", ["suggest", "audit", "predict"])
def test_only_an_unedited_output_is_replaced_unasked(call_cli, model_folder, export, command, suffix):
    sheet = export.with_name(f"sheet{suffix}")
    arguments = {
        "suggest": [export, "--count", 3],
        "audit": [export, "--count", 3],
        "predict": [model_folder, export],
    }
    words = [command, *arguments[command], "-o", sheet]
    assert [call_cli(*words).returncode for _ in range(2)] == [0, 0]
    type_in(sheet, {(1, 1): "typed by a person"})
    edited = sheet.read_bytes()
    refused = call_cli(*words)
    assert (refused.returncode, "--overwrite" in refused.stderr, sheet.read_bytes()) == (2, True, edited)
    assert call_cli(*words, "--overwrite").returncode == 0
    assert sheet.read_bytes() != edited


def test_an_edit_that_keeps_the_time_or_comes_during_the_run_is_safe(tmp_path):
    path = tmp_path / "out.csv"
    with output_file(path, "output", overwrite=False) as file:
        file.write(b"guess")
    written = path.stat().st_mtime_ns
    with pytest.raises(LstmixError, match="overwrite"), output_file(path, "output", overwrite=False):  # noqa: PT012
        path.write_text("label")
        os.utime(path, ns=(written, written))
    assert path.read_text() == "label"


def test_a_report_follows_the_same_rule(classifier, tmp_path):
    evaluation = classifier.evaluate(*toy_rows(10, seed=4))
    path = tmp_path / "index.html"
    path.write_text("A page of my own")
    with pytest.raises(LstmixError, match="overwrite=True"):
        evaluation.save_report(path)
    evaluation.save_report(path, overwrite=True)
    evaluation.save_report(path)
    assert "my own" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("deleted", [{MARK}, {MARK, "row", "predicted_label", "predicted_score"}])
@pytest.mark.parametrize("has_model", [False, True])
def test_labels_outlive_the_columns_that_a_person_deletes(
    call_cli, model_folder, tmp_path, has_model, deleted
):
    export = tmp_path / "export.csv"
    sheet = tmp_path / "sheet.csv"
    write_csv(export, [["subject", "body", "category"], *([word, "soup", ""] for word in "abc")])
    call_cli("suggest", *[model_folder] * has_model, export, "-o", sheet)
    columns, *rows = read_sheet(sheet)
    for cells in rows:
        column, typed = {"a": ("category", "new"), "b": ("label", "food"), "c": ("label", "")}[cells[1][0]]
        cells[columns.index(column)] = typed
    kept = [index for index, name in enumerate(columns) if name not in deleted]
    write_csv(sheet, [[cells[index] for index in kept] for cells in [columns, *rows]])
    merged = read_datasets([export, sheet], ReadOptions())
    assert (merged.texts, merged.labels, merged.unlabeled) == (
        ["a soup", "b soup"],
        ["new", "food"],
        ["c soup"],
    )


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        # The first release's worksheets.
        ("row,text,label,tags,predicted_label\n9,a,x,,x\n2,b,,vip,y", {}, {"a": "x"}),
        ("row,text,label,vip,paid,predicted_label\n9,a,,1,0,x\n2,b,,0,1,y", {}, {}),
        ("row,label,text,doubt,predicted_label\n9,x,a,0.9,y", {}, {"a": "x"}),
        # A worksheet whose header was tidied.
        (
            'Row,Text,Label,Subject,Team,Lstmix Label Columns\n9,Hi a,x,Hi,,["team"]\n2,Hi b,,Hi,y,["team"]',
            {},
            {"Hi a": "x", "Hi b": "y"},
        ),
        # Worksheets whose mark was deleted.
        ("row,text,label,topic\n9,a,x,news\n2,b,,news", {}, {"a": "x"}),
        ("row,text,label,Queue\n9,a,x,\n2,b,,y", {"label_columns": ("Queue",)}, {"a": "x", "b": "y"}),
        ("row,text,labels,x,y\n9,a,y,,\n2,b,,1,0", {}, {"a": ("y",), "b": ("x",)}),
        ("row,label,text,doubt,predicted_label,given_label,category\n9,x,a,0.9,y,x,y", {}, {"a": "y"}),
        # The user's own tables.
        ("row,text,label,topic\n1,a,,news\n2,b,,news", {}, {}),
        ("text,label,topic\na,x,\nb,,news", {}, {"a": "x"}),
        ("row,text,label,subject\n1,a,x,Hello", {}, {"Hello a": "x"}),
        ("row,text,label,Queue\n1,a,x,y\n2,b,x,", {"label_columns": ("Queue",)}, {"a": "y"}),
    ],
)
def test_a_table_with_no_mark_gives_its_labels(tmp_path, content, options, expected):
    (tmp_path / "sheet.csv").write_text(content)
    dataset = read_datasets([tmp_path / "sheet.csv"], ReadOptions(**options))
    assert dict(zip(dataset.texts, dataset.labels, strict=True)) == expected


def test_a_number_that_may_be_another_tables_column_is_refused(tmp_path):
    (tmp_path / "sheet.csv").write_text("row,text,label,id,Queue\n9,a,,17,x")
    with pytest.raises(LstmixError, match="Give the columns by name"):
        read_datasets([tmp_path / "sheet.csv"], ReadOptions(label_columns=("4",)))


def test_suggest_holds_only_a_part_of_a_pool_of_long_texts(tmp_path):
    pool = tmp_path / "pool.csv"
    write_csv(pool, [["id", "text"], *([n, f"{n} {'goal' * 25_000}"] for n in range(1_000))])
    _, peak = with_peak_memory(suggest_from_file, None, pool, ReadOptions(), 2)
    assert peak < 0.7 * pool.stat().st_size


def test_a_large_batch_covers_the_topics_too():
    pool = [f"topic{n % 100} about{n % 100} {n}" for n in range(900)]
    picks, _ = suggest(None, pool, 301)
    assert len(set(picks)) == 301
    assert len({index % 100 for index in picks}) == 100


def test_a_first_batch_needs_no_model_and_covers_the_topics():
    pool = [f"{topic} {n}" for n, topic in enumerate(["red apple pie"] * 15 + ["fast blue car"] * 5)]
    assert {pool[index].split()[0] for index in TextClassifier().suggest(pool, 2)} == {"red", "fast"}
