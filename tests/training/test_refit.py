import numpy as np
import pytest

from lstmix import TextClassifier
from lstmix.tasks.single_label import SingleLabel
from lstmix.training.verdict import judge
from tests.toy import SMALL, as_flags, toy_rows, write_rows

ALONE = SMALL | {"teacher.blend": False, "text.min_count": 1, "vectors.source": "word2vec"}


def fit(texts, labels, **settings):
    return TextClassifier(settings=ALONE | settings, device="cpu").fit(texts, labels)


def test_every_label_trains_the_network():
    # Each row has a word of its own, so only a network that has seen the row can know its label.
    texts = [f"w{row}" for row in range(40)]
    labels = ["a", "b"] * 20
    long = {"training.steps": 80}
    assert fit(texts, labels, **long).score(texts, labels) == 1
    assert fit(texts, labels, **long, **{"training.refit": False}).score(texts, labels) < 1


def test_the_estimate_rests_on_every_row_and_is_not_flattered():
    texts = [f"w{row}" for row in range(100)]
    comparison = fit(texts, ["a", "b"] * 50).summary_["comparison"]
    assert comparison["rows"] == 100
    low, high = comparison["interval"]
    assert low < 0.5 < high


def test_a_seed_gives_one_model():
    texts, labels = toy_rows(30)
    first, second = (fit(texts, labels, **{"training.steps": 10}).predict_proba(texts) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("n_rows", [4, 5, 7])
def test_a_handful_of_rows_trains(n_rows):
    texts, labels = toy_rows(n_rows)
    assert fit(texts, labels).score(texts, labels) == 1


def test_the_interval_of_an_accuracy_is_wilsons():
    targets = np.eye(2, dtype=bool)[np.arange(100) % 2]
    chosen = np.concatenate([targets[:90], ~targets[90:]])
    comparison = judge(SingleLabel(["a", "b"]), chosen, None, targets[0], targets).comparison
    assert comparison.interval == pytest.approx((0.8256, 0.9448), abs=1e-4)


def test_a_label_is_never_scored_by_a_model_that_has_not_seen_it():
    texts, labels = toy_rows(30)
    rare = [f"w{number}" for number in range(10)]
    assert fit(texts + rare, labels + rare).summary_["comparison"]["rows"] == 30


def test_a_run_that_is_stopped_in_the_refit_resumes_there(call_cli, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    command = [
        "train",
        write_rows(tmp_path / "rows.jsonl", 30),
        "--out",
        tmp_path / "model",
        *as_flags(ALONE),
    ]
    with monkeypatch.context() as patch:
        patch.setattr("lstmix.training.pipeline.refit", interrupt)
        assert call_cli(*command).returncode
    assert (
        "network.hidden_width was 8 and is now 64" in call_cli(*command[:4], *command[6:], "--resume").stderr
    )
    result = call_cli(*command, "--resume")
    assert "Resuming from step 60" in result.stderr
    assert "The model's 95% interval is" in result.stdout
