import pytest
import torch

from lstmix.nn.lstm import run_lstm
from lstmix.nn.wide_lstm import is_wide

pytestmark = pytest.mark.skipif(not is_wide(512), reason="needs a CPU with bf16 products")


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
