import json
import statistics
import sys
from collections import Counter

import numpy as np
import pytest

from lstmix.api.study import plan_study
from lstmix.config.request import build_request
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.corpus.building import build_corpus
from lstmix.corpus.corpus import Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.data import dataset_from
from lstmix.experiments import runs
from lstmix.experiments.samples import sampled
from lstmix.experiments.studies import STUDIES
from lstmix.planning.sizing import size_run
from tests.runs import recipe_for
from tests.toy import multi_label_rows, relation_rows, toy_rows, write_rows


@pytest.fixture
def study(call_cli, inputs, tmp_path):
    test = write_rows(tmp_path / "test.jsonl", 30, seed=2)

    def run(name, *flags, out="out"):
        return call_cli("study", name, *inputs, "--test", test, "--out", tmp_path / out, "--seeds", 1, *flags)

    return run


def paper_configs(name):
    data = dataset_from(*toy_rows(500), toy_rows(500, seed=1)[0])
    rows = plan_study(STUDIES[name], TrainingData(data), build_request("sachan-acl-imdb")).rows
    extent = Extent(np.full(500, 10), n_labels=2)
    recipes = {row.name: recipe_for(data, preset="sachan-acl-imdb", settings=row.settings) for row in rows}
    return {name: size_run(extent, recipe).settings for name, recipe in recipes.items()}


def test_training_strategy_has_the_values_of_table_5():
    configs = paper_configs("training-strategy")
    base = configs.pop("base")
    assert len(set(configs.values()) - {base}) == 9
    assert configs["extra-layer"].network.n_layers == 2
    assert configs["small-batches"].training.batch_tokens == 1_000
    assert configs["small-vocabulary"].text.vocabulary_size == 30_000
    assert [configs[name].network.hidden_width for name in ("half-width", "double-width")] == [256, 1_024]


def test_objectives_has_the_rows_of_table_6():
    def line(config):
        terms = [getattr(config.objective, name) for name in ("ml", "at", "em", "vat")]
        uses_unlabeled = any(term.weight and term.on != "labeled" for term in terms)
        return "".join(f"{value:g}" for value in (uses_unlabeled, *(term.weight for term in terms)))

    table = ["01000", "01100", "01010", "01001", "01111", "11010", "11001", "11011", "11111"]
    assert [line(config) for config in paper_configs("objectives").values()] == table


def test_the_dropouts_at_one_rate_zero_the_same_share_of_the_table():
    configs = paper_configs("embedding-dropout")
    networks = [configs[f"{kind}/rate=0.3"].network for kind in ("word", "partial", "combined")]
    assert len(set(networks)) == 3
    assert [n.row_dropout_prob * n.row_dropout_share for n in networks] == pytest.approx([0.3] * 3, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "flags", "n_rows", "n_word2vec"),
    [
        ("training-strategy", [], 10, 1),
        ("labeled-size", ["--only", "ml,mixed"], 4, 1),
        ("unlabeled-size", ["--only", "vat", "--values", "0,20"], 2, 2),
        ("model-size", ["--only", "ml/layers=2,mixed/width=8"], 2, 1),
        ("embedding-dropout", ["--values", "0.3"], 4, 1),
    ],
)
def test_a_study_writes_its_table_and_plots(
    study, tmp_path, read_csv, word2vec_seeds, name, flags, n_rows, n_word2vec
):
    result = study(name, *flags)
    assert result.returncode == 0, result.stderr
    rows = read_csv(tmp_path / "out/results.csv")
    assert len(rows) == n_rows
    for row in rows:
        assert f"{100 * float(row['test_mean']):.2f}" in result.stdout
        assert f"| {row['row']} |" in (tmp_path / "out/results.md").read_text(encoding="utf-8")
    assert (tmp_path / "out/scores.png").read_bytes().startswith(b"\x89PNG")
    assert len(word2vec_seeds) == n_word2vec


def test_contextual_trains_with_and_without_the_features(study, tmp_path, read_csv, encoder_folder):
    result = study("contextual", "--set", f"vectors.contextual={encoder_folder}", "--values", "0.1")
    assert result.returncode == 0, result.stderr
    assert [row["series"] for row in read_csv(tmp_path / "out/results.csv")] == ["contextual", "static"]
    records = [json.loads(path.read_text())["record"] for path in (tmp_path / "out/runs").glob("*.json")]
    assert sorted(bool(record["contextual"]) for record in records) == [False, True]


def test_objectives_compares_its_rows_and_keeps_text_as_text(study, tmp_path, read_csv):
    # Texts about both topics or neither are the ones on which models differ.
    rows = zip(multi_label_rows(300, seed=2)[0], toy_rows(300)[1], strict=True)
    lines = [json.dumps({"text": f"=A1 <b>|\n![x](y) {text}", "label": label}) for text, label in rows]
    (tmp_path / "test.jsonl").write_text("\n".join(lines))
    result = study("objectives", "--set", "teacher.weight=1", "--set", "training.steps=30")
    assert result.returncode == 0, result.stderr
    table = {row["row"]: row for row in read_csv(tmp_path / "out/results.csv")}
    assert len(table) == 11
    assert all(
        float(table["ensemble"]["dev_mean"]) >= float(table[name]["dev_mean"])
        for name in ("ml", "at", "em", "vat")
    )
    assert (tmp_path / "out/confidence.png").exists()
    differing = read_csv(tmp_path / "out/disagreements.csv")
    assert differing
    for row in differing:
        assert row["text"].startswith("'=A1 <b>|\n")
        right = [name for name in ("ml", "at", "em", "vat", "mixed") if row[name] == row["label"]]
        assert row["right"].split() == right
        assert 0 < len(right) < 5
    page = (tmp_path / "out/results.md").read_text(encoding="utf-8")
    assert r"\=A1 \<b\>\| \!\[x\]\(y\)" in page
    assert "<b>" not in page


@pytest.mark.parametrize(("make", "metric"), [(multi_label_rows, "micro_f1"), (relation_rows, "official_f1")])
def test_the_other_tasks_are_scored_by_their_own_metric(study, tmp_path, read_csv, make, metric):
    write_rows(tmp_path / "train.jsonl", 48, make=make)
    write_rows(tmp_path / "test.jsonl", 30, seed=2, make=make)
    (tmp_path / "more.txt").write_text("\n".join(make(20, seed=1)[0]))
    result = study("objectives", "--only", "ml,at,em,vat")
    assert result.returncode == 0, result.stderr
    assert [(row["row"], row["metric"]) for row in read_csv(tmp_path / "out/results.csv")][-1] == (
        "ensemble",
        metric,
    )


def test_a_stopped_study_goes_on_to_the_same_results(study, tmp_path, read_csv, interrupt, word2vec_seeds):
    flags = ("--only", "none,word", "--values", "0.3", "--seeds", 2)
    interrupt(runs, 4)
    assert study("embedding-dropout", *flags).returncode == 130
    assert len(read_csv(tmp_path / "out/runs.csv")) == 3
    resumed = study("embedding-dropout", *flags)
    assert resumed.stderr.count("Run ") == 1
    assert word2vec_seeds == [0, 1]

    assert study("embedding-dropout", *flags, out="unbroken").returncode == 0
    ours, unbroken = (
        [row | {"seconds": ""} for row in read_csv(tmp_path / out / "runs.csv")]
        for out in ("out", "unbroken")
    )
    assert ours == unbroken
    for row in read_csv(tmp_path / "out/results.csv"):
        scores = [float(run["test_accuracy"]) for run in ours if run["row"] == row["row"]]
        expected = [statistics.mean(scores), statistics.stdev(scores)]
        assert [float(row["test_mean"]), float(row["test_std"])] == pytest.approx(expected, abs=1e-6)

    table = (tmp_path / "out/results.csv").read_bytes()
    changed = study("embedding-dropout", *flags, "--set", "network.hidden_width=6")
    assert changed.returncode == 2
    assert "network.hidden_width was 4 and is now 6" in changed.stderr
    write_rows(tmp_path / "test.jsonl", 30, seed=3)
    assert "the test data changed" in study("embedding-dropout", *flags).stderr
    assert (tmp_path / "out/results.csv").read_bytes() == table


def test_a_row_that_fails_does_not_cost_the_others(study, tmp_path, read_csv, monkeypatch):
    real = runs.train

    def train(inputs, recipe, run):
        if recipe.settings.network.row_dropout_prob == 0.3:
            raise LstmixError("The loss stopped being finite.")
        return real(inputs, recipe, run)

    monkeypatch.setattr(runs, "train", train)
    result = study("embedding-dropout", "--values", "0.3", "--only", "none,word,partial")
    assert result.returncode == 2
    assert "word/rate=0.3, seed 0 failed" in result.stderr
    assert [row["series"] for row in read_csv(tmp_path / "out/results.csv")] == ["none", "partial"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["objective"], "Choose one of: training-strategy"),
        (["objectives", "--only", "mix"], "has no row 'mix'"),
        (["objectives", "--values", "3"], "takes no --values"),
        (["labeled-size", "--values", "49"], "from 10 to 48"),
        (["model-size", "--values", "wide"], "takes numbers"),
        (["model-size", "--values", "0"], "network.hidden_width cannot be"),
        (["embedding-dropout", "--values", "1"], "from 0 to below 1"),
        (["contextual"], "--set vectors.contextual="),
        (["objectives", "--vectors", "no-such.vec"], "no-such.vec"),
    ],
)
def test_a_mistake_leaves_nothing_behind(study, tmp_path, arguments, message):
    result = study(*arguments, out="new/out")
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())
    assert not (tmp_path / "new").exists()


def test_a_folder_with_other_files_is_left_alone(study, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.md").write_text("Mine")
    assert study("objectives").returncode == 2
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [
        ("results.md", "Mine")
    ]


def test_a_missing_extra_is_named_before_any_training(study, tmp_path, monkeypatch):
    for name in ("plots", "report", "study"):
        monkeypatch.delitem(sys.modules, f"lstmix.experiments.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    result = study("objectives")
    assert result.returncode == 2
    assert "lstmix[report]" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_dry_run_lists_the_rows(study, tmp_path):
    lines = study("embedding-dropout", "--values", "0.3", "--dry-run").stdout.splitlines()
    assert [line.split()[0] for line in lines] == [
        "none",
        "word/rate=0.3",
        "partial/rate=0.3",
        "combined/rate=0.3",
    ]
    assert not (tmp_path / "out").exists()


def test_rows_take_their_sizes_from_the_run_that_the_data_would_get(call_cli, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", 2_000)
    rows = dataset_from(*toy_rows(2_000))
    recipe = recipe_for(
        rows, vectors="word2vec", settings={"training.refit": False, "training.dev_share": 0.1}
    )
    plan = size_run(build_corpus(rows, None, recipe.settings, Monitor()).extent, recipe).settings.training

    def column(name, key, *flags):
        result = call_cli("study", name, data, "--test", data, "--out", tmp_path / "out", "--dry-run", *flags)
        rows = [line.split() for line in result.stdout.splitlines()]
        return {row: dict(pair.split("=") for pair in pairs).get(key) for row, *pairs in rows}

    assert set(column("model-size", "training.steps", "--only", "mixed").values()) == {str(plan.steps)}
    steps = column("training-strategy", "training.steps")
    assert steps.pop("small-batches") is None
    assert set(steps.values()) == {str(plan.steps)}
    assert column("training-strategy", "training.batch_tokens")["small-batches"] == str(
        plan.batch_tokens // 3
    )


def test_samples_are_nested_keep_the_shares_and_lose_no_text():
    data = dataset_from([f"text {row}" for row in range(100)], ["a"] * 80 + ["b"] * 19 + ["c"])
    small, large = (sampled(data, size, None, seed=0) for size in (11, 50))
    assert Counter(small.labels) == {"a": 8, "b": 2, "c": 1}
    assert set(small.texts) < set(large.texts)
    assert sorted(small.texts + small.unlabeled) == sorted(data.texts)
    assert small.texts != sampled(data, 11, None, seed=1).texts
