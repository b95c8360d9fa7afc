"""Scales logits so that a score of 0.9 is right nine times in ten."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from lstmix.model.record import Calibration
from lstmix.text.sequences import Floats, Ints

# The network's share of the blend before any held-out row is seen, and how firmly that is held.
_USUAL_SHARE, _SHARE_SPREAD = 0.6, 0.15


def log_loss(logits: np.ndarray, targets: Ints) -> float:
    """The sum over rows, not the mean, so that more rows outweigh a prior."""
    return -float(log_softmax(logits, axis=1)[np.arange(len(targets)), targets].sum())


def fit_scale(logits: np.ndarray, targets: Ints, usual: float = 1.0) -> float:
    """One over the temperature. A log-normal prior keeps it finite on a few rows that are all right."""

    def cost(shift: float) -> float:
        return log_loss(usual * np.exp(shift) * logits, targets) + 2 * shift**2

    return float(usual * np.exp(minimize_scalar(cost, bounds=(-5, 5), method="bounded").x))


def calibrate(network: Floats, linear: Floats | None, targets: Ints) -> Calibration:
    """Blends the two paths' logits on held-out rows. `linear` is calibrated already."""
    own_scale = fit_scale(network, targets)
    if linear is None:
        return Calibration(network=own_scale)

    def blend(share: float) -> tuple[float, Calibration]:
        logits = share * own_scale * network + (1 - share) * linear
        scale = fit_scale(logits, targets)
        cost = log_loss(scale * logits, targets) + ((share - _USUAL_SHARE) / _SHARE_SPREAD) ** 2 / 2
        return cost, Calibration(network=scale * share * own_scale, linear=scale * (1 - share))

    return min((blend(twentieths / 20) for twentieths in range(1, 20)), key=lambda pair: pair[0])[1]
