"""Where the linear model is sure it answers alone, which spares the network's time."""

from collections.abc import Callable

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.model.record import Shortcut


def leads(logits: Floats) -> Floats:
    """[n_texts]: how far the top logit is above the next."""
    ordered = np.partition(logits, -2)
    return ordered[:, -1] - ordered[:, -2]


def with_shortcut(shortcut: Shortcut, linear: Floats, blend_of: Callable[[Ints], Floats]) -> Floats:
    """The small model's logits. `blend_of` is asked only for the rows that need the network."""
    logits = linear * np.float32(shortcut.scale)
    (rows,) = (leads(linear) < shortcut.lead).nonzero()
    if len(rows):
        logits[rows] += blend_shares(shortcut, linear[rows]) * (blend_of(rows) - logits[rows])
    return logits


def blend_shares(shortcut: Shortcut, linear: Floats) -> Floats:
    """[n_texts, 1]. The blend fades out over one logit, so that no rounding makes a score jump."""
    return np.asarray((shortcut.lead - leads(linear)).clip(0, 1))[:, None]
