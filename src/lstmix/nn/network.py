"""The classifier: embeddings, an LSTM, a maximum or attention over time, and a linear layer."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lstmix.config.schema import NetworkConfig
from lstmix.core.arrays import Floats
from lstmix.nn.attention import PositionAttention
from lstmix.nn.batch import Batch
from lstmix.nn.embedder import Extras, look_up
from lstmix.nn.lstm import LSTM
from lstmix.nn.noise import Noise
from lstmix.nn.parallel import cores_for_workers
from lstmix.pretrained.contextual import Features
from lstmix.text.sequences import Sequences

_CPU_BATCH_TOKENS = 8_000
_ACCELERATOR_BATCH_TOKENS = 64_000


class Perturbable(Protocol):
    """All that the objective knows of a network. With `noise` a pass is a training pass, with dropout."""

    def embed(self, batch: Batch, noise: Noise | None = None) -> Tensor:
        """The vectors to perturb, [n_steps, n_texts, width]."""

    def logits(self, vectors: Tensor, batch: Batch, noise: Noise | None = None) -> Tensor:
        """[n_texts, n_labels]."""


class Network(nn.Module):
    """Starts with unset weights: call `initialize` or `load_state_dict`. `n_tags` counts each kind of tag."""

    def __init__(
        self,
        config: NetworkConfig,
        n_words: int,
        vector_width: int,
        n_labels: int,
        n_tags: Sequence[int] = (),
        features: Features | None = None,
    ) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Parameter(torch.empty(n_words, vector_width))
        self.extras = Extras(config, n_tags, features)
        self.lstm = LSTM(vector_width + self.extras.width, config)
        self.attention = PositionAttention(config, self.lstm.width) if config.pooling == "attention" else None
        self.output_weight = nn.Parameter(torch.empty(n_labels, self.lstm.width))
        self.output_bias = nn.Parameter(torch.empty(n_labels))

    @torch.no_grad()
    def initialize(self, vectors: Floats, seed: int, bias: np.ndarray | float = 0.0) -> None:
        generator = torch.Generator().manual_seed(seed)
        bound = self.config.hidden_width**-0.5
        self.table.copy_(torch.from_numpy(vectors))
        for weight in self.lstm.parameters():
            weight.uniform_(-bound, bound, generator=generator)
        nn.init.xavier_uniform_(self.output_weight, generator=generator)
        self.output_bias.copy_(torch.as_tensor(bias))
        for table in self.extras.tags:
            table.uniform_(-1, 1, generator=generator)
        if self.attention:
            self.attention.initialize(generator)

    def embed(self, batch: Batch, noise: Noise | None = None) -> Tensor:
        return look_up(self.table, batch.ids, self.config, noise)

    def logits(self, vectors: Tensor, batch: Batch, noise: Noise | None = None) -> Tensor:
        vectors = self._inputs(vectors, batch, noise)
        if self.attention:
            pooled = self._weighted_states(vectors, batch, noise).sum(0)
        else:
            pooled = self.lstm.maxima(vectors, batch, noise)
        if self.config.relu:
            pooled = pooled.relu()
        if noise:
            pooled = noise.dropout(pooled, self.config.pooled_dropout_prob)
        return F.linear(pooled, self.output_weight, self.output_bias)

    def forward(self, batch: Batch) -> Tensor:
        return self.logits(self.embed(batch), batch)

    @torch.no_grad()
    def trace(self, text: Sequences) -> tuple[Floats, Floats]:
        """What is pooled for one text, [n_tokens, width], and the output weights [n_labels, width]."""
        batch = Batch.of(text, np.arange(1), self.table.device)
        states = self._weighted_states(self._inputs(self.embed(batch), batch, None), batch, None)
        return states[:, 0].cpu().numpy(), self.output_weight.detach().cpu().numpy()

    def _inputs(self, vectors: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        return torch.cat([vectors, self.extras(batch, noise)], dim=2) if self.extras.width else vectors

    def _weighted_states(self, inputs: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        states = self.lstm.states(inputs, batch, noise)
        return self.attention.forward(states, batch, noise) if self.attention else states

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self.state_dict().items()}

    @torch.no_grad()
    def score(self, texts: Sequences) -> Floats:
        """Logits [n_texts, n_labels], in the texts' order, in fp32 and without dropout."""
        device = self.table.device
        logits = np.empty((len(texts), len(self.output_bias)), np.float32)
        batch_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _ACCELERATOR_BATCH_TOKENS
        with cores_for_workers():
            for rows in texts.batches(np.arange(len(texts)), batch_tokens):
                logits[rows] = self(Batch.of(texts, rows, device)).cpu().numpy()
        return logits
