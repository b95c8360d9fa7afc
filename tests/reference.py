"""The paper's network as PyTorch's manual would write it, for the fast path to be held to."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import rnn

from lstmix.config.schema import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.text.sequences import Sequences

CPU = torch.device("cpu")
N_WORDS, WIDTH, N_LABELS = 30, 6, 3
NO_DROPOUT = {"unknown_word_prob": 0, "input_dropout_prob": 0, "output_dropout_prob": 0}


def small_network(device=CPU, **settings):
    network = Network(
        NetworkConfig(**{"hidden_width": 5, **NO_DROPOUT, **settings}), N_WORDS, WIDTH, N_LABELS
    )
    network.initialize(np.random.default_rng(0).normal(size=(N_WORDS, WIDTH)).astype(np.float32), seed=0)
    return network.to(device)


def random_batch(lengths, seed=0, device=CPU):
    random = np.random.default_rng(seed)
    texts = Sequences.of([random.integers(2, N_WORDS, length).tolist() for length in lengths])
    return Batch.of(texts, np.arange(len(lengths)), device)


class Packed(nn.Module):
    """A copy of `network` around one packed, bidirectional, fp32 `nn.LSTM` on the CPU."""

    def __init__(self, network):
        super().__init__()
        hidden, n_layers = network.config.hidden_width, network.config.n_layers
        self.table = nn.Embedding(N_WORDS, WIDTH)
        self.lstm = nn.LSTM(WIDTH, hidden, n_layers, bidirectional=True)
        self.output = nn.Linear(2 * hidden, N_LABELS)
        self.twins = {
            "table": self.table.weight,
            "output_weight": self.output.weight,
            "output_bias": self.output.bias,
        }
        for name, weight in self.lstm.named_parameters():
            kind, layer = name.removesuffix("_reverse").split("_l")
            self.twins[f"lstm.{'backwards' if name.endswith('reverse') else 'forwards'}.{layer}.{kind}"] = (
                weight
            )
        for name, weight in network.named_parameters():
            self.twins[name].data.copy_(weight)

    def forward(self, batch, shift=0):
        vectors = self.table(batch.ids.cpu()) + shift
        packed = rnn.pack_padded_sequence(vectors, batch.lengths.cpu(), enforce_sorted=False)
        return self.output(rnn.pad_packed_sequence(self.lstm(packed)[0], padding_value=-torch.inf)[0].amax(0))

    def assert_same_gradients(self, network, **tolerances):
        for name, weight in network.named_parameters():
            ours = weight.grad.to_dense().cpu()
            torch.testing.assert_close(
                ours, self.twins[name].grad, **tolerances, msg=lambda m, n=name: f"{n}: {m}"
            )
