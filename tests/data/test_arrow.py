"""Parquet and Arrow data, and the folders in which Hugging Face and Spark keep a table's parts."""

import io
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import lstmix
from lstmix import LstmixError
from lstmix.api.inputs import read_training_data
from lstmix.config.request import Request
from lstmix.core.progress import Monitor
from lstmix.data import ReadOptions
from lstmix.data.class_numbers import with_numbers
from lstmix.data.examples import open_examples
from lstmix.data.reading import read_dataset
from lstmix.data.writing import Output, check_output_path, file_writer

CLASSES = {"_type": "ClassLabel", "names": ["a", "b"]}
JOB = "0a1b2c3d-1111-2222-3333-444455556666-c000"


def encoded(name, table):
    file = io.BytesIO()
    if name.endswith(".arrow"):
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
    else:
        (feather.write_feather if name.endswith(".feather") else parquet.write_table)(table, file)
    return file.getvalue()


def numbered(name, feature=CLASSES, **labels):
    """A file as Hugging Face writes it. The keywords are the texts."""
    note = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    return encoded(name, pa.table({"text": list(labels), "label": list(labels.values())}, metadata=note))


def rows(path, **options):
    dataset = read_dataset(Path(path), ReadOptions(**options))
    return dict(zip(dataset.texts, dataset.labels, strict=True))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.feather"])
def test_class_numbers_get_their_names_and_minus_one_is_no_label(read, name):
    dataset = read(name, numbered(name, x=1, y=-1, z=0))
    assert (dataset.labels, dataset.unlabeled, dataset.warnings) == (["b", "a"], ["y"], [])


def test_lists_of_class_numbers(read):
    content = numbered("a.parquet", {"_type": "List", "feature": CLASSES}, x=[0, 1], y=[1, 0])
    assert read("a.parquet", content).labels == [("a", "b"), ("b", "a")]


def test_a_class_number_with_no_name_is_refused(read):
    with pytest.raises(LstmixError, match="row 2: the class number 2 has no name"):
        read("a.parquet", numbered("a.parquet", x=1, y=2))


def test_names_and_numbers_meet_as_the_same_classes(write):
    names = write("a.parquet", numbered("a.parquet", x=1, y=0))
    numbers = write("a.csv", "text,label\nz,1\nw,0\n")

    def dev_labels(data, dev):
        return read_training_data([data], [], dev, ReadOptions(), Request(), Monitor()).dev.labels

    assert lstmix.inspect(numbers, names).labels == {"a": 2, "b": 2}
    assert (dev_labels(names, numbers), dev_labels(numbers, names)) == (["b", "a"], [1, 0])
    assert with_numbers(read_dataset(names, ReadOptions()), ["a", "b"]).labels == ["b", "a"]


LAYOUTS = {
    "hub": ["data/train-00000-of-00002.parquet", "data/train-00001-of-00002.parquet"],
    "converted": ["default/train/0000.parquet", "default/train/0001.parquet"],
    "numbered": ["train_9.parquet", "train_10.parquet"],
    "saved": ["train/data-00000-of-00002.arrow", "train/data-00001-of-00002.arrow"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_gives_its_training_split_and_the_path_of_another(write, tmp_path, layout):
    for split in ("train", "test"):
        for number, name in enumerate(LAYOUTS[layout]):
            write(name.replace("train", split), numbered(name, **{f"{split} {number}": number}))
    for name in ("README.md", "dataset_dict.json", "train/state.json", "train/cache-12ab.arrow"):
        write(name, "{}")
    dataset = read_dataset(tmp_path, ReadOptions())
    assert (dataset.texts, dataset.labels) == (["train 0", "train 1"], ["a", "b"])
    (warning,) = dataset.warnings
    assert rows(warning.partition("pass its path: ")[2].removesuffix(".")) == {"test 0": "a", "test 1": "b"}


def test_a_hub_folder_of_whole_files(write, tmp_path):
    write("README.md", "About")
    for split in ("train", "test"):
        write(f"{split}.csv", f"Exported\n\ntext,label\n{split},a\n")
    assert rows(tmp_path) == {"train": "a"}


def test_of_several_configurations_the_user_chooses(write, tmp_path):
    for language in ("de", "en"):
        write(f"{language}/train-00000-of-00001.parquet", numbered("a.parquet", **{language: 0}))
    with pytest.raises(LstmixError, match="Add one of these to the path: 'de/train', 'en/train'"):
        rows(tmp_path)
    assert rows(tmp_path / "en/train") == {"en": "a"}


def test_a_missing_shard_is_reported(write, tmp_path):
    write("data/train-00000-of-00002.parquet", numbered("a.parquet", x=0))
    assert "2 parts, but 1 are here" in read_dataset(tmp_path, ReadOptions()).warnings[0]


SPARK = {
    "header.csv": ['text,label\none,a\n"say \\"two\\", C:\\\\",b\n', "", "text,label\nC:\\new,a\n"],
    "json": [
        '{"text":"none"}\n{"text":"one","label":"a"}\n',
        '{"text":"say \\"two\\", C:\\\\","label":"b"}\n',
        '{"label":"a","text":"C:\\\\new"}\n',
    ],
}


@pytest.mark.parametrize("suffix", SPARK)
def test_spark_parts_are_one_table(write, tmp_path, suffix):
    for number, content in enumerate(SPARK[suffix]):
        write(f"part-0000{number}-{JOB}.{suffix}", content)
    write("_SUCCESS", "")
    write(f"_temporary/part-00009-{JOB}.{suffix}", "unfinished")
    assert rows(tmp_path) == {"one": "a", 'say "two", C:\\': "b", "C:\\new": "a"}


def test_a_small_part_has_the_separator_and_the_lack_of_a_header_of_the_largest(write, tmp_path):
    write(f"part-00000-{JOB}.csv", "well, review;b\n")
    write(f"part-00001-{JOB}.csv", "the first long text;a\nthe second long text;a\n")
    assert rows(tmp_path) == {"well, review": "b", "the first long text": "a", "the second long text": "a"}


def test_partitions_are_columns(write, tmp_path):
    for value in ("a%2Fb", "c", "__HIVE_DEFAULT_PARTITION__"):
        write(f"label={value}/part-00000-{JOB}.parquet", encoded("a.parquet", pa.table({"text": [value]})))
    assert rows(tmp_path) == {"a%2Fb": "a/b", "c": "c"}


def test_a_partitions_csv_has_sparks_escapes_even_with_no_quote_in_it(write, tmp_path):
    write(f"label=a/part-00000-{JOB.replace('-c000', '.c000')}.csv", 'text\n"in, C:\\\\"\n')
    assert rows(tmp_path) == {"in, C:\\": "a"}


def test_a_part_is_named_in_an_error_and_is_never_overwritten(write, tmp_path):
    write("part-00000.csv", "text,label\none,a\n")
    part = write("part-00001.csv", "text,label\none,two,a\n")
    with pytest.raises(LstmixError, match=r"part-00001\.csv, row 2"):
        rows(tmp_path)
    with pytest.raises(LstmixError, match="also the input"):
        check_output_path(part, tmp_path)


def test_texts_called_part_stay_in_their_classes(write, tmp_path):
    write("a/part-1.txt", "one")
    write("b/part-2.txt", "two")
    assert rows(tmp_path) == {"one": "a", "two": "b"}


def test_decimal_labels_are_numbers(read):
    table = pa.table({"text": ["x", "y"], "label": [Decimal("1.00"), Decimal("2.50")]})
    assert repr(read("a.parquet", encoded("a.parquet", table)).labels) == "[1, 2.5]"


def test_only_the_columns_in_use_are_converted(write):
    path = write(
        "a.parquet", encoded("a.parquet", pa.table({"text": ["x"], "label": [1], "vector": [[0.5]]}))
    )
    with open_examples(path, ReadOptions(), needs_labels=True) as examples:
        examples.skip_other_columns()
        assert list(examples.table.rows) == [(1, ("x", 1, None))]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([0, None], pa.timestamp("us", "Nowhere/Town")),
        pa.array([3_000_000, None], pa.date32()),
        pa.array([{"at": 3_000_000}, None], pa.struct({"at": pa.date32()})),
    ],
    ids=["unknown-zone", "far-date", "nested"],
)
def test_a_value_that_python_lacks_is_written_back(write, tmp_path, column):
    table = pa.table({"text": ["x", "y"], "when": column})
    path = write("a.parquet", encoded("a.parquet", table))
    for name in ("out.parquet", "out.jsonl"):
        with open_examples(path, ReadOptions(), needs_labels=False) as examples:
            ((cells, _),) = examples.batches()
            with file_writer(tmp_path / name, Output(examples.table, [])) as write_rows:
                write_rows(cells, [])
    assert parquet.read_table(tmp_path / "out.parquet").equals(table)
    first, second = (json.loads(line)["when"] for line in (tmp_path / "out.jsonl").read_text().splitlines())
    assert ("1970-01-01" in first or "10183-09-21" in first, second) == (True, None)


def test_text_files_need_none_of_the_optional_packages(write):
    code = (
        "import sys, lstmix.api.inspect as job, lstmix.data.writing; job.inspect(sys.argv[1]);"
        "print({'pyarrow', 'python_calamine', 'xlsxwriter', 'scipy', 'sklearn', 'torch'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, write("a.csv", "text,label\nx,a\n")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize(("package", "suffix"), [("pyarrow", "parquet"), ("python_calamine", "xlsx")])
def test_a_missing_reader_says_what_to_install(read, monkeypatch, package, suffix):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(LstmixError, match=rf"needs {package}.*pip install"):
        read(f"a.{suffix}", b"PK")


@pytest.mark.parametrize(("package", "suffix"), [("pyarrow", "parquet"), ("xlsxwriter", "xlsx")])
def test_a_missing_writer_says_what_to_install(write, tmp_path, monkeypatch, package, suffix):
    monkeypatch.setitem(sys.modules, package, None)
    with (
        open_examples(write("a.txt", "x\n"), ReadOptions(), needs_labels=False) as examples,
        pytest.raises(LstmixError, match=rf"needs {package}.*pip install"),
        file_writer(tmp_path / f"out.{suffix}", Output(examples.table, [])),
    ):
        pass
