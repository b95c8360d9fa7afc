"""Sachan et al.'s ablations are settings, and each takes effect."""

import numpy as np
import pytest
import torch

from lstmix.data import dataset_from
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.text.sequences import UNKNOWN_ID
from tests.runs import trained
from tests.toy import TINY, toy_rows

SMALL = TINY | {"training.max_steps": 3, "training.eval_every": 1}
TEXTS, LABELS = toy_rows(60)


def run(settings, unlabeled=None, objective=None, texts=TEXTS):
    data = dataset_from(texts, LABELS, unlabeled)
    return trained(data, preset="sachan-acl-imdb", settings=SMALL | settings, objective=objective)


@pytest.fixture(scope="module")
def base():
    return run({}, objective="ml")


def n_layers_that_matter(model):
    """How many layers have weights on which a score depends."""
    batch = Batch.of(model.tokenizer.encode(TEXTS).sequences, np.arange(4), torch.device("cpu"))
    weights = [layer.weight_ih for layer in model.network.lstm.forwards]
    gradients = torch.autograd.grad(model.network(batch)[:, 0].sum(), weights, materialize_grads=True)
    return sum(bool(gradient.any()) for gradient in gradients)


def hidden_width(model):
    return model.network.output_weight.shape[1] // 2


def n_words(model):
    return len(model.network.table) - model.tokenizer.n_special


def has_trained_the_unknown_word(model):
    """Every word of these texts is known, so only word dropout can bring it up."""
    return not np.allclose(model.network.table[UNKNOWN_ID].detach(), model.initial_vectors[UNKNOWN_ID])


def words_read(model):
    return model.tokenizer.words("Goal, team").words


@pytest.mark.parametrize(
    ("change", "observe", "before", "after"),
    [
        ({"network.n_layers": 2}, n_layers_that_matter, 1, 2),
        ({"network.hidden_width": 12}, hidden_width, TINY["network.hidden_width"], 12),
        ({"text.vocabulary_size": 10}, n_words, 32, 10),
        ({"network.unknown_word_prob": 0}, has_trained_the_unknown_word, True, False),
        ({"text.lowercase": False}, words_read, ["goal", ",", "team"], ["Goal", ",", "team"]),
        ({"text.split": "whitespace"}, words_read, ["goal", ",", "team"], ["goal,", "team"]),
    ],
    ids=["layers", "width", "vocabulary", "word dropout", "case", "split"],
)
def test_a_row_of_table_5_changes_what_it_names(base, change, observe, before, after):
    assert observe(base) == before
    assert observe(run(change, objective="ml")) == after


@pytest.mark.parametrize("source", ["word2vec", "random"])
def test_only_random_vectors_owe_nothing_to_the_order_of_the_words(source):
    backwards = [" ".join(reversed(text.split())) for text in TEXTS]
    first = run({"vectors.source": source})
    second = run({"vectors.source": source}, texts=backwards)
    assert np.array_equal(first.initial_vectors, second.initial_vectors) == (source == "random")


@pytest.mark.parametrize("limit", [100, 200])
def test_batches_fill_their_number_of_tokens(limit, monkeypatch):
    sizes = []
    embed = Network.embed

    def measuring(network, batch, noise=None):
        if noise:
            sizes.append(batch.ids.numel())
        return embed(network, batch, noise)

    monkeypatch.setattr(Network, "embed", measuring)
    run({"training.batch_tokens": limit})
    assert 0.85 * limit < max(sizes) <= limit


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
