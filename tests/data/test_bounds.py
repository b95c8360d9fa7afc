"""No cell stalls a reader, and memory follows what is used of a file."""

import gzip
import json
import tracemalloc

import pytest

import lstmix
from lstmix import LstmixError
from lstmix.data import limits
from tests.data.test_tables import table

# In quadratic time, any of these would take hours.
LENGTH = 500_000
CELLS = {
    "spaces": "Total" + " " * LENGTH + "due is wrong",
    "digits": "Count: " + "1" * LENGTH + "!",
    "apostrophes": "'" * LENGTH,
    "marks": "a" + "\u0301\u0316" * LENGTH,
}


@pytest.mark.parametrize("name", CELLS)
def test_a_long_run_of_one_character_is_read(write, name):
    path = write("a.csv", table([(CELLS[name], "a"), ("other", "b")]))
    assert lstmix.inspect(path, path).labels == {"a": 1, "b": 1}


def test_a_long_gap_after_a_fasttext_label_is_read(read):
    assert read("a.txt", "__label__a" + " " * LENGTH + "x\n").texts == ["x"]


def test_a_record_that_nests_deeply_names_its_line(read):
    with pytest.raises(LstmixError, match="line 2: it nests over 100"):
        read("a.jsonl", '{"text": "x", "label": "a"}\n{"text": "y", "more": ' + "[" * 900 + "]" * 900 + "}")


def test_gzipped_json_is_measured_before_it_is_loaded(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 1_000)
    content = gzip.compress(json.dumps([{"text": "x", "label": "a"}] * 100).encode())
    with pytest.raises(LstmixError, match="larger than the limit of 1,000 bytes"):
        read("a.json.gz", content)


def test_json_lines_do_not_keep_their_unused_fields(write):
    path = write("a.jsonl", (json.dumps({"text": "x", "label": "a", "page": "y" * 2_000}) + "\n") * 5_000)
    inspect = lstmix.inspect
    tracemalloc.start()
    n_rows = inspect(path).rows
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (n_rows, peak < path.stat().st_size / 2) == (5_000, True)


def test_a_late_label_counts_beside_another_file(write):
    late = '{"text": "x"}\n' * 1_500 + '{"text": "y", "label": "b"}\n'
    assert lstmix.inspect(write("a.csv", "text,label\nz,a\n"), write("a.jsonl", late)).labels == {
        "a": 1,
        "b": 1,
    }
