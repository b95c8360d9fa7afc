"""Scales logits so that a score of 0.9 is right nine times in ten."""

from typing import NamedTuple

from lstmix.core.arrays import Bools, Floats
from lstmix.model.record import Calibration
from lstmix.tasks.base import Task
from lstmix.tasks.scaling import fit_scale
from lstmix.tasks.shares import drawn_by_weight

_SHARE_SPREAD = 0.15
# Two numbers are fitted, for which more rows would only cost time.
_MAX_LOGITS = 500_000


class BlendPrior(NamedTuple):
    """`share` is the network's, before any held-out row is seen.

    The linear model then counts for `discount` times what those rows would give it. A prior that `is_weak`
    yields to the linear model alone, if that does as well on them.
    """

    share: float = 0.6
    discount: float = 1.0
    is_weak: bool = False


def calibrate(
    task: Task,
    network: Floats,
    linear: Floats | None,
    targets: Bools,
    sample_weight: Floats,
    prior: BlendPrior,
) -> Calibration:
    """Blends the two paths' logits on held-out rows. `linear` is calibrated already."""
    sample = slice(None, None, targets.size // _MAX_LOGITS + 1)
    network = network[sample]
    linear = None if linear is None else linear[sample]
    targets = targets[sample]
    sample_weight = sample_weight[sample]
    own_scale = fit_scale(task, network, targets, sample_weight)
    if linear is None:
        return Calibration(network=own_scale)

    def blend(share: float) -> tuple[float, Calibration]:
        logits = share * own_scale * network + (1 - share) * linear
        scale = fit_scale(task, logits, targets, sample_weight)
        penalty = ((share - prior.share) / _SHARE_SPREAD) ** 2 / 2
        cost = task.log_loss(scale * logits, targets, sample_weight) + penalty
        return cost, Calibration(network=scale * share * own_scale, linear=scale * (1 - share))

    best = min((twentieths / 20 for twentieths in range(1, 20)), key=lambda share: blend(share)[0])
    blended = blend(best / (best + prior.discount * (1 - best)))[1]

    def fit(logits: Floats) -> tuple[float, float]:
        drawn = drawn_by_weight(sample_weight)
        scores = task.scores(task.chosen(task.probabilities(logits[drawn])), targets[drawn])
        return scores[task.metric], -task.log_loss(logits, targets, sample_weight)

    # The prior would keep even a network that has learned nothing, as when time ran out.
    alone = Calibration(network=0.0, linear=fit_scale(task, linear, targets, sample_weight))
    if (
        prior.is_weak
        and len(targets)
        and fit(alone.linear * linear) >= fit(blended.network * network + blended.linear * linear)
    ):
        return alone
    return blended
