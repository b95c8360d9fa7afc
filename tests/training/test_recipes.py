"""Sachan et al.'s ablations are settings, and each takes effect."""

import numpy as np
import pytest

from lstmix.config.loading import build_config
from lstmix.data import dataset_from
from lstmix.training.pipeline import train
from tests.toy import toy_rows

SMALL = {"network.hidden_width": 6, "vectors.width": 6, "training.max_steps": 3, "training.eval_every": 1}


def run(settings, unlabeled=None, objective=None):
    config = build_config("sachan-acl-imdb", None, SMALL | settings, objective)
    return train(dataset_from(*toy_rows(60), unlabeled), None, config, device="cpu")


def scores(model):
    return model.probabilities(["Goal, team!", "the soup was good"])


@pytest.mark.parametrize(
    "change",
    [
        {"network.n_layers": 2},
        {"vectors.source": "random"},
        {"vectors.frozen": True},
        {"network.unknown_word_prob": 0},
        {"training.batch_tokens": 100},
        {"network.hidden_width": 12},
        {"text.vocabulary_size": 10},
        {"text.lowercase": False, "text.split": "whitespace"},
    ],
    ids=str,
)
def test_each_row_of_table_5_changes_the_model(change):
    assert not np.allclose(scores(run(change, objective="ml")), scores(run({}, objective="ml")), atol=1e-6)


@pytest.mark.parametrize(
    ("losses", "has_unlabeled"),
    [
        *((losses, False) for losses in ("ml", "ml at", "ml em", "ml vat", "ml at em vat")),
        *((losses, True) for losses in ("ml em", "ml vat", "ml em vat", "ml at em vat")),
    ],
)
def test_each_row_of_table_6_trains_with_its_own_losses(losses, has_unlabeled):
    weights = {f"objective.{name}.weight": int(name in losses.split()) for name in ("at", "em", "vat")}
    line = run(weights, toy_rows(50, seed=1)[0] if has_unlabeled else None).history[-1]
    assert {name for name in ("ml", "at", "em", "vat") if line.get(name, 0) > 0} == set(losses.split())


@pytest.mark.parametrize("frozen", [True, False])
def test_only_frozen_vectors_stay_as_they_were(frozen):
    model = run({"vectors.frozen": frozen})
    assert np.array_equal(model.network.table.detach(), model.initial_vectors) == frozen
