"""Scales logits so that a score of 0.9 is right nine times in ten."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from lstmix.core.arrays import Bools, Floats
from lstmix.model.record import Calibration
from lstmix.tasks.base import Task

_SHARE_SPREAD = 0.15
# Two numbers are fitted, for which more rows would only cost time.
_MAX_LOGITS = 500_000


class BlendPrior(NamedTuple):
    """`share` is the network's, before any held-out row is seen.

    The linear model then counts for `discount` times what those rows would give it.
    """

    share: float = 0.6
    discount: float = 1.0


def fit_scale(task: Task, logits: np.ndarray, targets: Bools) -> float:
    """One over the temperature. A log-normal prior keeps it finite on a few rows that are all right."""

    def cost(shift: float) -> float:
        return task.log_loss(np.exp(shift) * logits, targets) + 2 * shift**2

    best = minimize_scalar(cost, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def calibrate(
    task: Task, network: Floats, linear: Floats | None, targets: Bools, prior: BlendPrior
) -> Calibration:
    """Blends the two paths' logits on held-out rows. `linear` is calibrated already."""
    sample = slice(None, None, targets.size // _MAX_LOGITS + 1)
    network = network[sample]
    linear = None if linear is None else linear[sample]
    targets = targets[sample]
    own_scale = fit_scale(task, network, targets)
    if linear is None:
        return Calibration(network=own_scale)

    def blend(share: float) -> tuple[float, Calibration]:
        logits = share * own_scale * network + (1 - share) * linear
        scale = fit_scale(task, logits, targets)
        cost = task.log_loss(scale * logits, targets) + ((share - prior.share) / _SHARE_SPREAD) ** 2 / 2
        return cost, Calibration(network=scale * share * own_scale, linear=scale * (1 - share))

    best = min((twentieths / 20 for twentieths in range(1, 20)), key=lambda share: blend(share)[0])
    return blend(best if prior.discount == 1 else best / (best + prior.discount * (1 - best)))[1]
