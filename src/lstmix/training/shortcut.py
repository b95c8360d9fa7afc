"""Decides how sure the linear model must be to answer alone. See `model/shortcut.py`."""

from dataclasses import replace

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.model.record import Shortcut
from lstmix.model.shortcut import leads, with_shortcut
from lstmix.tasks.scaling import fit_scale
from lstmix.training.assessment import Assessment
from lstmix.training.fitting import HeldOut

# The share of the answers that may change. Some of those change for the better.
_MAX_CHANGED = 0.002
# The shares of the texts for which the network might still run, the least first.
_SHARES_TO_TRY = np.linspace(0, 0.9, 19)


def add_shortcut(small: Assessment, held_out: HeldOut, damping: Floats) -> Assessment:
    """With the shortcut that spares the most, if the held-out rows show that any is safe."""
    linear = held_out.linear
    # One more row is taken to change, so a few hundred rows prove nothing.
    n_allowed = _MAX_CHANGED * len(held_out.targets) - 1
    if linear is None or n_allowed < 0 or not small.task.is_exclusive:
        return small
    scale = fit_scale(small.task, damping * linear, held_out.targets, held_out.sample_weight)
    blend = held_out.blended(small.calibration)
    # So that the changes cannot all fall on a rare class, they are also counted as if classes were equal.
    counts = held_out.targets.sum(0)
    rarity = counts[counts > 0].mean() / counts[held_out.targets.argmax(1)]
    for lead in np.quantile(leads(linear), _SHARES_TO_TRY).tolist():
        shortcut = Shortcut(lead=lead, scale=scale)
        logits = with_shortcut(shortcut, linear, blend.__getitem__)
        is_changed = logits.argmax(1) != blend.argmax(1)
        if max(is_changed.sum(), rarity[is_changed].sum()) <= n_allowed:
            return Assessment(small.task, replace(small.calibration, shortcut=shortcut), damping * logits)
    return small
