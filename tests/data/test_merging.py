import csv
import json

import lstmix
from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets


def table(path, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def pairs(data):
    return sorted(zip(data.texts, data.labels, strict=True))


def test_a_later_label_wins_and_any_label_beats_a_blank(tmp_path):
    first = table(
        tmp_path / "a.csv", ["text", "label"], ["one", "x"], ["three", "x"], ["two", ""], ["four", ""]
    )
    second = table(
        tmp_path / "b.csv",
        ["body", "class"],
        ["one", "y"],
        [" two ", "X"],
        ["three", ""],
        ["four", ""],
        ["5", "y"],
    )
    data = read_datasets([first, second], ReadOptions())
    assert pairs(data) == [("5", "y"), ("one", "y"), ("three", "x"), ("two", "x")]
    assert data.unlabeled == ["four"]
    assert "filled 1 blank, overrode 1 label and added 1 row" in data.description
    assert lstmix.inspect(first, second).overridden == 1
    assert "overridden" not in lstmix.inspect(first).to_dict()


def test_copies_within_one_file_stay(tmp_path):
    first = table(tmp_path / "a.csv", ["text", "label"], ["one", "x"], ["one", "y"], ["", "x"], ["", "y"])
    second = table(tmp_path / "b.csv", ["text", "label"], ["two", "x"], ["", "x"])
    assert len(read_datasets([first, second], ReadOptions()).texts) == 6


def test_a_label_reaches_every_copy_of_its_text_where_it_stands(tmp_path):
    rows = [["Thanks a lot", ""], ["other", "y"], ["thanks  a lot", ""], ["THANKS A LOT", "y"]]
    first = table(tmp_path / "a.csv", ["text", "label"], *rows)
    second = table(tmp_path / "b.csv", ["text", "label"], ["Thanks a lot", "x"])
    data = read_datasets([first, second], ReadOptions())
    assert (data.texts, data.labels) == ([text for text, _ in rows], ["x", "y", "x", "x"])
    assert "filled 2 blanks, overrode 1 label and added 0 rows" in data.description


def test_a_file_with_lists_makes_the_whole_multi_label(tmp_path):
    marks = table(tmp_path / "a.csv", ["text", "x", "y"], ["one", 1, 0], ["two", 0, 1])
    lists = tmp_path / "b.jsonl"
    lists.write_text(json.dumps({"text": "two", "labels": ["X", "z"]}))
    data = read_datasets([marks, lists], ReadOptions())
    assert [set(map(str.lower, labels)) for labels in data.labels] == [{"x"}, {"x", "z"}]
    assert set(data.declared) >= {label for labels in data.labels for label in labels}
    assert len(data.declared) == 3


def test_a_file_with_no_column_of_labels_is_unlabelled_text(tmp_path):
    bare = table(tmp_path / "a.csv", ["id", "text"], ["7", "one"], ["8", "two"])
    labeled = table(tmp_path / "b.csv", ["text", "label"], ["one", "x"])
    data = read_datasets([bare, labeled], ReadOptions())
    assert (pairs(data), data.unlabeled) == ([("one", "x")], ["two"])
    assert "a.csv: Found no labels" in data.warnings[0]


def test_beside_names_columns_of_flags_are_no_labels(tmp_path):
    path = table(tmp_path / "a.csv", ["text", "is_vip", "is_open"], ["one", 1, 0], ["two", 0, 1])
    assert read_datasets([path], ReadOptions(), has_names=True).unlabeled == ["one", "two"]


def test_a_table_that_only_starts_like_a_worksheet_reads_as_any_other(tmp_path):
    header = ["row", "text", "label", "title", "topic"]
    path = table(tmp_path / "a.csv", header, [1, "body", "x", "head", "web"], [2, "other", "", "", "web"])
    assert pairs(read_datasets([path], ReadOptions())) == [("head body", "x")]
