import gzip
import json
import sys

import pytest

from benchmarks import held_out_films, papers
from tests.toy import toy_rows


@pytest.fixture
def benchmark(tmp_path, monkeypatch, capsys):
    """Runs a script for two steps on a toy IMDB, with its results in `out`."""
    (tmp_path / "imdb").mkdir()
    for seed, name in enumerate(["train", "test", "unlabeled"]):
        with gzip.open(tmp_path / f"imdb/{name}.jsonl.gz", "wt") as file:
            for text, label in zip(*toy_rows(40 + seed, seed), strict=True):
                print(json.dumps({"text": text, "label": label}), file=file)

    def run_script(script, *options):
        words = ["benchmark", tmp_path, tmp_path / "out", *options, "--set", "training.steps=2"]
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        script.main()
        return capsys.readouterr().out

    return run_script


def cells(table, first):
    (line,) = [line for line in table.splitlines() if line.startswith(f"| {first}")]
    return line.strip("| ").split(" | ")


def test_the_table_names_the_protocol_and_a_second_call_trains_nothing(benchmark, tmp_path):
    options = ["--only", "imdb.mixed", "imdb.mixed.transductive", "--width", 4]
    table = benchmark(papers, *options)

    assert "| sachan-acl-imdb-tuned | mixed | Transductive | 4 |" in table
    assert "| mixed | No test text | 4 |" in table
    results = sorted(tmp_path.glob("out/sachan*/*.json"))
    summaries = [json.loads(path.read_text())["record"]["summary"] for path in results]
    assert [(each["transductive"], each["n_unlabeled"]) for each in summaries] == [(False, 42), (True, 41)]

    (tmp_path / "imdb/train.jsonl.gz").unlink()
    assert benchmark(papers, *options) == table
    assert "sachan" not in benchmark(papers, "--faithful", "--width", 4, "--seeds", 0)
    assert "sachan" not in benchmark(papers, "--width", 8, "--seeds", 0)


def test_settings_are_scored_on_held_out_films_without_the_test_file(benchmark, tmp_path):
    (tmp_path / "imdb/test.jsonl.gz").unlink()
    table = benchmark(held_out_films, "--objective", "at", "--set", "network.hidden_width=4")

    (result,) = [json.loads(path.read_text()) for path in tmp_path.glob("out/films*/*.json")]
    assert cells(table, "at")[2] == f"{100 - 100 * result['test']['accuracy']:.2f}"
    settings = result["record"]["settings"]
    assert settings["network"]["hidden_width"] == 4
    assert [settings["objective"][loss]["weight"] for loss in ("at", "em", "vat")] == [1, 0, 0]
    summary = result["record"]["summary"]
    assert summary["transductive"]
    assert summary["n_labeled"] + summary["n_unlabeled"] == 40


def test_a_row_that_does_not_exist_is_refused_with_the_rows_that_do(benchmark, capsys):
    with pytest.raises(SystemExit, match="2"):
        benchmark(papers, "--only", "imdb.mix")
    error = capsys.readouterr().err
    assert "No row is called imdb.mix. The rows are: sachan-acl-imdb.ml.transductive," in error
