"""Finds which of IMDB's reviews are of one film.

IMDB's test reviews are of other films than its training reviews, so a random dev set flatters a model that
learns the films' names. The data names no films: reviews that share rare words are taken to be of one.
"""

import networkx
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

from lstmix.core.arrays import Bools

# A film has 30 reviews at most, and its names turn up in a few other films'.
_MAX_RARE_TEXTS = 120
_N_NEIGHBORS = 4
_MIN_SIMILARITY = 0.12


def similarities(texts: list[str]) -> csr_matrix:
    """[n_texts, n_texts]: cosines over the rare words alone, with 0 on the diagonal."""
    words = TfidfVectorizer(min_df=2, max_df=_MAX_RARE_TEXTS, sublinear_tf=True, dtype=np.float32)
    features = words.fit_transform(texts)
    cosines = (features @ features.T).tocsr()
    cosines.setdiag(0)
    return cosines


def films(texts: list[str]) -> list[list[int]]:
    """Each film's rows, the largest first."""
    cosines = similarities(texts)
    graph = networkx.empty_graph(len(texts))
    for row, others in enumerate(cosines):
        for place in np.argsort(-others.data)[:_N_NEIGHBORS]:
            if others.data[place] > _MIN_SIMILARITY:
                graph.add_edge(row, int(others.indices[place]), weight=float(others.data[place]))
    groups = networkx.community.louvain_communities(graph, resolution=30, seed=0)
    return sorted(map(list, groups), key=len, reverse=True)


def dev_half(texts: list[str], targets: Bools) -> Bools:
    """Each film goes to the half that has fewer rows of its labels."""
    counts = np.zeros((2, 2))
    is_dev = np.zeros(len(texts), bool)
    for rows in films(texts):
        own = np.bincount(targets[rows], minlength=2)
        half = int(counts[0] @ own > counts[1] @ own)
        counts[half] += own
        is_dev[rows] = half
    return is_dev
