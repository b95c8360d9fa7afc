"""The merged file must read as the files that it came from do."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import lstmix
from lstmix import LstmixError
from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets
from tests.cli.test_worksheets import PHRASES, records, type_in, write_csv
from tests.data.test_relations import RECORD
from tests.toy import toy_rows

SUFFIXES = [".csv", ".xlsx", ".parquet", ".jsonl"]
NAMES = st.sampled_from(["food", "Food", "007", "-minus", "a, b"])
ANSWERS = {
    "single-label": NAMES,
    "multi-label": st.lists(NAMES, min_size=2, max_size=3),
    "relation": NAMES,
}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def as_read(*paths, **options):
    data = read_datasets(paths, ReadOptions(**options))
    return data.task, data.texts, data.labels, data.unlabeled


@pytest.mark.parametrize("task", ANSWERS)
@settings(max_examples=25)
@given(data=st.data())
def test_the_merged_file_gives_the_same_rows_in_the_same_order(task, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")
    marks = " <e1>smoke</e1> <e2>fire</e2>" * (task == "relation")
    texts = [f"{data.draw(PHRASES)} ticket {n}{marks}{data.draw(PHRASES)}" for n in range(4)]
    paths = []
    for number, key in enumerate(["body", "text", "message"]):
        answers = [data.draw(ANSWERS[task]), *data.draw(st.lists(st.none() | ANSWERS[task], max_size=4))]
        rows = [{"subject": "", key: data.draw(st.sampled_from(texts)), "label": each} for each in answers]
        paths.append(write_lines(folder / f"{number}.jsonl", rows))
    output = folder / f"all{data.draw(st.sampled_from(SUFFIXES))}"
    assert lstmix.merge(*paths, output=output).task == task
    assert as_read(output) == as_read(*paths)


@pytest.fixture
def loop(tmp_path, call_cli):
    """An export, and a worksheet in which a reviewer labelled both texts and added a column."""
    export = tmp_path / "export.csv"
    sheet = tmp_path / "week.xlsx"
    rows = [
        ["001", "Hi", "=soup", "", "+44 20"],
        ["002", "Hi", "a goal", "sport", ""],
        ["003", "hi", "=soup", "", ""],
        ["004", "", "an oven", "", ""],
    ]
    write_csv(export, [["id", "Head", "Rest", "Team", "phone"], *rows])
    flags = ["--text-column", "Head", "--text-column", "Rest", "--label-column", "Team"]
    assert call_cli("suggest", export, "-o", sheet, *flags).returncode == 0
    soup = 1 + [row["text"] for row in records(sheet)].index("Hi =soup")
    type_in(sheet, {(soup, 2): "food", (0, 9): "note", (soup, 9): "asked Sam"})
    return export, sheet, flags


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_copy_keeps_its_own_columns_through_two_merges(call_cli, loop, tmp_path, suffix):
    export, sheet, flags = loop
    first = tmp_path / f"first{suffix}"
    second = tmp_path / "second.jsonl"
    result = call_cli("merge", export, sheet, "-o", first, *flags)
    assert "Wrote 3 labelled rows and 1 unlabelled" in result.stderr
    named = {"text_columns": ("Head", "Rest"), "label_columns": ("Team",)}
    assert as_read(first) == as_read(first, **named) == as_read(export, sheet, **named)
    lstmix.merge(first, output=second)
    rows = records(second)
    assert list(rows[0])[:7] == ["text", "label", "id", "Head", "Rest", "phone", "note"]
    assert [(row["id"], row["label"], row["phone"], row["note"]) for row in rows] == [
        ("001", "food", "+44 20", "asked Sam"),
        ("002", "sport", None, None),
        ("003", "food", None, None),
        ("004", None, None, None),
    ]


def test_a_merged_file_starts_the_next_round(call_cli, loop, tmp_path):
    export, sheet, flags = loop
    merged = tmp_path / "all.csv"
    call_cli("merge", export, sheet, "-o", merged, *flags)
    sources = [row["lstmix_source"].rpartition(":")[0] for row in records(merged)]
    assert sources == list(map(str, [sheet, export, sheet, export]))
    assert call_cli("suggest", merged, "-o", tmp_path / "next.csv").returncode == 0
    (row,) = records(tmp_path / "next.csv")
    assert (row["id"], [name for name in row if name.startswith("input_")]) == ("004", [])
    type_in(tmp_path / "next.csv", {(1, 2): "food"})
    assert as_read(merged, tmp_path / "next.csv")[2] == ["food", "sport", "food", "food"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_weight_follows_its_label(tmp_path, suffix):
    paths = [tmp_path / name for name in ("export.csv", "later.csv", "bare.csv")]
    write_csv(
        paths[0], [["text", "label", "w"], ["a", "x", 0.5], ["b", "x", 0], ["c", "", ""], ["d", "y", 2]]
    )
    write_csv(paths[1], [["text", "label", "w"], ["a", "y", 3], ["d", "x", 0]])
    write_csv(paths[2], [["text", "label"], ["c", "x"]])
    lstmix.merge(*paths, output=tmp_path / f"all{suffix}", weight_column="w")
    for files in (paths, [tmp_path / f"all{suffix}"]):
        data = read_datasets(files, ReadOptions(weight_column="w"))
        assert (data.labels, data.weights, data.unlabeled) == (["y", "x", "y"], [3, 1, 2], ["b"])
    lstmix.merge(paths[0], output=tmp_path / f"all{suffix}")
    assert as_read(tmp_path / f"all{suffix}", weight_column="w") == as_read(paths[0], weight_column="w")


def test_a_label_of_weight_0_is_kept_and_overrides_no_other(tmp_path):
    header = ["text", "label", "w"]
    write_csv(tmp_path / "a.csv", [header, ["a", "x", 0], ["b", "x", 2], ["c", "", ""]])
    write_csv(tmp_path / "b.csv", [header, ["b", "y", 0], ["c", "y", 0]])
    lstmix.merge(tmp_path / "a.csv", tmp_path / "b.csv", output=tmp_path / "all.jsonl", weight_column="w")
    assert [(row["label"], row["w"]) for row in records(tmp_path / "all.jsonl")] == [
        ("x", 0),
        ("x", 2),
        ("y", 0),
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_guesses_beside_a_merged_tables_labels_are_read(call_cli, model_folder, tmp_path, suffix):
    write_csv(tmp_path / "a.csv", [["text", "label"], ["goal match", "food"], ["pasta soup", ""]])
    lstmix.merge(tmp_path / "a.csv", output=tmp_path / "all.csv")
    call_cli("predict", model_folder, tmp_path / "all.csv", "--output", both := tmp_path / f"both{suffix}")
    assert read_datasets([both], ReadOptions()).labels == ["food"]
    assert read_datasets([both], ReadOptions(takes_guesses=True)).labels == ["sport", "food"]


def test_another_tickets_cells_are_not_mixed_in(tmp_path):
    first = write_lines(tmp_path / "a.jsonl", [{"id": 1, "text": "thanks", "label": "x"}])
    second = write_lines(tmp_path / "b.jsonl", [{"id": 2, "text": "thanks", "label": "y", "owner": "Sam"}])
    lstmix.merge(first, second, output=tmp_path / "all.jsonl")
    (row,) = records(tmp_path / "all.jsonl")
    assert (row["id"], row["label"], row["owner"]) == (1, "y", None)


def test_numbers_and_lists_keep_their_types_in_parquet(tmp_path):
    rows = [{"id": 7, "text": "one", "labels": [3, 4], "mixed": 1}, {"text": "two", "mixed": "a"}]
    rows.append({"text": "none applies", "labels": []})
    lstmix.merge(write_lines(tmp_path / "a.jsonl", rows), output=tmp_path / "all.parquet")
    table = parquet.read_table(tmp_path / "all.parquet").to_pydict()
    assert (table["id"], table["labels"]) == ([7, None, None], [[3, 4], None, []])
    assert table["mixed"] == ["1", "a", None]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_columns_of_marks_become_lists(tmp_path, suffix):
    marks = tmp_path / "marks.csv"
    write_csv(marks, [["text", "x", "y", "z"], ["one", 1, 0, 0], ["two", 0, 0, 0], ["three", 0, 1, 0]])
    done = lstmix.merge(marks, output=tmp_path / f"all{suffix}")
    assert as_read(tmp_path / f"all{suffix}") == as_read(marks)
    assert "Left out the labels that no row has: 'z'." in done.warnings


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_tacreds_tags_are_kept_or_their_loss_is_told(tmp_path, suffix):
    tacred = write_lines(tmp_path / "a.jsonl", [RECORD])
    output = tmp_path / f"all{suffix}"
    is_told = any("TACRED" in warning for warning in lstmix.merge(tacred, output=output).warnings)
    assert as_read(output) == as_read(tacred)
    has_tags = getattr(as_read(output)[1][0], "pair", None) == as_read(tacred)[1][0].pair
    assert (has_tags, is_told) == (suffix == ".jsonl", suffix != ".jsonl")


def test_nothing_is_lost_to_the_output(tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    export = folder / "rows.csv"
    write_csv(export, [["text", "label"], ["goal " * 7_000, "sport"]])
    before = export.read_bytes()
    for source in (export, folder):
        with pytest.raises(LstmixError, match="also the input"):
            lstmix.merge(source, output=export, overwrite=True)
    with pytest.raises(LstmixError, match="longer than the 32,767 characters"):
        lstmix.merge(export, output=tmp_path / "all.xlsx")
    (tmp_path / "all.csv").write_text("my own")
    with pytest.raises(LstmixError, match="overwrite=True"):
        lstmix.merge(export, output=tmp_path / "all.csv")
    assert (export.read_bytes(), (tmp_path / "all.xlsx").exists()) == (before, False)


def test_only_samples_merge_into_a_sample(call_cli, model_folder, loop, tmp_path):
    _, sheet, _ = loop
    sample = tmp_path / "sample.csv"
    write_csv(sample, [["text", "label"], *zip(*toy_rows(100, seed=8), strict=True)])

    def calibrated(*inputs):
        call_cli("merge", *inputs, "-o", tmp_path / "all.csv")
        words = [tmp_path / "all.csv", "--precision", 0.8, "--out", tmp_path / "sure"]
        return call_cli("calibrate", model_folder, *words)

    assert "random sample" in calibrated(sample, sheet).stderr
    assert calibrated(sample).returncode == 0


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_merged_mail_is_cleaned_as_its_columns_were(suffix, tmp_path):
    body = "FYI\n\nOn Mon, 3 Jun 2024 at 10:15, shop@example.com wrote:\n> The {} never came."
    rows = [
        {"subject": f"Order {word}", "body": body.format(word), "label": word} for word in ("lamp", "desk")
    ]
    export = write_lines(tmp_path / "export.jsonl", rows)
    lstmix.merge(export, output=tmp_path / f"all{suffix}", text_column=["subject", "body"])
    expected = list(map(lstmix.clean_text, as_read(export, text_columns=("subject", "body"))[1]))
    assert "lamp never came" in expected[0]
    assert list(map(lstmix.clean_text, as_read(tmp_path / f"all{suffix}")[1])) == expected
