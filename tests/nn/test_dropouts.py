"""Liu et al.'s embedding dropouts, and LSTM_reg's weight drop."""

import numpy as np
import pytest
import torch

from lstmix.config.schema import NetworkConfig
from lstmix.nn.embedder import look_up
from lstmix.nn.noise import Noise
from tests.reference import CPU, NO_DROPOUT, random_batch, small_network

N_WORDS = 2_000


def mask(prob, share):
    """What multiplies each word's vector, [n_words, 100], after checking that both occurrences have it."""
    config = NetworkConfig(**NO_DROPOUT, row_dropout_prob=prob, row_dropout_share=share)
    ids = torch.stack([torch.arange(N_WORDS), torch.arange(N_WORDS).flip(0)], 1)
    first, second = look_up(torch.ones(N_WORDS, 100), ids, config, Noise(0, CPU)).unbind(1)
    assert torch.equal(first, second.flip(0))
    return first


@pytest.mark.parametrize(
    ("prob", "share"), [(0.2, 1), (1, 0.3), (0.5, 0.4)], ids=["word-level", "partial", "both"]
)
def test_a_share_of_the_rows_lose_a_share_of_their_coordinates(prob, share):
    factors = mask(prob, share)
    lost = (factors == 0).float().mean(1)
    assert float((lost > 0).float().mean()) == pytest.approx(prob, abs=0.03)
    assert float(lost[lost > 0].mean()) == pytest.approx(share, abs=0.01)
    assert factors.unique().tolist() == pytest.approx([0, 1 / (1 - prob * share)])


def test_weight_drop_masks_and_scales_the_recurrent_matrix_of_each_direction():
    batch, settings = random_batch([9, 7, 8]), {"hidden_width": 20}
    network, plain = small_network(weight_dropout_prob=0.25, **settings), small_network(**settings)
    logits = network.logits(network.embed(batch), batch, Noise(0, CPU))
    logits.square().sum().backward()
    kept = []
    for name in ("lstm.forwards.0", "lstm.backwards.0"):
        kept.append(network.get_parameter(f"{name}.weight_hh").grad != 0)
        assert float(kept[-1].float().mean()) == pytest.approx(0.75, abs=0.04)
        assert network.get_parameter(f"{name}.weight_ih").grad.all()
        plain.get_parameter(f"{name}.weight_hh").data *= kept[-1] / 0.75
    assert not torch.equal(*kept)
    torch.testing.assert_close(logits, plain(batch))


def test_pooled_dropout_follows_the_relu():
    network, batch = small_network(pooled_dropout_prob=0.5, relu=True), random_batch([2] * 400)
    network.output_weight.data = torch.eye(3, 10)
    clean, dropped = (
        network(batch).detach(),
        network.logits(network.embed(batch), batch, Noise(0, CPU)).detach(),
    )
    assert clean.min() == 0
    ratios = (dropped / clean)[clean > 1e-3]
    assert ratios.round(decimals=2).unique().tolist() == [0, 2]
    assert float(ratios.mean()) == pytest.approx(1, abs=0.1)


def test_none_of_them_acts_at_evaluation():
    rates = {"row_dropout_prob": 0.5, "weight_dropout_prob": 0.5, "pooled_dropout_prob": 0.5}
    batch = random_batch([5, 2])
    np.testing.assert_array_equal(small_network(**rates)(batch).detach(), small_network()(batch).detach())
