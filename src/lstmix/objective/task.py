"""A task owns its distribution. Nothing else knows that a single label means a softmax."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class SingleLabel:
    """Logits and targets are [n_texts, n_labels]. Targets are probabilities; losses are per text."""

    class_weights: Tensor | None = None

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
