import gzip
import json
import sys
from pathlib import Path

from tests.programs import output_of
from tests.toy import toy_rows


def test_the_table_names_the_protocol_and_a_second_call_trains_nothing(tmp_path):
    (tmp_path / "imdb").mkdir()
    for seed, name in enumerate(["train", "test", "unlabeled"]):
        with gzip.open(tmp_path / f"imdb/{name}.jsonl.gz", "wt") as file:
            for text, label in zip(*toy_rows(40 + seed, seed), strict=True):
                print(json.dumps({"text": text, "label": label}), file=file)
    out = tmp_path / "out"
    options = ["--only", "imdb.mixed", "imdb.mixed.transductive", "--width", 4, "--set", "training.steps=2"]
    command = [sys.executable, "-m", "benchmarks.papers", tmp_path, out, *options]
    table = output_of(*command, cwd=Path(__file__).parent.parent)

    assert "| sachan-acl-imdb-tuned | mixed | Transductive | 4 |" in table
    assert "| mixed | No test text | 4 |" in table
    summaries = [json.loads(path.read_text())["record"]["summary"] for path in sorted(out.glob("*.json"))]
    assert [(each["transductive"], each["n_unlabeled"]) for each in summaries] == [(False, 42), (True, 41)]

    (tmp_path / "imdb/train.jsonl.gz").unlink()
    assert output_of(*command, cwd=Path(__file__).parent.parent) == table
