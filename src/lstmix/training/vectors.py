"""The word vectors from which training starts."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.pretrained.vector_files import read_vectors
from lstmix.text.sequences import PAD_ID, UNKNOWN_ID, Floats
from lstmix.text.word2vec import train_word2vec
from lstmix.training.corpus import Corpus
from lstmix.training.plan import Plan


def vectors_from_file(path: Path, corpus: Corpus, monitor: Monitor) -> tuple[Floats, np.ndarray]:
    monitor.progress("Reading word vectors", None)
    vectors, found = read_vectors(path, corpus.tokenizer)
    counts = np.bincount(corpus.all_texts.ids, minlength=len(found))
    counts[UNKNOWN_ID] = 0
    if not (n_found := counts[found].sum()):
        raise LstmixError(
            f"{path} has none of the data's words. Check its language, or use --vectors word2vec."
        )
    words, tokens = found[counts > 0].mean(), n_found / counts.sum()
    message = f"{path.name} has vectors for {words:.1%} of the vocabulary ({tokens:.1%} of its occurrences)."
    if tokens < 0.5:
        monitor.warn(f"{message} --vectors word2vec may do better.")
    else:
        monitor.note(message)
    return vectors, found


def vectors_name(config: Config, corpus: Corpus) -> str:
    """The same for runs that can share word vectors, whichever of their texts have labels."""
    settings = config.vectors.model_dump(exclude={"frozen", "contextual"})
    identity = ascii((settings, corpus.tokenizer.words, np.bincount(corpus.all_texts.ids).tolist()))
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-seed-{config.training.seed}"


def first_vectors(
    plan: Plan, corpus: Corpus, from_file: tuple[Floats, np.ndarray] | None, seconds: float, monitor: Monitor
) -> Floats:
    """[n_words, width]. A word with no vector is drawn from U(-0.25, 0.25), as in Sachan et al.'s program."""
    config, seed = plan.config.vectors, plan.config.training.seed
    texts, n_words = corpus.all_texts, len(corpus.tokenizer.words)
    if from_file:
        vectors, found = from_file
    elif config.source == "word2vec":
        vectors, found = train_word2vec(
            texts,
            n_words,
            width=config.width,
            windows=config.windows,
            epochs=plan.word2vec_epochs,
            seed=seed,
            seconds=seconds,
            report=partial(monitor.progress, "Word vectors"),
        )
    else:
        vectors, found = np.zeros((n_words, config.width), np.float32), np.zeros(n_words, bool)
    if config.standardize and found.any():
        # Counts are flattened, or the commonest few words would set the scale alone.
        weights = np.sqrt(np.bincount(texts.ids, minlength=n_words)[found] + 1)
        centred = vectors[found] - np.average(vectors[found], 0, weights)
        vectors[found] = centred / np.sqrt(np.average(centred**2, 0, weights) + 1e-12)
    vectors[~found] = np.random.default_rng(seed).uniform(-0.25, 0.25, vectors[~found].shape)
    vectors[PAD_ID] = 0
    return vectors
