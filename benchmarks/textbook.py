"""The yardstick for training speed: the published recipe as one would first write it in PyTorch.

One packed fp32 bidirectional `nn.LSTM`, dense Adam, and a pass of its own for every loss and every probe.
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import clip_grad_norm_, rnn

from lstmix.config.schema import Config
from lstmix.nn.batch import Batch


class Textbook(nn.Module):
    def __init__(self, config: Config, n_words: int, n_labels: int, device: torch.device) -> None:
        super().__init__()
        self.config = config
        self.words = nn.Embedding(n_words, config.vectors.width)
        self.encoder = nn.LSTM(config.vectors.width, config.network.hidden_width, bidirectional=True)
        self.head = nn.Linear(2 * config.network.hidden_width, n_labels)
        self.to(device)
        rates = config.optimizer
        self.adam = torch.optim.Adam(self.parameters(), rates.learning_rate, (rates.beta1, rates.beta2))

    def step(self, labeled: Batch, targets: torch.Tensor, unlabeled: Batch | None) -> float:
        """Cross-entropy alone without `unlabeled`, and all four losses with it."""
        clean = self._classify(self._look_up(labeled), labeled)
        total = F.cross_entropy(clean, targets)
        if unlabeled is not None:
            vectors = self._look_up(labeled)
            (slope,) = torch.autograd.grad(
                F.cross_entropy(self._classify(vectors, labeled), targets), vectors
            )
            attacked = self._look_up(labeled) + _with_norm(slope, self.config.objective.epsilon)
            total = total + F.cross_entropy(self._classify(attacked, labeled), targets)
            total = total + self._without_labels(labeled, clean) / 2
            total = (
                total
                + self._without_labels(unlabeled, self._classify(self._look_up(unlabeled), unlabeled)) / 2
            )
        self.adam.zero_grad()
        total.backward()
        clip_grad_norm_(self.parameters(), self.config.optimizer.clip_norm)
        self.adam.step()
        return total.item()

    def _without_labels(self, batch: Batch, clean: torch.Tensor) -> torch.Tensor:
        vectors, belief = self._look_up(batch), clean.softmax(1)

        def divergence(shift: torch.Tensor) -> torch.Tensor:
            shifted = self._classify(vectors + shift, batch).log_softmax(1)
            return F.kl_div(shifted, belief.detach(), reduction="batchmean")

        nudge = _with_norm(torch.randn_like(vectors), self.config.objective.xi).requires_grad_()
        (slope,) = torch.autograd.grad(divergence(nudge), nudge)
        return divergence(_with_norm(slope, self.config.objective.epsilon)) + F.cross_entropy(clean, belief)

    def _look_up(self, batch: Batch) -> torch.Tensor:
        return F.dropout(self.words(batch.ids), self.config.network.input_dropout_prob)

    def _classify(self, vectors: torch.Tensor, batch: Batch) -> torch.Tensor:
        packed = self.encoder(rnn.pack_padded_sequence(vectors, batch.lengths.cpu(), enforce_sorted=False))[0]
        packed = packed._replace(data=F.dropout(packed.data, self.config.network.output_dropout_prob))
        return self.head(rnn.pad_packed_sequence(packed, padding_value=-1e4)[0].amax(0))


def _with_norm(direction: torch.Tensor, norm: float) -> torch.Tensor:
    return norm * F.normalize(direction, dim=(0, 2))
