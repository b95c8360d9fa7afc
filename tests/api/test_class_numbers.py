"""A file that names its classes serves a model that knows them by their numbers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lstmix import TextClassifier
from tests.toy import TINY, TINY_FLAGS, toy_rows

NAMES = ["sport", "food"]


@pytest.fixture
def named(tmp_path):
    texts, labels = toy_rows(200, seed=7)
    features = {"label": {"_type": "ClassLabel", "names": NAMES}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"text": texts, "label": list(map(NAMES.index, labels))}, metadata=metadata)
    pq.write_table(table, tmp_path / "named.parquet")
    return tmp_path / "named.parquet"


def test_each_job_that_takes_a_model_and_labels(call_cli, named, model_folder, tmp_path):
    texts, labels = (column[:60] for column in toy_rows(200, seed=7))
    old = tmp_path / "numbered"
    TextClassifier(settings=TINY).fit(texts, list(map(NAMES.index, labels))).save(old)

    assert json.loads(call_cli("evaluate", old, named, "--json").stdout)["accuracy"] > 0.95
    compared = json.loads(call_cli("compare", old, model_folder, named, "--json").stdout)
    assert min(compared["old"], compared["new"]) > 0.95
    assert call_cli("calibrate", old, named, "--precision", 0.9, "--out", tmp_path / "sure").returncode == 0
    assert call_cli("train", named, "--from", old, "--out", tmp_path / "next", *TINY_FLAGS).returncode == 0
    assert json.loads((tmp_path / "next/config.json").read_text())["labels"] == [0, 1]
