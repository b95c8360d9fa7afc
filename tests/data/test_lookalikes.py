"""Ordinary data that resembles a tool's export, a header or a total is read as what it is."""

import json

import pytest

from lstmix import LstmixError
from lstmix.data import ReadOptions, check_dataset
from lstmix.data.merging import read_datasets
from lstmix.data.reading import read_dataset, read_unlabeled
from tests.data.test_tables import table

ROWS = [(f"this is text number {number}", "ab"[number % 2]) for number in range(12)]
TEXTS = [text for text, _ in ROWS]
SHORT = ["Rude staff", "Good", "Great"] * 4


@pytest.fixture
def read_texts(write):
    def read(rows, **options):
        path = write("a.csv", table(rows, None))
        return read_unlabeled([path], ReadOptions(**options), max_characters=10**6, seed=0)

    return read


def test_a_column_of_marks_with_a_labels_name(read):
    rows = [("x", 1, 0), ("y", 0, 1)]
    assert read("a.csv", table(rows, ("text", "cats", "dogs"))).labels == [("cats",), ("dogs",)]
    assert "0/1 columns 'links'" in read("a.csv", table(rows, ("text", "tags", "links"))).warnings[0]


def test_several_files_keep_the_columns_of_the_first_with_labels(write):
    paths = [
        write("a.csv", "summary\nx\n"),
        write("b.csv", "Summary,Team\ny,a;b\n"),
        write("c.csv", "SUMMARY,TEAM\nz,a\n"),
    ]
    given = read_datasets(paths, ReadOptions(("summary",), ("team",), label_separator=";")).given
    assert given == ReadOptions(("Summary",), ("Team",), label_separator=";")


@pytest.mark.parametrize("heading", ["Name of customer", "Name of the customer who wrote it"])
def test_a_header_above_short_texts_that_repeat(read_texts, heading):
    found = read_texts([("Comment", heading), *((text, f"Ann B{n}") for n, text in enumerate(SHORT))])
    assert (found.unlabeled, found.warnings) == (SHORT, [])


@pytest.mark.parametrize("role", ["text_columns", "usual_text_columns"])
def test_a_given_or_remembered_name_makes_the_header(read_texts, role):
    rows = [("Description", "What the bank had to say of it"), *zip(SHORT, TEXTS, strict=True)]
    found = read_texts(rows, **{role: ("Description",)})
    assert (found.unlabeled, found.warnings) == (SHORT, [])


def test_a_first_row_that_could_be_either_is_the_header_with_a_warning(read_texts):
    assert "add a header above it" in read_texts([("how to pay", "question"), *ROWS]).warnings[0]


@pytest.mark.parametrize("date", ["01/03/2025", "segunda-feira, 3 de março de 2025", "2025-03-01 10:00 AM"])
def test_dates_called_data_are_not_the_text(read, date):
    with pytest.raises(LstmixError, match="which column is the text"):
        read("a.csv", table([(date, *row) for row in ROWS], ("Data", "Comentário", "label")))


@pytest.mark.parametrize("text", ["my parcel is late", "我的包裹还没有送到"])
def test_prose_called_data_is_the_text(read, text):
    dataset = read("a.jsonl", json.dumps({"data": text, "label": "a"}) + "\n")
    assert dataset.texts == [text]
    assert "Took the text from 'data'" in dataset.warnings[0]


@pytest.mark.parametrize("stray", ["train_1.csv", "a/part-0.csv", "train-00000-of-00001.csv"])
def test_class_folders_win_over_a_stray_part(write, tmp_path, stray):
    for name in ("a/1.txt", "b/1.txt", "README.md"):
        write(name, "x")
    write(stray, table(ROWS))
    dataset = read_dataset(tmp_path, ReadOptions())
    assert dataset.labels == ["a", "b"]
    assert stray in " ".join(dataset.warnings)


def test_a_repositorys_notes_are_no_classes(write, tmp_path):
    for name in ("docs/a.md", "scripts/requirements.txt", "README.md"):
        write(name, "x")
    write("data/train-00000-of-00001.csv", table(ROWS))
    assert read_dataset(tmp_path, ReadOptions()).texts == TEXTS


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"usual_label_columns": ("answer",)}, ["accept", "reject"]),
        ({"label_columns": ("3",)}, ["accept", "reject"]),
        ({"usual_label_columns": ("team",)}, ["a"]),
        ({"usual_label_columns": ("answer",), "label_columns": ("label",)}, ["a"]),
    ],
)
def test_prodigy_follows_the_label_column_however_it_is_known(read, options, labels):
    tasks = [{"text": answer, "label": "a", "answer": answer} for answer in ("accept", "reject", "ignore")]
    assert read("a.jsonl", "\n".join(map(json.dumps, tasks)), **options).labels == labels


@pytest.mark.parametrize("last", [("Average", 3, 0), ("Average", "", ""), ("Total", 3, 999)])
def test_a_last_review_that_resembles_a_total_is_kept(read_texts, last):
    rows = [(f"text {number}", 1 + number // 250, number) for number in range(600)]
    found = read_texts([("review", "label", "votes"), *rows, last])
    assert (found.unlabeled[-1], found.warnings) == (last[0], [])


@pytest.mark.parametrize("word", ["none", "N/A", "unknown", "not given", "free"])
def test_a_first_row_with_a_word_for_a_number_is_kept(read_texts, word):
    rows = [(text, "UK", 100 + number) for number, text in enumerate(TEXTS)]
    found = read_texts([("text", "country", "order"), ("it is late", "FR", word), *rows])
    assert found.unlabeled == ["it is late", *TEXTS]


def test_a_named_total_is_skipped_only_if_it_counts_the_rows(read, read_texts):
    assert read("a.csv", table([*ROWS, ("Total tickets", 12)])).texts == TEXTS
    numbered = [(text, number) for number, text in enumerate([*TEXTS, "Total rubbish"])]
    assert read_texts([("text", "id"), *numbered]).unlabeled[-1] == "Total rubbish"


def test_a_rare_class_in_the_first_or_last_row_is_only_rare(read):
    assert len(check_dataset(read("a.csv", table([("x", "c"), *ROWS, ("y", "d")])))) == 1
