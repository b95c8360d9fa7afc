"""Halves IMDB's training reviews by film, and measures what a film's other reviews tell of a label.

    python -m benchmarks.imdb_films DATA/imdb/train.jsonl.gz OUT

IMDB's test reviews are of other films than its training reviews, so a random dev set flatters a model that
learns the films' names. `OUT` gets `train.jsonl` and `dev.jsonl`, which are apart in the same way.
The data names no films: reviews that share rare words are taken to be of one.
"""

import argparse
import json
from pathlib import Path

import networkx
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from lstmix.api.inputs import read_labeled
from lstmix.core.arrays import Bools
from lstmix.core.progress import Monitor
from lstmix.data import ReadOptions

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


def linear_scores(train: list[str], targets: Bools, dev: list[str]) -> np.ndarray:
    """Log odds from logistic regression on words and pairs, with Wang and Manning's naive Bayes weights."""
    ngrams = CountVectorizer(ngram_range=(1, 2), min_df=2, binary=True, dtype=np.float32)
    features = ngrams.fit_transform(train)
    inside = 1 + features[targets].sum(0)
    outside = 1 + features[~targets].sum(0)
    weights = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
    model = LogisticRegression(C=0.3, solver="liblinear", dual=True, random_state=0)
    model.fit(features.multiply(weights), targets)
    return model.decision_function(ngrams.transform(dev).multiply(weights))


def films_votes(texts: list[str], scores: np.ndarray) -> np.ndarray:
    """For each text, the mean verdict on the texts like it, from -1 to 1."""
    weights = similarities(texts).power(3)
    return weights @ np.tanh(scores / 2) / (weights @ np.ones(len(texts)) + 1e-9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    data = read_labeled(options.reviews, ReadOptions(), "Reviews", Monitor())
    texts = np.array(data.texts, object)
    targets = np.array(data.labels) == data.labels[0]
    is_dev = dev_half(data.texts, targets)

    options.out.mkdir(parents=True, exist_ok=True)
    for name, half in (("train", ~is_dev), ("dev", is_dev)):
        rows = [{"text": data.texts[row], "label": data.labels[row]} for row in np.flatnonzero(half)]
        (options.out / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    dev = list(texts[is_dev])
    scores = linear_scores(list(texts[~is_dev]), targets[~is_dev], dev)
    votes = films_votes(dev, scores)
    print("| Weight of the film's other reviews | Dev error, % |\n|---|---|")
    for weight in range(5):
        is_wrong = (scores + weight * votes > 0) != targets[is_dev]
        print(f"| {weight} | {100 * is_wrong.mean():.2f} |")


if __name__ == "__main__":
    main()
