"""Picks the texts most worth labelling: of those that a model is least sure of, one from each cluster."""

import warnings
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from lstmix.analysis.topics import topic_points
from lstmix.core.arrays import Floats
from lstmix.core.warning_filters import filters_restored
from lstmix.data.checks import duplicate_key
from lstmix.model.classifier import Classifier

_CANDIDATES_PER_PICK = 10
_TEXTS_PER_CALL = 4_096

Key = TypeVar("Key")


class Suggestion(NamedTuple, Generic[Key]):
    """A small `margin` means that the model nearly chose otherwise."""

    key: Key
    text: str
    probabilities: Floats
    margin: float


def pick_texts(
    model: Classifier | None, pool: Iterable[tuple[Key, str]], count: int
) -> list[Suggestion[Key]]:
    """Up to `count` distinct texts, least sure first. Memory does not grow with the pool.

    With no model, the clusters are those of a random sample.
    """
    candidates = _least_sure(model, pool, _CANDIDATES_PER_PICK * count)
    if len(candidates) <= count:
        return candidates
    return [candidates[index] for index in _varied([each.text for each in candidates], count)]


def _least_sure(
    model: Classifier | None, pool: Iterable[tuple[Key, str]], count: int
) -> list[Suggestion[Key]]:
    kept: dict[str, Suggestion[Key]] = {}
    rows = iter(pool)
    while batch := list(islice(rows, _TEXTS_PER_CALL)):
        texts = [text for _, text in batch]
        if model:
            probabilities = model.probabilities(texts)
            margins = model.task.margins(probabilities).tolist()
        else:  # A hash draws the same sample whatever the order of the rows.
            probabilities = np.empty((len(texts), 0), np.float32)
            margins = [zlib.crc32(ascii(duplicate_key(text)).encode()) for text in texts]
        for (key, text), scores, margin in zip(batch, probabilities, margins, strict=True):
            kept.setdefault(duplicate_key(text), Suggestion(key, text, scores.copy(), margin))
        kept = dict(sorted(kept.items(), key=lambda item: item[1].margin)[:count])
    return list(kept.values())


def _varied(texts: Sequence[str], count: int) -> list[int]:
    """The text nearest to the centre of each of `count` clusters, in order."""
    with filters_restored():
        warnings.filterwarnings("ignore", "Number of distinct clusters", ConvergenceWarning)
        points = topic_points(texts)
        clusters = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(points)
    order = np.argsort(np.linalg.norm(points - clusters.cluster_centers_[clusters.labels_], axis=1))
    central = order[np.unique(clusters.labels_[order], return_index=True)[1]]
    # Texts with the same words leave some clusters empty.
    spare = np.delete(np.arange(len(texts)), central)[: count - len(central)]
    return sorted([*central.tolist(), *spare.tolist()])
