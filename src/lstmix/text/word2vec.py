"""Skip-gram vectors from the user's own text.

Threads that share a model race one another, so that it is never the same twice. Instead each window
gets a model of its own, on its own thread, and their vectors are laid side by side. A narrow window learns
how a word is used and a wide one what it is about.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.text.sequences import UNKNOWN_ID, Sequences
from lstmix.text.skip_gram import SkipGram

_CHUNK_TOKENS = 50_000
_FIRST_RATE = 0.04
_LAST_RATE = 0.001


def train_word2vec(
    corpus: Sequences,
    n_words: int,
    *,
    width: int,
    windows: Sequence[int],
    epochs: float,
    seed: int,
    seconds: float = np.inf,
    report: Callable[[float], None] = lambda _: None,
) -> tuple[Floats, np.ndarray]:
    """[n_words, width], and a mask of the words that were trained. The rate anneals within `seconds`."""
    counts = np.bincount(corpus.ids, minlength=n_words)
    counts[UNKNOWN_ID] = 0
    words = np.flatnonzero(counts)
    vectors = np.zeros((n_words, width), np.float32)
    if len(words) < 2:
        return vectors, np.zeros(n_words, bool)
    columns = [part for part in np.array_split(np.arange(width), len(windows)) if len(part)]
    done = [0.0] * len(columns)
    started = time.monotonic()
    abandoned = threading.Event()

    def train(index: int) -> None:
        random = np.random.default_rng([seed, index])
        model = SkipGram(counts, len(columns[index]), windows[index], random)
        n_seen = 0
        for chunk in _chunks(corpus, random):
            model.learn(chunk, _FIRST_RATE + (_LAST_RATE - _FIRST_RATE) * done[index])
            n_seen += len(chunk.ids)
            done[index] = max(n_seen / (epochs * len(corpus.ids)), (time.monotonic() - started) / seconds)
            if done[index] >= 1 or abandoned.is_set():
                break
        vectors[np.ix_(words, columns[index])] = model.vectors[words]

    with ThreadPoolExecutor(len(columns)) as pool:
        jobs = [pool.submit(train, index) for index in range(len(columns))]
        try:
            while wait(jobs, timeout=0.5).not_done:
                report(min(done))
        finally:
            abandoned.set()
    for job in jobs:
        job.result()
    return vectors, counts > 0


def _chunks(corpus: Sequences, random: np.random.Generator) -> Iterator[Sequences]:
    n_chunks = min(-(-len(corpus.ids) // _CHUNK_TOKENS), len(corpus))
    while True:
        for rows in np.array_split(random.permutation(len(corpus)), n_chunks):
            yield corpus.take(rows)
