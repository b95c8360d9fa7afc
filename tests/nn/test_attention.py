import numpy as np
import pytest
import torch
from torch import nn

from lstmix.config.schema import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.text.sequences import Sequences
from tests.reference import CPU, NO_DROPOUT

LENGTHS = np.array([6, 2, 4])


def one_text_logits(network, text):
    """Zhang et al.'s equations, around `nn.LSTM`."""
    config, attention = network.config, network.attention
    ids, tags = torch.from_numpy(text.ids).long(), torch.from_numpy(text.tags).long()
    inputs = torch.cat(
        [network.table[ids], network.extras.tags[0][tags[:, 2]], network.extras.tags[1][tags[:, 3]]], 1
    )
    lstm = nn.LSTM(inputs.shape[1], config.hidden_width, 2, bidirectional=config.bidirectional)
    for name, weight in lstm.named_parameters():
        kind, layer = name.removesuffix("_reverse").split("_l")
        weight.data = network.lstm.get_parameter(
            f"{'backwards' if 'reverse' in name else 'forwards'}.{layer}.{kind}"
        )
    h, (last, _) = lstm(inputs)
    q = last[-1 - config.bidirectional :].flatten()
    p = torch.cat([attention.positions[tags[:, 0] + 100], attention.positions[tags[:, 1] + 100]], 1)
    u = torch.tanh(
        h @ attention.weight_h.T + attention.bias + attention.weight_q @ q + p @ attention.weight_p.T
    )
    return network.output_weight @ ((u @ attention.v).softmax(0) @ h) + network.output_bias


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_batch_equals_the_equations_on_each_text_alone(bidirectional):
    random, n_tokens = np.random.default_rng(0), LENGTHS.sum()
    tags = np.hstack([random.integers(-100, 101, (n_tokens, 2)), random.integers(0, 4, (n_tokens, 2))])
    texts = Sequences(random.integers(0, 9, n_tokens, np.int32), LENGTHS, tags.astype(np.int16))
    sizes = {"hidden_width": 5, "n_layers": 2, "tag_width": 3, "bidirectional": bidirectional}
    network = Network(NetworkConfig(pooling="attention", **sizes, **NO_DROPOUT), 9, 4, 3, [3, 3])
    for weight in network.parameters():
        weight.data = torch.from_numpy(random.normal(0, 0.5, weight.shape)).float()
    expected = torch.stack([one_text_logits(network, texts.take(np.array([row]))) for row in range(3)])
    torch.testing.assert_close(network(Batch.of(texts, np.arange(3), CPU)), expected)
