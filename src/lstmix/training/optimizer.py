"""Adam or SGD, with gradient clipping and a moving average of the weights, all sparse where that is exact.

With beta1 = 0, Adam leaves a row with no gradient where it is and only decays its second moment, while the
row's average closes in on it by a known factor. So a step touches only the batch's rows of the embedding
table, and first applies the decays that each has missed.
"""

import math
from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn

from lstmix.config.schema import OptimizerConfig
from lstmix.nn.parallel import run_all

_EPSILON = 1e-8


class Optimizer:
    """`state` holds every tensor that a checkpoint needs, keyed "kind/parameter"."""

    def __init__(self, network: nn.Module, config: OptimizerConfig) -> None:
        self.config = config
        self.n_steps = 0
        self._all = dict(network.named_parameters())
        self._trained = {name: weight for name, weight in self._all.items() if weight.requires_grad}
        self.state: dict[str, Tensor] = {}
        for name, weight in self._trained.items():
            self.state[f"updated_at/{name}"] = weight.new_zeros(len(weight), dtype=torch.int64)
            if config.kind == "adam":
                self.state[f"second/{name}"] = torch.zeros_like(weight)
            if config.beta1:
                self.state[f"first/{name}"] = torch.zeros_like(weight)
            if config.average_decay:
                self.state[f"average/{name}"] = weight.detach().clone()

    @torch.no_grad()
    def step(self, learning_rate: float) -> float:
        """Applies and clears the gradients, and returns their norm. If that is not finite, nothing moves."""
        gradients = {name: self._take_gradient(weight) for name, weight in self._trained.items()}
        norm = float(torch.stack([values.norm() for _, values in gradients.values()]).norm())
        if not math.isfinite(norm):
            return norm
        self.n_steps += 1
        scale = min(1.0, self.config.clip_norm / (norm + 1e-6)) if self.config.clip_norm else 1.0
        jobs = [partial(self._update, name, *both, scale, learning_rate) for name, both in gradients.items()]
        if all(values.is_cpu for _, values in gradients.values()):
            run_all(jobs)
        else:
            for job in jobs:
                job()
        return norm

    @torch.no_grad()
    def averaged(self) -> Mapping[str, Tensor]:
        """A copy of the weights' moving average, or of the weights if averaging is off."""
        weights = {name: weight.detach().clone() for name, weight in self._all.items()}
        for name in self._trained if self.config.average_decay else ():
            left = self._left_of_average(self.state[f"updated_at/{name}"], self.n_steps)
            weights[name].lerp_(self.state[f"average/{name}"], _per_row(left, weights[name]))
        return weights

    def _take_gradient(self, weight: Tensor) -> tuple[Tensor | None, Tensor]:
        """The rows that have a gradient, or None for all of them, and that gradient."""
        gradient = weight.grad
        weight.grad = None
        if gradient is None:
            return None, torch.zeros_like(weight)
        if not gradient.is_sparse or self.config.beta1:
            return None, gradient.to_dense()
        rows, places = torch.unique(gradient._indices()[0], return_inverse=True)
        summed = weight.new_zeros(len(rows), weight.shape[1]).index_add_(0, places, gradient._values())
        return rows, summed

    @torch.no_grad()
    def _update(self, name: str, rows: Tensor | None, gradient: Tensor, scale: float, rate: float) -> None:
        step = self.n_steps
        whole = {
            kind: self.state.get(f"{kind}/{name}") for kind in ("first", "second", "average", "updated_at")
        }
        whole["weight"] = self._trained[name]
        part = {
            kind: tensor if rows is None else tensor.index_select(0, rows)
            for kind, tensor in whole.items()
            if tensor is not None
        }
        weight, since = part["weight"], part["updated_at"]
        if "average" in part and rows is not None:
            part["average"].lerp_(weight, _per_row(1 - self._left_of_average(since, step - 1), weight))
        if self.config.kind == "adam":
            self._adam(part, gradient, scale, rate)
        else:
            weight.add_(gradient, alpha=-rate * scale)
        if "average" in part and self.config.average_decay:
            part["average"].lerp_(weight, 1 - min(self.config.average_decay, (1 + step) / (10 + step)))
        since.fill_(step)

        if rows is not None:
            for kind, tensor in whole.items():
                if tensor is not None:
                    tensor.index_copy_(0, rows, part[kind])

    def _adam(self, part: Mapping[str, Tensor], gradient: Tensor, scale: float, rate: float) -> None:
        beta1 = self.config.beta1
        beta2 = self.config.beta2
        step = self.n_steps
        second = part["second"]
        second.mul_(_per_row(beta2 ** (step - part["updated_at"]), second))
        second.addcmul_(gradient, gradient, value=(1 - beta2) * scale**2)
        if beta1:
            gradient = part["first"].mul_(beta1).add_(gradient, alpha=(1 - beta1) * scale)
            scale = 1.0
        correction = math.sqrt(1 - beta2**step)
        size = rate * scale * correction / (1 - beta1**step)
        part["weight"].addcdiv_(gradient, second.sqrt().add_(_EPSILON * correction), value=-size)

    def _left_of_average(self, since: Tensor, until: int) -> Tensor:
        """The product of the decays min(d, (1 + t) / (10 + t)) over since < t <= until."""
        decay = self.config.average_decay or 0.0
        last_warm = max(0, math.floor((10 * decay - 1) / (1 - decay)))

        def log_product(steps: Tensor) -> Tensor:
            warm = steps.clamp_max(last_warm)
            return (warm + 2).lgamma() - (warm + 11).lgamma() + (steps - warm) * math.log(decay)

        end = torch.tensor(until, dtype=torch.float64)
        return (log_product(end) - log_product(since.cpu().double())).exp().float().to(since.device)


def _per_row(factors: Tensor, like: Tensor) -> Tensor:
    return factors.view(-1, *[1] * (like.dim() - 1))
