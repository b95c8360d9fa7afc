from types import SimpleNamespace

import pytest
import torch

from lstmix.nn.lstm import run_lstm
from lstmix.nn.wide_lstm import is_wide


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx512_bw"), reason="needs a CPU with AVX-512")
def test_the_fast_path_is_not_lost_to_a_change_in_torch():
    assert is_wide(512)


@pytest.mark.parametrize("left", [{}, {"_is_mkldnn_bf16_supported": lambda: True}], ids=["none", "some"])
def test_a_build_without_onednns_operations_uses_torchs_lstm(left, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**left))
    reference = torch.nn.LSTM(3, 512)
    inputs = torch.ones(2, 1, 3)
    states = run_lstm(inputs, tuple(reference.parameters()), torch.bfloat16)
    torch.testing.assert_close(states.float(), reference(inputs)[0], atol=0.005, rtol=0)


@pytest.mark.skipif(not is_wide(512), reason="needs a CPU with bf16 products")
@pytest.mark.parametrize(("n_steps", "n_texts"), [(1, 1), (9, 1), (1, 5), (30, 7)])
def test_states_and_gradients_equal_torchs_to_bf16s_precision(n_steps, n_texts):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        reference = torch.nn.LSTM(11, 512)
        inputs, cotangent = 5 * torch.randn(n_steps, n_texts, 11), torch.randn(n_steps, n_texts, 512)
    leaves = inputs.requires_grad_(), *reference.parameters()
    ours, theirs = run_lstm(inputs, leaves[1:], torch.bfloat16).float(), reference(inputs)[0]
    results = [(states, *torch.autograd.grad(states, leaves, cotangent)) for states in (ours, theirs)]
    for got, expected in zip(*results, strict=True):
        assert (got - expected).norm() <= 0.02 * expected.norm()
