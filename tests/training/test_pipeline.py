"""A run stops when its patience ends, and trains alike in either precision."""

import numpy as np
import pytest

from lstmix.config.schema import TrainingConfig
from lstmix.data import dataset_from
from lstmix.training.optimizer import Optimizer
from lstmix.training.selection import Selection
from tests.runs import trained
from tests.toy import NETWORK_ALONE, toy_rows


def run(settings):
    return trained(dataset_from(*toy_rows(80)), settings=NETWORK_ALONE | settings, objective="ml")


@pytest.mark.parametrize("patience", [5, 8])
def test_patience_ends_a_run_that_many_evaluations_after_its_best(patience):
    model = run({"training.patience": patience, "training.eval_every": 2})
    scores = [0 if line["collapsed"] else line["dev_accuracy"] for line in model.history]
    assert model.record.summary.ended_by == "patience"
    assert len(scores) == np.argmax(scores) + 1 + patience
    assert model.record.summary.n_steps == 2 * len(scores)


def test_only_a_new_best_renews_the_patience():
    selection = Selection()
    waits = []
    for step, score in enumerate([0.6, 0.5, 0.6, 0.7, 0.5, 0.65]):
        selection.offer(step, score, 100, TrainingConfig())
        waits.append(selection.n_since_best)
    assert waits == [0, 1, 2, 0, 1, 2]


def test_under_bf16_vats_loss_is_as_under_fp32():
    def first_loss(precision):
        rng = np.random.default_rng(0)
        texts = [" ".join(f"w{word}" for word in rng.integers(50, size=12)) for _ in range(200)]
        settings = {"training.precision": precision, "training.steps": 1, "training.batch_tokens": 3_000}
        settings |= {"objective.warmup": 0, "objective.ramp": 0, "teacher.blend": False, "objective.xi": 1e-3}
        data = dataset_from(texts, [row % 20 for row in range(200)])
        return trained(data, settings=settings, vectors="word2vec").history[0]["vat"]

    assert first_loss("bf16") == pytest.approx(first_loss("fp32"), rel=0.07)


def test_with_a_patience_the_rate_halves_only_after_that_many_evaluations_with_no_gain(monkeypatch):
    rates = []
    step = Optimizer.step
    monkeypatch.setattr(Optimizer, "step", lambda self, rate: rates.append(rate) or step(self, rate))
    plateaus = {"optimizer.plateau_decay": 0.5, "optimizer.plateau_patience": 3, "optimizer.anneal": 0}
    # So slow that the first score stays the best.
    run(plateaus | {"optimizer.learning_rate": 1e-9, "training.steps": 8, "training.eval_every": 1})
    assert rates == [1e-9] * 4 + [0.5e-9] * 3 + [0.25e-9]
