"""Whatever is written comes back, and whatever is damaged is refused with a message."""

import csv
import io
import json
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from lstmix import LstmixError
from lstmix.data import ReadOptions
from lstmix.data.examples import open_examples
from lstmix.data.formats import FORMATS

# Each example overwrites the one file, so they can share a folder.
many = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])

PIECES = [*",;|\t\"'\\\n {}[]:1", "\r\n", "\u2028", "é", "語", "👍", "text", "label", "a few more words"]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(
    st.characters(codec="utf-8", exclude_characters="\ufeff"), max_size=20
)
rows = st.lists(st.tuples(texts, st.sampled_from(["a", "b c", "70", "x,y", '"q"'])), min_size=1, max_size=8)


def as_csv(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def as_parquet(records):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), file)
    return file.getvalue()


def texts_to_predict(path):
    with open_examples(path, ReadOptions(), needs_labels=False) as examples:
        return [text for _, batch in examples.batches() for text in batch]


@many
@given(
    rows=rows,
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_a_delimited_table_comes_back(read, rows, separator, quoting, mark):
    dataset = read("a.csv", mark + as_csv(["text", "label"], rows, delimiter=separator, quoting=quoting))
    assert list(zip(dataset.texts, dataset.labels, strict=True)) == rows


@many
@given(rows=rows, name=st.sampled_from(["a.jsonl", "a.json", "a.parquet"]))
def test_records_come_back(read, rows, name):
    records = [{"text": text, "label": label} for text, label in rows]
    content = {
        "a.jsonl": lambda: "\n".join(json.dumps(record, ensure_ascii=False) for record in records),
        "a.json": lambda: json.dumps(records),
        "a.parquet": lambda: as_parquet(records),
    }[name]()
    dataset = read(name, content)
    assert list(zip(dataset.texts, dataset.labels, strict=True)) == rows


@many
@given(texts=st.lists(texts, max_size=8), with_ids=st.booleans())
@example(texts=["text", "other"], with_ids=True)
def test_each_row_of_a_table_is_one_text_to_predict(write, texts, with_ids):
    content = as_csv(["id", "text"], enumerate(texts)) if with_ids else as_csv(["text"], zip(texts))
    assert texts_to_predict(write("a.csv", content)) == texts


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "json", "jsonl", "xlsx", "parquet", "csv.gz"])
@settings(many, max_examples=60)
@given(
    content=st.lists(texts, max_size=6).map("\n".join) | st.binary(max_size=40),
    format=st.none() | st.sampled_from(list(FORMATS)),
)
def test_any_file_is_read_or_refused_with_a_message(read, write, suffix, content, format):
    with suppress(LstmixError):
        read(f"a.{suffix}", content, format=format)
    with suppress(LstmixError):
        texts_to_predict(write(f"a.{suffix}", content))
