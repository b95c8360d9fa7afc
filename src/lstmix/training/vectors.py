"""The word vectors from which training starts."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from lstmix.config.schema import SizedConfig, VectorsConfig
from lstmix.core.arrays import Bools, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.corpus import Corpus
from lstmix.pretrained.vector_files import read_vectors
from lstmix.text.privacy import LEAST_TEXTS
from lstmix.text.sequences import PAD_ID, UNKNOWN_ID
from lstmix.text.word2vec import train_word2vec
from lstmix.training.encoder_table import narrowed

# Of the table's columns, beside an encoder's.
_WORD2VEC_SHARE = 2 / 3


def initial_table(
    corpus: Corpus, embeddings: Floats | None, config: SizedConfig, seconds: float, monitor: Monitor
) -> Floats:
    """[n_tokens, width], before `vectors.scale`. `embeddings` are an encoder's. word2vec has `seconds`."""
    if embeddings is None:
        return _own_table(corpus, config, seconds, monitor)
    texts = corpus.all_sequences
    table = narrowed(embeddings, texts, config.vectors.width - _n_own_columns(config.vectors))
    is_unknown = ~embeddings.any(1)
    random = np.random.default_rng(config.training.seed)
    table[is_unknown] = random.uniform(-1, 1, table[is_unknown].shape)
    if config.vectors.has_word2vec:
        own = _own_table(corpus, config, seconds, monitor)
        # A token that is rare in the corpus gets the word2vec vector that its embedding predicts.
        is_rare = np.bincount(texts.ids, minlength=len(own)) < (config.text.min_count or LEAST_TEXTS)
        if not is_rare.all():
            inputs = embeddings / embeddings.std()
            guesses = Ridge(alpha=100).fit(inputs[~is_rare], own[~is_rare]).predict(inputs)
            own[is_rare] = guesses.reshape(own.shape)[is_rare]
        table = np.hstack([own, table])
    table[PAD_ID] = 0
    return table


def table_parts(table: Floats, config: VectorsConfig) -> dict[str, Floats]:
    """The columns by where they came from, under the names by which the linear model weighs them."""
    if config.source == "random":
        return {}
    n_own = _n_own_columns(config)
    parts = {"vectors": table[:, :n_own], "embeddings": table[:, n_own:]}
    return {name: part for name, part in parts.items() if part.size}


def _n_own_columns(config: VectorsConfig) -> int:
    """Those that are not an encoder's. They come first."""
    if not config.has_encoder:
        return config.width
    return round(_WORD2VEC_SHARE * config.width) if config.has_word2vec else 0


def _from_file(path: Path, corpus: Corpus, monitor: Monitor) -> tuple[Floats, Bools]:
    monitor.progress(Stage.READING_VECTORS, None)
    vectors, found = read_vectors(path, corpus.tokenizer)
    counts = np.bincount(corpus.all_sequences.ids, minlength=len(found))
    counts[UNKNOWN_ID] = 0
    if not (n_found := counts[found].sum()):
        raise LstmixError(
            f"{path} has none of the data's words. "
            f"Check its language, or use {option('vectors', 'word2vec')}."
        )
    words = found[counts > 0].mean()
    tokens = n_found / counts.sum()
    message = f"{path.name} has vectors for {words:.1%} of the vocabulary ({tokens:.1%} of its occurrences)."
    if tokens < 0.5:
        monitor.warn(f"{message} {option('vectors', 'word2vec')} may do better.")
    else:
        monitor.note(message)
    return vectors, found


def vectors_identity(config: SizedConfig, corpus: Corpus) -> str:
    """The same for runs that can share word vectors, whichever of their texts have labels."""
    settings = {
        key: value
        for key, value in config.vectors.to_dict().items()
        if key not in ("frozen", "contextual", "scale", "epochs")
    }
    identity = ascii((settings, corpus.tokenizer.vocabulary, np.bincount(corpus.all_sequences.ids).tolist()))
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-seed-{config.training.seed}"


def _own_table(corpus: Corpus, settings: SizedConfig, seconds: float, monitor: Monitor) -> Floats:
    """A word with no vector is drawn from U(-0.25, 0.25), as in Sachan et al.'s program."""
    config = settings.vectors
    seed = settings.training.seed
    texts = corpus.all_sequences
    n_words = len(corpus.tokenizer.vocabulary)
    if config.file:
        vectors, found = _from_file(config.file, corpus, monitor)
    elif config.has_word2vec:
        vectors, found = train_word2vec(
            texts,
            n_words,
            width=_n_own_columns(config),
            windows=config.windows,
            epochs=config.epochs,
            seed=seed,
            seconds=seconds,
            report=partial(monitor.progress, Stage.WORD2VEC),
        )
    else:
        vectors = np.zeros((n_words, config.width), np.float32)
        found = np.zeros(n_words, bool)
    if config.standardize and found.any():
        # Counts are flattened, or the commonest few words would set the scale alone.
        weights = np.sqrt(np.bincount(texts.ids, minlength=n_words)[found] + 1)
        centred = vectors[found] - np.average(vectors[found], 0, weights)
        vectors[found] = centred / np.sqrt(np.average(centred**2, 0, weights) + 1e-12)
    vectors[~found] = np.random.default_rng(seed).uniform(-0.25, 0.25, vectors[~found].shape)
    vectors[PAD_ID] = 0
    return vectors
