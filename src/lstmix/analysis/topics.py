"""Places texts by the words that they use, so that they can be clustered with no model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from lstmix.core.arrays import Bools, Ints

_TOPIC_WIDTH = 64
_MAX_CHARACTERS = 5_000
# The mean cosine distance between the texts of a group, at most.
_GROUP_DISTANCE = 0.8
_LEAST_GROUP_TEXTS = 5
_N_WORDS = 5


class Group(NamedTuple):
    """`rows` are the most typical first. `words` are those that set the group apart."""

    rows: Ints
    words: list[str]


def topic_points(texts: Sequence[str]) -> np.ndarray:
    """[n_texts, width], at unit length."""
    return _points(_word_weights(texts)[0])


def unfamiliar_groups(texts: Sequence[str], is_unfamiliar: Bools) -> list[Group]:
    """Groups of unfamiliar texts that have words in common, the largest first."""
    rows = np.flatnonzero(is_unfamiliar)
    if len(rows) < _LEAST_GROUP_TEXTS:
        return []
    weights, words = _word_weights(texts)
    points = _points(weights)[rows]
    distances = (1 - points @ points.T).clip(0)
    clustering = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=_GROUP_DISTANCE
    )
    clusters = clustering.fit_predict(distances)
    usual = np.asarray(weights.mean(0)).ravel()
    groups = []
    for cluster in np.flatnonzero(np.bincount(clusters) >= _LEAST_GROUP_TEXTS):
        members = np.flatnonzero(clusters == cluster)
        typical = members[np.argsort(distances[np.ix_(members, members)].mean(1), kind="stable")]
        excess = np.asarray(weights[rows[members]].mean(0)).ravel() - usual
        telling = [word for word in words[np.argsort(-excess)[: 2 * _N_WORDS]] if word.isalnum()]
        groups.append(Group(rows[typical], telling[:_N_WORDS]))
    return sorted(groups, key=lambda group: -len(group.rows))


def _word_weights(texts: Sequence[str]) -> tuple[sparse.csr_matrix, np.ndarray]:
    vectorizer = TfidfVectorizer(token_pattern=r"\w+|\S", sublinear_tf=True)
    weights = vectorizer.fit_transform(text.strip()[:_MAX_CHARACTERS] for text in texts)
    return weights, vectorizer.get_feature_names_out()


def _points(weights: sparse.csr_matrix) -> np.ndarray:
    if min(weights.shape) <= _TOPIC_WIDTH:
        return np.asarray(weights.toarray())
    return np.asarray(normalize(TruncatedSVD(_TOPIC_WIDTH, random_state=0).fit_transform(weights)))
