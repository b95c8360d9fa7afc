import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lstmix.nn.lstm import run_lstm
from lstmix.nn.noise import Noise
from lstmix.text.sequences import UNKNOWN_ID
from tests.reference import CPU, Packed, random_batch, small_network


def backward_both(network, batch, device=CPU):
    reference, noise = Packed(network), Noise(0, device)
    ours, theirs = network.logits(network.embed(batch, noise), batch, noise), reference(batch)
    ours.square().sum().backward()
    theirs.square().sum().backward()
    return reference, ours.cpu(), theirs


@given(lengths=st.lists(st.integers(1, 12), min_size=1, max_size=6), n_layers=st.integers(1, 3))
def test_logits_and_gradients_equal_a_packed_lstms(lengths, n_layers):
    network = small_network(n_layers=n_layers)
    reference, ours, theirs = backward_both(network, random_batch(lengths))
    torch.testing.assert_close(ours, theirs)
    reference.assert_same_gradients(network)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_equals_a_packed_lstm_on_the_cpu():
    device = torch.device("cuda")
    network = small_network(device, n_layers=2)
    reference, ours, theirs = backward_both(network, random_batch([9, 1, 4], device=device), device)
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)  # cuDNN multiplies in TF32.
    reference.assert_same_gradients(network, atol=5e-3, rtol=0)


def test_bf16_training_stays_near_fp32_and_evaluation_ignores_it():
    network, batch = small_network(), random_batch([7, 3, 1])
    network.lstm.training_dtype = torch.bfloat16
    _, ours, theirs = backward_both(network, batch)
    assert 0 < (ours - theirs).abs().max() < 0.03
    assert all(weight.grad.dtype == torch.float32 for weight in network.parameters())
    torch.testing.assert_close(network(batch), theirs)


def test_output_dropout_acts_on_the_states_before_the_maximum():
    network, batch = small_network(output_dropout_prob=0.5), random_batch([6, 2, 1])
    vectors, noise, expected = network.embed(batch), Noise(3, CPU), []
    for direction, inputs in (
        (network.lstm.forwards[0], vectors),
        (network.lstm.backwards[0], batch.reverse(vectors)),
    ):
        states = noise.split().dropout(run_lstm(inputs, tuple(direction.parameters()), torch.float32), 0.5)
        expected.append(states.masked_fill(~batch.mask, -torch.inf).amax(0))
    torch.testing.assert_close(network.lstm.maxima(vectors, batch, Noise(3, CPU)), torch.cat(expected, 1))


def test_input_dropout_keeps_the_mean():
    network, batch = small_network(input_dropout_prob=0.25), random_batch([500] * 8)
    ratio = (network.embed(batch, Noise(0, CPU)) / network.embed(batch)).detach()
    assert ratio.round(decimals=3).unique().tolist() == pytest.approx([0, 4 / 3], abs=1e-3)
    assert float(ratio.mean()) == pytest.approx(1, abs=0.02)


def test_word_dropout_reads_a_share_of_tokens_as_unknown():
    network, batch = small_network(unknown_word_prob=0.2), random_batch([500] * 8)
    is_unknown = (network.embed(batch, Noise(0, CPU)) == network.table[UNKNOWN_ID]).all(2)
    assert float(is_unknown.float().mean()) == pytest.approx(0.2, abs=0.02)


def test_evaluation_has_no_dropout():
    network = small_network(
        unknown_word_prob=0.5, input_dropout_prob=0.5, output_dropout_prob=0.5, n_layers=2
    )
    batch = random_batch([5, 2])
    torch.testing.assert_close(network(batch), Packed(network)(batch))
