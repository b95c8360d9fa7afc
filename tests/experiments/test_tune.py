import sys

import pytest

from lstmix import load
from lstmix.experiments import trials as search
from tests.toy import toy_rows

TEXTS = toy_rows(10, seed=3)[0]


def test_the_first_trial_is_the_recipe_as_it_stands(call_cli, inputs, tmp_path):
    assert call_cli("tune", *inputs, "--out", tmp_path / "tuned", "--trials", 1).returncode == 0
    assert call_cli("train", *inputs, "--out", tmp_path / "plain").returncode == 0
    tuned, plain = (load(tmp_path / name).predict_proba(TEXTS) for name in ("tuned/model", "plain"))
    assert tuned == pytest.approx(plain, abs=1e-6)


def test_a_search_resumes_prunes_and_keeps_its_best(
    call_cli, inputs, tmp_path, read_csv, interrupt, word2vec_seeds
):
    recipe = tmp_path / "tiny.toml"
    recipe.write_text(recipe.read_text().replace("steps = 3", "steps = 16").replace("= 0.05", "= 0.01"))
    out = tmp_path / "tuned"
    command = ("tune", *inputs, "--out", out, "--trials", 10, "--set", "network.input_dropout_prob=0.2")
    interrupt(search, 3)
    assert call_cli(*command).returncode == 130
    before = read_csv(out / "trials.csv")
    assert len(before) == 2

    result = call_cli(*command)
    assert result.returncode == 0, result.stderr
    trials = read_csv(out / "trials.csv")
    assert trials[:2] == before
    assert len({trial["optimizer.learning_rate"] for trial in trials}) == len(trials) == 10
    assert {trial["state"] for trial in trials} == {"complete", "pruned"}
    assert word2vec_seeds == [0]

    model = load(out / "model")
    scores = [float(trial["dev_accuracy"]) for trial in trials if trial["state"] == "complete"]
    assert model.summary_["comparison"]["model"] == pytest.approx(max(scores))
    assert model.summary_["comparison"]["model"] > scores[0]
    assert model.settings["network"]["input_dropout_prob"] == 0.2
    again = call_cli("train", *inputs, "--config", out / "best.toml", "--out", tmp_path / "again")
    assert again.returncode == 0, again.stderr
    assert load(tmp_path / "again").predict_proba(TEXTS) == pytest.approx(
        model.predict_proba(TEXTS), abs=1e-6
    )
    assert "training.seed was 0 and is now 1" in call_cli(*command, "--seed", 1).stderr


def test_searching_on_keeps_a_copy_of_what_a_person_edited(call_cli, inputs, tmp_path):
    out = tmp_path / "tuned"
    call_cli("tune", *inputs, "--out", out, "--trials", 1)
    (out / "trials.csv").write_text("my notes")
    assert "Kept a copy" in call_cli("tune", *inputs, "--out", out, "--trials", 2).stderr
    assert [copy.read_text() for copy in out.glob("*-*")] == ["my notes"]
    assert "my notes" not in (out / "trials.csv").read_text()


def test_a_length_in_epochs_is_left_alone(call_cli, inputs, tmp_path, read_csv):
    recipe, length = tmp_path / "tiny.toml", ("--set", "training.epochs=2")
    recipe.write_text(recipe.read_text().replace("training.steps = 3", ""))
    assert call_cli("tune", *inputs, "--out", tmp_path / "tuned", "--trials", 2, *length).returncode == 0
    assert "training.steps" not in read_csv(tmp_path / "tuned/trials.csv")[0]


def test_a_budget_that_is_too_short_still_gives_a_model(call_cli, inputs, tmp_path, read_csv):
    result = call_cli("tune", *inputs, "--out", tmp_path / "tuned", "--time-budget", "0.001s")
    assert result.returncode == 0, result.stderr
    assert len(read_csv(tmp_path / "tuned/trials.csv")) == 1
    assert load(tmp_path / "tuned/model").classes_.tolist() == ["food", "sport"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "training.dev_share=0"], "Pass --dev"),
        (["--time-budget", "soon"], "write a duration"),
        (["--device", "abacus"], "There is no device"),
    ],
)
def test_a_mistake_leaves_nothing_behind(call_cli, inputs, tmp_path, flags, message):
    result = call_cli("tune", *inputs, "--out", tmp_path / "tuned", *flags)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "tuned").exists()


def test_a_missing_extra_is_named(call_cli, inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    result = call_cli("tune", *inputs, "--out", tmp_path / "tuned")
    assert result.returncode == 2
    assert "lstmix[tune]" in result.stderr
