"""A run starts from what it is handed, and stops when its patience ends."""

import copy

import numpy as np
import pytest

from lstmix.config.loading import build_config
from lstmix.config.schema import TextConfig, TrainingConfig
from lstmix.data import dataset_from
from lstmix.runtime.torch_scorer import load_network
from lstmix.text.words import WordTokenizer
from lstmix.training.pipeline import Ready, train
from lstmix.training.selection import Selection
from tests.toy import NETWORK_ALONE, toy_rows

TEXTS, LABELS = toy_rows(80)
ONE_SMALL_STEP = {"training.max_steps": 1, "optimizer.learning_rate": 1e-4}


def run(settings, ready=None):
    config = build_config(settings=NETWORK_ALONE | settings, objective="ml")
    return train(dataset_from(TEXTS, LABELS), None, config, device="cpu", ready=ready)


def largest_change(before, after):
    return np.abs(after - before).max()


@pytest.fixture
def tokenizer():
    """Not the one that the training texts would give."""
    return WordTokenizer.fit(["javelin risotto goal soup"], TextConfig(min_count=1))


def test_a_ready_tokenizer_is_not_fitted_again(tokenizer):
    model = run(ONE_SMALL_STEP, Ready(tokenizer))
    assert model.tokenizer.vocabulary[tokenizer.n_special :] == ["goal", "javelin", "risotto", "soup"]
    assert len(model.network.table) == len(tokenizer.vocabulary)


def test_training_starts_from_a_ready_table_of_any_width(tokenizer):
    table = np.random.default_rng(0).normal(size=(len(tokenizer.vocabulary), 5)).astype(np.float32)
    model = run(ONE_SMALL_STEP, Ready(tokenizer, table.copy()))
    assert np.array_equal(model.initial_vectors, table)
    assert 0 < largest_change(table, model.network.arrays()["table"]) < 0.01
    assert model.record.settings.vectors.width == 5


def test_a_table_for_another_tokenizer_is_refused(tokenizer):
    with pytest.raises(ValueError, match="a row for each"):
        run(ONE_SMALL_STEP, Ready(tokenizer, np.zeros((50, 5), np.float32)))


def test_a_ready_network_trains_on(classifier):
    earlier = classifier._model
    before = earlier.network.arrays()
    network = load_network(earlier.record.settings, earlier.tokenizer, 2, copy.deepcopy(before), None)
    model = run(ONE_SMALL_STEP, Ready(earlier.tokenizer, network=network))
    for name, after in model.network.arrays().items():
        assert 0 < largest_change(before[name], after) < 0.01, name
    assert np.array_equal(model.initial_vectors, before["table"])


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
        config = build_config(settings=settings, vectors="word2vec")
        return train(dataset_from(texts, [row % 20 for row in range(200)]), None, config).history[0]["vat"]

    assert first_loss("bf16") == pytest.approx(first_loss("fp32"), rel=0.07)
