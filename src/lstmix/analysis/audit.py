"""Ranks labelled rows by how firmly a linear model that did not see them disagrees with their labels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lstmix.config.schema import Config, LabelsConfig, TrainingConfig
from lstmix.core.progress import Monitor
from lstmix.data import Dataset
from lstmix.linear.fitting import choose_teacher
from lstmix.linear.svm import n_folds
from lstmix.tasks.base import Bools, Task
from lstmix.text.sequences import Floats, Ints
from lstmix.training.corpus import build_corpus, gist

# A set this small has every one of its folds scored.
_FEW_ROWS = 100


@dataclass(frozen=True)
class Audit:
    """In the data's order: out-of-fold `probabilities` [n_rows, n_labels], and `doubts` [n_rows].

    A doubt runs from 0 to 1, and is above one half where the model would label the row otherwise.
    """

    task: Task
    probabilities: Floats
    doubts: Floats

    @property
    def ranking(self) -> Ints:
        return np.argsort(-self.doubts, kind="stable")


def audit(data: Dataset, seed: int = 0, monitor: Monitor | None = None) -> Audit:
    monitor = monitor or Monitor()
    config = Config(training=TrainingConfig(dev_share=0, seed=seed), labels=LabelsConfig(at_least_one=False))
    # Copies of a row in other folds would vouch for its label, so one stands for all.
    firsts: dict[object, int] = {}
    keys = zip(map(gist, data.texts), data.labels, strict=True)
    kept, copies = np.unique(
        [firsts.setdefault(key, row) for row, key in enumerate(keys)], return_inverse=True
    )
    texts, labels = [data.texts[row] for row in kept], [data.labels[row] for row in kept]
    distinct = replace(
        data, texts=texts, labels=labels, places=data.places and [data.places[i] for i in kept]
    )
    corpus = build_corpus(distinct, None, config, monitor)
    monitor.progress("Cross-validating", None)
    teacher, targets = choose_teacher(corpus, None, seed, math.inf), corpus.train.targets
    rows, margins = teacher.svm.margins(
        teacher.features(corpus.train.texts), targets, n_folds(min(len(targets), _FEW_ROWS))
    )
    logits = teacher.link.scale * margins[np.argsort(rows)] + teacher.link.offset
    task = replace(corpus.task, at_least_one=bool(targets.any(1).all()))
    probabilities = task.probabilities(logits)
    return Audit(task, probabilities[copies], _doubts(task, probabilities, targets)[copies])


def _doubts(task: Task, probabilities: Floats, targets: Bools) -> Floats:
    """The likeliest other label's odds against the given one, or the chance of the least likely 0 or 1."""
    if task.is_exclusive:
        rival = np.where(targets, 0, probabilities).max(1)
        return np.asarray(rival / (rival + probabilities[targets]))
    wrong = abs(probabilities - targets)
    # Where every row has a label, the likeliest one is in no doubt for being unlikely.
    return np.asarray(np.where(task.chosen(probabilities) & targets, wrong.clip(max=0.5), wrong).max(1))
