"""Which labelled rows a run holds out, to choose, calibrate and score its model on."""

import math

import numpy as np

from lstmix.config.schema import TrainingConfig
from lstmix.core.arrays import Bools
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed
from lstmix.core.progress import Monitor
from lstmix.data import Dataset, labels_in, match_labels
from lstmix.data.checks import duplicate_key
from lstmix.tasks.base import Task
from lstmix.tasks.shares import strata
from lstmix.tasks.splits import folds, hold_out
from lstmix.text.texts import Labeled

# More rows than this tell models apart little better, and are worth more as training data.
_MAX_DEV_ROWS = 1_500
# A refit holds out further folds until the blend, the calibration and the verdict rest on this many rows.
_ENOUGH_ROWS = 200
_N_REFIT_FOLDS = 4


def dev_share(n_rows: int, config: TrainingConfig) -> float:
    return min(config.dev_share, _MAX_DEV_ROWS / n_rows)


def split_dev(texts: list[str], targets: Bools, config: TrainingConfig) -> Bools:
    """A mask of the rows to hold out. Copies of a text stay together."""
    return hold_out(targets, dev_share(len(texts), config), config.seed, list(map(duplicate_key, texts)))


def refit_folds(train: Labeled, dev: Labeled, seed: int) -> list[Bools]:
    """Masks over the rows of `train + dev`, each of a part of `train`. Copies of a text stay together."""
    kinds = strata(np.concatenate([train.targets, dev.targets]))
    masks = []
    n_rows = len(dev)
    for fold in folds(train.targets, _N_REFIT_FOLDS, seed, list(map(duplicate_key, train.raw))):
        is_held_out = np.isin(np.arange(len(kinds)), fold.held_out)
        # A model cannot be blamed for a label that it has never seen.
        is_held_out &= np.isin(kinds, kinds[~is_held_out])
        if n_rows < _ENOUGH_ROWS and 0 < is_held_out.sum() < len(train):
            masks.append(is_held_out)
            n_rows += int(is_held_out.sum())
    return masks


def expected_refit_folds(n_train_rows: int, n_dev_rows: int) -> int:
    n_lacking = max(_ENOUGH_ROWS - n_dev_rows, 0)
    return min(math.ceil(n_lacking * _N_REFIT_FOLDS / n_train_rows), _N_REFIT_FOLDS)


def usable_dev(dev: Dataset, task: Task, monitor: Monitor) -> Dataset:
    """The rows that a model of `task` could get right."""
    given = match_labels(dev.labels, task.labels)
    known = set(task.labels)
    if known.isdisjoint(labels_in(given)):
        raise LstmixError(
            f"No dev row has one of the training labels ({listed(task.labels)}). Check its label column."
        )
    sets = task.label_sets(given)
    rows = [row for row, labels in enumerate(sets) if not labels or not known.isdisjoint(labels)]
    if unknown := list(dict.fromkeys(label for label in labels_in(given) if label not in known)):
        n_lost = len(given) - len(rows)
        lost = f", and {counted(n_lost, 'dev row')} with no other" if n_lost else ""
        monitor.warn(f"Left out the dev labels that training lacks ({listed(unknown)}){lost}.")
    if dev.unlabeled:
        monitor.warn(f"Left out {counted(len(dev.unlabeled), 'dev row')} with no label.")
    weights = dev.weights and [dev.weights[row] for row in rows]
    return Dataset([dev.texts[row] for row in rows], [given[row] for row in rows], weights=weights)
