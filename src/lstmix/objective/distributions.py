"""What a task's logits mean to the losses. Nothing else in the objective knows softmax from sigmoid.

Logits and targets are [n_texts, n_labels]. Targets are probabilities, and losses are for each text.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Softmax:
    class_weights: Tensor | None = None

    @classmethod
    def balanced(cls, shares: Tensor) -> Self:
        return cls(shares.mean() / shares)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(logits, targets, weight=self.class_weights, reduction="none")

    def entropy(self, logits: Tensor) -> Tensor:
        log_p = logits.log_softmax(1)
        return -(log_p.exp() * log_p).sum(1)

    def kl(self, reference: Tensor, logits: Tensor) -> Tensor:
        """KL(reference || logits)."""
        log_p = reference.log_softmax(1)
        return (log_p.exp() * (log_p - logits.log_softmax(1))).sum(1)

    def imbalance(self, logits: Tensor, shares: Tensor) -> Tensor:
        """KL(shares || the batch's mean prediction), a scalar."""
        log_mean = logits.log_softmax(1).logsumexp(0).log_softmax(0)
        return (torch.xlogy(shares, shares) - shares * log_mean).sum()

    def guess(self, logits: Tensor) -> Tensor:
        """The likeliest label, as targets."""
        return F.one_hot(logits.argmax(1), logits.shape[1]).float()


@dataclass(frozen=True)
class Sigmoids:
    """An independent yes or no for each label. Every quantity is a sum over the labels."""

    positive_weights: Tensor | None = None

    @classmethod
    def balanced(cls, shares: Tensor) -> Self:
        # The full odds would let a label's one row in thousands swamp its batch.
        return cls(((1 - shares) / shares).sqrt())

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        weights = self.positive_weights
        return F.binary_cross_entropy_with_logits(logits, targets, pos_weight=weights, reduction="none").sum(
            1
        )

    def entropy(self, logits: Tensor) -> Tensor:
        log_p = _yes_and_no(logits)
        return -(log_p.exp() * log_p).sum((0, 2))

    def kl(self, reference: Tensor, logits: Tensor) -> Tensor:
        log_p = _yes_and_no(reference)
        return (log_p.exp() * (log_p - _yes_and_no(logits))).sum((0, 2))

    def imbalance(self, logits: Tensor, shares: Tensor) -> Tensor:
        """Entropy alone would drive a rare label to no everywhere. This grows without bound as it fades."""
        log_mean = _yes_and_no(logits).logsumexp(1).log_softmax(0)
        wanted = torch.stack([shares, 1 - shares])
        return (torch.xlogy(wanted, wanted) - wanted * log_mean).sum()

    def guess(self, logits: Tensor) -> Tensor:
        return (logits > 0).float()


Distribution = Softmax | Sigmoids


def _yes_and_no(logits: Tensor) -> Tensor:
    """Log probabilities, [2, n_texts, n_labels]."""
    return F.logsigmoid(torch.stack([logits, -logits]))
