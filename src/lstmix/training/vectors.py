"""The word vectors from which training starts."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge

from lstmix.config.loading import updated
from lstmix.config.schema import Config, VectorsConfig
from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.pretrained.vector_files import read_vectors
from lstmix.text.sequences import PAD_ID, UNKNOWN_ID
from lstmix.text.word2vec import train_word2vec
from lstmix.training.corpus import Corpus
from lstmix.training.encoder_table import narrowed
from lstmix.training.plan import Plan, make_plan
from lstmix.training.workspace import Workspace

# Of the table's columns, beside an encoder's.
_WORD2VEC_SHARE = 2 / 3


def plan_and_table(
    corpus: Corpus,
    config: Config,
    seconds: float,
    monitor: Monitor,
    store: Workspace | None,
    name: str,
    meanings: Floats | None = None,
) -> tuple[Plan, Floats]:
    """The two go together: a file's width sizes the plan, and the plan sizes word2vec.

    word2vec's table is kept in `store` under `name`, with its epochs, and is taken from there if it can be.
    `meanings` [n_tokens, any width] are an encoder's vectors.
    """
    from_file = None
    if path := config.vectors.file:
        from_file = _from_file(path, corpus, monitor)
        config = updated(config, {"vectors.source": path.name, "vectors.width": from_file[0].shape[1]})
    saved = store.load(name) if store else None
    if saved and len(saved.tensors["table"]) != len(corpus.tokenizer.vocabulary):
        raise LstmixError(
            "The saved word vectors are for another vocabulary. Has a file of vectors or an encoder changed? "
            f"Undo that, or start again with {option('overwrite', True)}."
        )
    if saved and saved.state:
        config = updated(config, {"vectors.epochs": saved.state})
    plan = make_plan(config, corpus)
    monitor.note(str(plan))
    scale = np.float32(config.vectors.scale or 1)
    if saved:
        return plan, scale * saved.tensors["table"].numpy()
    if meanings is None:
        table = _first_table(plan, corpus, from_file, seconds, monitor)
    else:
        table = _encoder_table(plan, corpus, meanings, seconds, monitor)
    if store and config.vectors.has_word2vec:
        store.save(name, {"table": torch.from_numpy(table)}, str(plan.word2vec_epochs))
    return plan, scale * table


def table_parts(table: Floats, config: VectorsConfig) -> dict[str, Floats]:
    """The columns by where they came from, under the names by which the linear model weighs them."""
    if config.source == "random":
        return {}
    n_own = _n_own_columns(config)
    parts = {"vectors": table[:, :n_own], "meanings": table[:, n_own:]}
    return {name: part for name, part in parts.items() if part.size}


def _n_own_columns(config: VectorsConfig) -> int:
    """Those that are not an encoder's. They come first."""
    if not config.has_encoder:
        return config.n_columns
    return round(_WORD2VEC_SHARE * config.n_columns) if config.has_word2vec else 0


def _encoder_table(plan: Plan, corpus: Corpus, meanings: Floats, seconds: float, monitor: Monitor) -> Floats:
    config = plan.config.vectors
    texts = corpus.all_sequences
    table = narrowed(meanings, texts, config.n_columns - _n_own_columns(config))
    is_unknown = ~meanings.any(1)
    random = np.random.default_rng(plan.config.training.seed)
    table[is_unknown] = random.uniform(-1, 1, table[is_unknown].shape)
    if config.has_word2vec:
        own = _first_table(plan, corpus, None, seconds, monitor)
        # A token that is rare in the corpus gets the word2vec vector that its meaning predicts.
        is_rare = np.bincount(texts.ids, minlength=len(own)) < plan.config.text.min_count
        if not is_rare.all():
            inputs = meanings / meanings.std()
            guesses = Ridge(alpha=100).fit(inputs[~is_rare], own[~is_rare]).predict(inputs)
            own[is_rare] = guesses.reshape(own.shape)[is_rare]
        table = np.hstack([own, table])
    table[PAD_ID] = 0
    return table


def _from_file(path: Path, corpus: Corpus, monitor: Monitor) -> tuple[Floats, np.ndarray]:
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


def vectors_name(config: Config, corpus: Corpus) -> str:
    """The same for runs that can share word vectors, whichever of their texts have labels."""
    settings = {
        key: value
        for key, value in config.vectors.to_dict().items()
        if key not in ("frozen", "contextual", "scale")
    }
    identity = ascii((settings, corpus.tokenizer.vocabulary, np.bincount(corpus.all_sequences.ids).tolist()))
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-seed-{config.training.seed}"


def _first_table(
    plan: Plan, corpus: Corpus, from_file: tuple[Floats, np.ndarray] | None, seconds: float, monitor: Monitor
) -> Floats:
    """[n_words, width]. A word with no vector is drawn from U(-0.25, 0.25), as in Sachan et al.'s program."""
    config = plan.config.vectors
    seed = plan.config.training.seed
    texts = corpus.all_sequences
    n_words = len(corpus.tokenizer.vocabulary)
    if from_file:
        vectors, found = from_file
    elif config.has_word2vec:
        vectors, found = train_word2vec(
            texts,
            n_words,
            width=_n_own_columns(config),
            windows=config.windows,
            epochs=plan.word2vec_epochs,
            seed=seed,
            seconds=seconds,
            report=partial(monitor.progress, Stage.WORD2VEC),
        )
    else:
        vectors = np.zeros((n_words, config.n_columns), np.float32)
        found = np.zeros(n_words, bool)
    if config.standardize and found.any():
        # Counts are flattened, or the commonest few words would set the scale alone.
        weights = np.sqrt(np.bincount(texts.ids, minlength=n_words)[found] + 1)
        centred = vectors[found] - np.average(vectors[found], 0, weights)
        vectors[found] = centred / np.sqrt(np.average(centred**2, 0, weights) + 1e-12)
    vectors[~found] = np.random.default_rng(seed).uniform(-0.25, 0.25, vectors[~found].shape)
    vectors[PAD_ID] = 0
    return vectors
