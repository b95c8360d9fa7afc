"""Ranks labelled rows by how firmly a linear model that did not see them disagrees with their labels."""

from dataclasses import dataclass, replace

import numpy as np

from lstmix.config.schema import Config, TextConfig, TrainingConfig
from lstmix.core.arrays import Floats, Ints
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.building import build_corpus
from lstmix.data import Dataset, check_dataset
from lstmix.data.checks import duplicate_key
from lstmix.linear.fitting import LinearSearch
from lstmix.linear.svm import N_FOLDS
from lstmix.tasks.base import Task
from lstmix.text.cleaning import cleaned_dataset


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
    # Nothing is saved, so rare words need not be kept out.
    config = Config(
        text=TextConfig(min_count=2, clean=data.task != "relation"),
        training=TrainingConfig(dev_share=0, seed=seed),
    )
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
    corpus = build_corpus(distinct, None, config, monitor)
    monitor.warn_all(check_dataset(distinct))
    monitor.progress(Stage.CROSS_VALIDATING, None)
    targets = corpus.train.targets
    search = LinearSearch(
        corpus.task, corpus.tokenizer, corpus.train, corpus.all_sequences, vectors={}, seed=seed
    )
    learner = search.learner(search.best())
    rows, margins = learner.svm.margins(
        learner.features(corpus.train.sequences),
        targets,
        corpus.train.sample_weight,
        min(N_FOLDS, len(targets)),
    )
    logits = learner.link.scale * margins[np.argsort(rows)] + learner.link.offset
    task = replace(corpus.task, at_least_one=bool(targets.any(1).all()))
    probabilities = task.probabilities(logits)
    return Doubts(task, probabilities[copies], task.doubts(probabilities, targets)[copies])
