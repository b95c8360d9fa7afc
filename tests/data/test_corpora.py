"""The layouts in which the field's data sets are published are read with no option."""

import os
from collections import Counter
from pathlib import Path

import pytest

from lstmix import LstmixError
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset

needs_data = pytest.mark.skipif(
    "LSTMIX_DATA" not in os.environ, reason="LSTMIX_DATA does not name the data folder"
)

NEWS = '"3","Oil rises","Up again today"\n"2","Cup final","A late goal won it"\n"3","Banks","Shares fell"\n'


@pytest.mark.parametrize("header", ["", "Class Index,Title,Description\n"])
def test_title_and_body_are_joined(read, header):
    dataset = read("train.csv", header + NEWS)
    assert (dataset.texts[0], dataset.labels) == ("Oil rises Up again today", ["3", "2", "3"])


def test_a_folder_with_one_data_file_stands_for_that_file(write):
    write("news/classes.txt", "World\nSports\nBusiness\n")
    folder = write("news/train.csv", NEWS).parent
    assert len(read_dataset(folder, ReadOptions()).texts) == 3
    write("news/test.csv", NEWS)
    with pytest.raises(LstmixError, match=r"pass one of its files.*'train\.csv'"):
        read_dataset(folder, ReadOptions())


def test_a_folder_for_each_class(write, tmp_path):
    for name in ["train/pos/1.txt", "train/neg/2.txt", "train/unsup/3.txt", "test/pos/4.txt"]:
        write(name, f"text of\n{name}")
    for name in ["train/urls.txt", "train/pos/photo.png", "train/pos/.DS_Store"]:
        write(name, b"\xff")
    dataset = read_dataset(tmp_path, ReadOptions())
    assert dataset.texts == ["text of\ntrain/neg/2.txt", "text of\ntrain/pos/1.txt"]
    assert (dataset.labels, dataset.unlabeled) == (["neg", "pos"], ["text of\ntrain/unsup/3.txt"])
    assert all(name in "".join(dataset.warnings) for name in ["'test'", "urls.txt", "photo.png"])


def test_fasttext_lines(read):
    dataset = read("a.train", "__label__sport a late goal\nfresh __label__food pasta\nno label here\n")
    assert (dataset.texts, dataset.labels) == (["a late goal", "fresh pasta"], ["sport", "food"])
    assert dataset.unlabeled == ["no label here"]


def test_sachan_lines_keep_their_quotes(read):
    dataset = read("a.txt", '1\t" Good " , he said\n0\t" never closed\n1\tfine\n')
    assert dataset.texts == ['" Good " , he said', '" never closed', "fine"]
    assert dataset.labels == ["1", "0", "1"]


def test_context_needs_a_label_for_each_line(read, write):
    with pytest.raises(LstmixError, match=r"a\.cat, which is missing"):
        read("a.txt.tok", "good\nbad\n")
    write("a.cat", "2\n1\n")
    assert read("a.txt.tok", "good\nbad\n").labels == ["2", "1"]
    with pytest.raises(LstmixError, match=r"line 3.*the same number of lines"):
        read("a.txt.tok", "good\nbad\nextra\n")


@needs_data
@pytest.mark.parametrize(
    ("name", "labels", "n_unlabeled"),
    [
        ("aclImdb", {"neg": 8, "pos": 8}, 8),
        ("aclImdb/test", {"neg": 8, "pos": 8}, 0),
        ("ag_news_csv", {"1": 8, "2": 6, "3": 1, "4": 25}, 0),
        ("ag_news_with_header/val.csv", {"1": 8, "2": 4, "3": 3, "4": 15}, 0),
        ("elec_context", {"1": 6, "2": 24}, 0),
        ("fasttext/ag_news.test", {"1": 5, "2": 14, "3": 7, "4": 14}, 0),
        ("sachan_tsv/agnews_test.txt", {"1": 8, "2": 6, "3": 1, "4": 25}, 0),
    ],
)
def test_published_samples(name, labels, n_unlabeled):
    dataset = read_dataset(Path(os.environ["LSTMIX_DATA"], "formats", name), ReadOptions())
    assert (Counter(dataset.labels), len(dataset.unlabeled)) == (labels, n_unlabeled)


@needs_data
@pytest.mark.parametrize(
    ("name", "task", "n_rows", "n_declared"),
    [
        ("formats/aapd_sgm/text_val", "multi-label", 30, 0),
        ("formats/hedwig/AAPD/dev.tsv", "multi-label", 30, 54),
        ("formats/hedwig/Reuters/test.tsv", "multi-label", 30, 90),
        ("reuters/train.jsonl.gz", "multi-label", 5_827, 0),
        ("semeval2010_task8/TRAIN_FILE.TXT", "relation", 8_000, 0),
        ("semeval2010_task8/TEST_FILE_FULL.TXT", "relation", 2_717, 0),
        ("tacred_sample/train.json", "relation", 20, 0),
    ],
)
def test_published_samples_of_other_tasks(name, task, n_rows, n_declared):
    dataset = read_dataset(Path(os.environ["LSTMIX_DATA"], name), ReadOptions())
    assert (dataset.task, len(dataset.texts), len(dataset.declared)) == (task, n_rows, n_declared)
    assert (dataset.unlabeled, dataset.warnings) == ([], [])


@pytest.mark.parametrize("splits", [("news-train", "news-test"), ("Training", "Testing")])
def test_splits_are_not_taken_for_classes(write, tmp_path, splits):
    for split in splits:
        for label in ("food", "sport"):
            write(f"{split}/{label}/1.txt", f"{split} {label}")
    assert read_dataset(tmp_path, ReadOptions()).texts == [f"{splits[0]} food", f"{splits[0]} sport"]
