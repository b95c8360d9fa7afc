"""L_MIXED: the weighted sum of the four losses, in as few passes through the network as it takes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from lstmix.config.schema import ObjectiveConfig
from lstmix.nn.batch import Batch
from lstmix.nn.network import Perturbable
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Distribution
from lstmix.objective.losses import at_loss, em_loss, ml_loss, vat_loss
from lstmix.objective.perturbations import rescale, virtual_ascent


@dataclass(frozen=True)
class Minibatch:
    """One of a step's two batches. `targets` [n_texts, n_labels] are the labels, or a teacher's guesses.

    With no targets, the network's own guess stands in. `weight` is below 1 for a slice of a batch.
    `sample_weight` [n_texts] scales each text's share of the losses that use its target.
    """

    batch: Batch
    targets: Tensor | None = None
    weight: float = 1.0
    sample_weight: Tensor | float = 1.0


@dataclass(frozen=True)
class MixedObjective:
    config: ObjectiveConfig
    distribution: Distribution
    label_shares: Tensor

    def backward(
        self,
        network: Perturbable,
        minibatches: dict[str, Minibatch],
        noise: Noise,
        ramp: float = 1.0,
        teacher_weight: float = 0.0,
    ) -> dict[str, Tensor]:
        """Adds the objective's gradient to the parameters' `grad`, and returns each loss, unweighted.

        `minibatches` has the keys "labeled" and, if there is such text, "unlabeled". A term on both is the
        mean of the two. `ramp` scales the two losses that need no label. `teacher_weight` weighs one more
        cross-entropy, against the unlabelled batch's targets.
        """
        losses: dict[str, Tensor] = defaultdict(lambda: self.label_shares.new_zeros(()))
        for kind, minibatch in minibatches.items():
            shares = {}
            weights = {}
            for name, term in self.config.losses.items():
                scale = ramp if name in ("em", "vat") else 1.0
                if scale and term.on in (kind, "both"):
                    shares[name] = 1 / len(minibatches) if term.on == "both" else 1.0
                    weights[name] = term.weight * scale * shares[name]
            if kind == "unlabeled" and self.config.balance and weights.keys() & {"em", "vat"}:
                shares["balance"] = 1.0
                weights["balance"] = self.config.balance * ramp
            if kind == "unlabeled" and teacher_weight:
                shares["teacher"] = 1.0
                weights["teacher"] = teacher_weight
            if weights:
                for name, loss in self._backward_one(network, minibatch, weights, noise).items():
                    losses[name] += minibatch.weight * shares[name] * loss.detach()
        return dict(losses)

    def _backward_one(
        self, network: Perturbable, minibatch: Minibatch, weights: dict[str, float], noise: Noise
    ) -> dict[str, Tensor]:
        distribution = self.distribution
        batch = minibatch.batch
        losses = {}

        def descend(**terms: Tensor) -> None:
            losses.update(terms)
            if terms:
                torch.autograd.backward(
                    [minibatch.weight * weights[name] * loss for name, loss in terms.items()]
                )

        def fresh_vectors() -> Tensor:
            return base if self.config.shared_mask else network.embed(batch, noise)

        # Every pass starts from a leaf, so that the embedding's own backward pass runs only once.
        embedded = network.embed(batch, noise)
        base = embedded.detach().requires_grad_()
        unit = self._unit(base.detach(), batch)

        # The clean pass serves L_ML, L_EM and VAT's target, and its gradient is AT's direction.
        with torch.set_grad_enabled(bool(weights.keys() - {"vat", "at"})):
            clean = network.logits(base, batch, noise)
        targets = distribution.guess(clean) if minibatch.targets is None else minibatch.targets
        shares = self.label_shares if minibatch.targets is None else minibatch.targets.mean(0)
        on_clean: dict[str, Callable[[], Tensor]] = {
            "ml": lambda: ml_loss(distribution, clean, targets, minibatch.sample_weight),
            "teacher": lambda: ml_loss(distribution, clean, targets),
            "em": lambda: em_loss(distribution, clean),
            "balance": lambda: distribution.imbalance(clean, shares),
        }
        descend(**{name: loss() for name, loss in on_clean.items() if name in weights})
        clean = clean.detach()

        if "at" in weights:
            ascent = base.grad if weights.keys() & {"ml", "teacher"} else None
            if ascent is None:
                (ascent,) = torch.autograd.grad(
                    ml_loss(distribution, network.logits(base, batch, noise), targets), base
                )
            vectors = fresh_vectors() + rescale(ascent, self.config.epsilon * unit)
            perturbed = network.logits(vectors, batch, noise)
            descend(at=at_loss(distribution, perturbed, targets, minibatch.sample_weight))
        if "vat" in weights:
            vectors = fresh_vectors()
            ascent = virtual_ascent(
                network, distribution, vectors, batch, clean, self.config.xi * unit, noise
            )
            vectors = vectors + rescale(ascent, self.config.epsilon * unit)
            descend(vat=vat_loss(distribution, clean, network.logits(vectors, batch, noise)))
        if embedded.requires_grad and base.grad is not None:
            embedded.backward(base.grad)  # type: ignore[no-untyped-call]
        return losses

    def _unit(self, vectors: Tensor, batch: Batch) -> Tensor:
        """What epsilon and xi are multiples of, [n_texts]: 1, or the norm of one coordinate of the text."""
        if not self.config.relative:
            return vectors.new_ones(len(batch.lengths))
        return (vectors.square().mean(2, keepdim=True) * batch.mask).sum((0, 2)).sqrt()
