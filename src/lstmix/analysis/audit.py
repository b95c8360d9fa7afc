"""Ranks labelled rows by how firmly a linear model that did not see them disagrees with their labels."""

from dataclasses import dataclass, replace

import numpy as np

from lstmix.config.schema import Config, TextConfig, TrainingConfig
from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.building import build_corpus
from lstmix.corpus.corpus import Corpus
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, check_dataset
from lstmix.data.checks import duplicate_key
from lstmix.data.merging import text_key
from lstmix.linear.fitting import LinearLearner, LinearSearch
from lstmix.linear.svm import N_FOLDS
from lstmix.tasks.base import Task
from lstmix.teachers.guessed import GuessedTeacher
from lstmix.teachers.pool import as_sure_as
from lstmix.text.cleaning import cleaned_dataset
from lstmix.text.texts import Labeled


@dataclass(frozen=True)
class Doubts:
    """In the data's order: out-of-fold `probabilities` [n_rows, n_labels], and `doubts` [n_rows].

    A doubt runs from 0 to 1, and is above one half where the model would label the row otherwise.
    """

    task: Task
    probabilities: Floats
    doubts: Floats

    @property
    def ranking(self) -> Ints:
        return np.argsort(-self.doubts, kind="stable")


def find_doubts(data: Dataset, seed: int, monitor: Monitor) -> Doubts:
    data = cleaned_dataset(data)
    # Copies of a row in other folds would vouch for its label, so one stands for all.
    firsts: dict[object, int] = {}
    keys = zip(map(duplicate_key, data.texts), data.labels, strict=True)
    kept, copies = np.unique(
        [firsts.setdefault(key, row) for row, key in enumerate(keys)], return_inverse=True
    )
    texts = [data.texts[row] for row in kept]
    labels = [data.labels[row] for row in kept]
    distinct = replace(
        data, texts=texts, labels=labels, places=data.places and [data.places[i] for i in kept]
    )
    corpus = build_corpus(distinct, None, _config(data, seed), monitor)
    monitor.warn_all(check_dataset(distinct))
    monitor.progress(Stage.CROSS_VALIDATING, None)
    logits = _out_of_fold(_learner(corpus, seed), corpus.train)
    return _doubts(corpus, logits[copies], corpus.train.targets[copies])


def find_guess_doubts(inputs: TrainingData, guesses: Dataset, seed: int, monitor: Monitor) -> Doubts:
    """For `guesses`, which are those of `inputs` for texts that have no trusted label."""
    guesses = cleaned_dataset(guesses)
    distinct = {text_key(text): text for text in guesses.texts}
    config = _config(inputs.data, seed)
    corpus = build_corpus(
        replace(inputs.cleaned.data, unlabeled=list(distinct.values())), None, config, monitor
    )
    monitor.progress(Stage.CROSS_VALIDATING, None)
    learner = _learner(corpus, seed)

    def given_the_guesses(logits: Floats) -> Floats:
        if corrected := GuessedTeacher(inputs, config).correct(corpus, learner, logits.__getitem__, {}):
            logits[corrected.rows] = corrected.logits
        return logits

    logits = given_the_guesses(learner.fit(corpus.train).logits(corpus.unlabeled.sequences))
    # A model that has learned from the other guesses too is a better judge of each.
    taught = as_sure_as(corpus.task, corpus.unlabeled, logits) + corpus.train
    logits = given_the_guesses(_out_of_fold(learner, taught)[: len(distinct)])
    rows = {key: row for row, key in enumerate(distinct)}
    copies = [rows[text_key(text)] for text in guesses.texts]
    return _doubts(corpus, logits[copies], corpus.task.targets(guesses.labels))


def _config(data: Dataset, seed: int) -> Config:
    # Nothing is saved, so rare words need not be kept out.
    text = TextConfig(min_count=2, clean=data.task != "relation")
    return Config(text=text, training=TrainingConfig(dev_share=0, seed=seed))


def _learner(corpus: Corpus, seed: int) -> LinearLearner:
    search = LinearSearch(
        corpus.task, corpus.tokenizer, corpus.train, corpus.all_sequences, vectors={}, seed=seed
    )
    return search.learner(search.best())


def _out_of_fold(learner: LinearLearner, rows: Labeled) -> Floats:
    features = learner.features(rows.sequences)
    scored, margins = learner.svm.margins(features, rows.targets, rows.sample_weight, min(N_FOLDS, len(rows)))
    return learner.link.scale * margins[np.argsort(scored)] + learner.link.offset


def _doubts(corpus: Corpus, logits: Floats, targets: Bools) -> Doubts:
    task = replace(corpus.task, at_least_one=bool(corpus.train.targets.any(1).all()))
    probabilities = task.probabilities(logits)
    return Doubts(task, probabilities, task.doubts(probabilities, targets))
