"""Sachan et al.'s classifier: embeddings, a BiLSTM, a maximum over time and a linear layer."""

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lstmix.config import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.lstm import BiLSTM
from lstmix.nn.noise import Noise
from lstmix.text.sequences import UNKNOWN_ID, Floats


class Network(Protocol):
    """All that the objective knows of a network. With `noise` a pass is a training pass, with dropout."""

    def embed(self, batch: Batch, noise: Noise | None = None) -> Tensor:
        """The vectors to perturb, [n_steps, n_texts, width]."""

    def logits(self, vectors: Tensor, batch: Batch, noise: Noise | None = None) -> Tensor:
        """[n_texts, n_labels]."""


class MaxPoolNetwork(nn.Module):
    """Starts with unset weights: call `initialize` or `load_state_dict`."""

    def __init__(self, config: NetworkConfig, n_words: int, vector_width: int, n_labels: int) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Parameter(torch.empty(n_words, vector_width))
        self.lstm = BiLSTM(vector_width, config.hidden_width, config.n_layers, config.output_dropout_prob)
        self.output_weight = nn.Parameter(torch.empty(n_labels, 2 * config.hidden_width))
        self.output_bias = nn.Parameter(torch.empty(n_labels))

    @torch.no_grad()
    def initialize(self, vectors: Floats, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        bound = self.config.hidden_width**-0.5
        self.table.copy_(torch.from_numpy(vectors))
        for weight in self.lstm.parameters():
            weight.uniform_(-bound, bound, generator=generator)
        nn.init.xavier_uniform_(self.output_weight, generator=generator)
        self.output_bias.zero_()

    def embed(self, batch: Batch, noise: Noise | None = None) -> Tensor:
        if noise is None:
            return F.embedding(batch.ids, self.table)
        ids = torch.where(noise.keep(batch.ids.shape, self.config.unknown_word_prob), batch.ids, UNKNOWN_ID)
        return noise.dropout(F.embedding(ids, self.table, sparse=True), self.config.input_dropout_prob)

    def logits(self, vectors: Tensor, batch: Batch, noise: Noise | None = None) -> Tensor:
        return F.linear(self.lstm(vectors, batch, noise), self.output_weight, self.output_bias)

    def forward(self, batch: Batch) -> Tensor:
        return self.logits(self.embed(batch), batch)
