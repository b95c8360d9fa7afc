"""Picks the texts most worth labelling: of those that a model is least sure of, one from each cluster."""

import heapq
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from lstmix.analysis.topics import topic_points
from lstmix.core.arrays import Floats, Ints
from lstmix.core.warning_filters import filters_restored
from lstmix.data.merging import text_key
from lstmix.model.classifier import Classifier
from lstmix.text.cleaning import clean_text

_CANDIDATES_PER_PICK = 10
_TEXTS_PER_CALL = 4_096
_CHARACTERS_PER_CALL = 4_000_000
# The time that k-means takes grows with the square of this.
_MAX_CLUSTERS = 250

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
    return [candidates[index] for index in _varied([clean_text(each.text) for each in candidates], count)]


def _least_sure(
    model: Classifier | None, pool: Iterable[tuple[Key, str]], count: int
) -> list[Suggestion[Key]]:
    # A heap of the negated margins, so that the surest text, and of equals the latest, is the first to go.
    kept: list[tuple[float, int, bytes, Suggestion[Key]]] = []
    digests = set()
    for number, suggestion in enumerate(_scored(model, pool)):
        if len(kept) == count and suggestion.margin >= kept[0][-1].margin:
            continue
        digest = blake2b(_plain_bytes(suggestion.text)).digest()
        if digest in digests:
            continue
        digests.add(digest)
        heapq.heappush(kept, (-suggestion.margin, -number, digest, suggestion))
        if len(kept) > count:
            _, _, dropped, _ = heapq.heappop(kept)
            digests.remove(dropped)
    return [suggestion for *_, suggestion in sorted(kept, reverse=True)]


def _scored(model: Classifier | None, pool: Iterable[tuple[Key, str]]) -> Iterator[Suggestion[Key]]:
    for batch in _batches(pool):
        texts = [text for _, text in batch]
        if model:
            probabilities = model.probabilities(texts)
            margins = model.task.margins(probabilities).tolist()
        else:  # A hash draws the same sample whatever the order of the rows.
            probabilities = np.empty((len(texts), 0), np.float32)
            margins = [zlib.crc32(_plain_bytes(text)) for text in texts]
        for (key, text), scores, margin in zip(batch, probabilities, margins, strict=True):
            yield Suggestion(key, text, scores.copy(), margin)


def _plain_bytes(text: str) -> bytes:
    """The same for copies of a text."""
    return ascii(text_key(text)).encode()


def _batches(pool: Iterable[tuple[Key, str]]) -> Iterator[list[tuple[Key, str]]]:
    batch = []
    n_characters = 0
    for key, text in pool:
        batch.append((key, text))
        n_characters += len(text)
        if len(batch) == _TEXTS_PER_CALL or n_characters >= _CHARACTERS_PER_CALL:
            yield batch
            batch = []
            n_characters = 0
    if batch:
        yield batch


def _varied(texts: Sequence[str], count: int) -> list[int]:
    """The text nearest to the centre of each of `count` clusters, in order."""
    # OpenMP's threads do not survive a fork, and a child that asks for them waits for ever.
    with filters_restored(), threadpool_limits(1, "openmp"):
        warnings.filterwarnings("ignore", "Number of distinct clusters", ConvergenceWarning)
        return sorted(_central(topic_points(texts), count).tolist())


def _central(points: np.ndarray, count: int) -> Ints:
    if count > _MAX_CLUSTERS:  # Halve the points along their widest axis, and cluster each half.
        order = np.argsort(points[:, points.var(0).argmax()], kind="stable")
        n_first = count // 2
        first, second = np.split(order, [len(points) * n_first // count])
        return np.concatenate(
            [first[_central(points[first], n_first)], second[_central(points[second], count - n_first)]]
        )
    clusters = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(points)
    order = np.argsort(np.linalg.norm(points - clusters.cluster_centers_[clusters.labels_], axis=1))
    central = order[np.unique(clusters.labels_[order], return_index=True)[1]]
    # Texts with the same words leave some clusters empty.
    spare = np.delete(np.arange(len(points)), central)[: count - len(central)]
    return np.concatenate([central, spare])
