"""A model's headline score on rows that count unequally."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from lstmix.api.classify import probabilities_of
from lstmix.api.evaluate import by_position, outcome_of
from lstmix.core.errors import LstmixError
from lstmix.data import Dataset
from lstmix.model.classifier import Classifier

_METRICS = {"accuracy": accuracy_score, "micro_f1": partial(f1_score, average="micro", zero_division=0)}


def weighted_score(
    model: Classifier, data: Dataset, sample_weight: Any, n_rows: int
) -> tuple[float, list[str]]:
    """The score, and any warnings. `data` was made of `n_rows` rows in memory, some perhaps unlabelled."""
    if model.task.metric not in _METRICS:
        raise LstmixError("The official F1 counts every row once. Leave out sample_weight.")
    weights = _checked(sample_weight, n_rows)[list(map(int, data.places))]
    if not weights.any():
        raise LstmixError("No row has both a label and a weight above 0, so there is nothing to score.")
    probabilities, warnings = probabilities_of(model, data.texts)
    outcome = outcome_of(model, probabilities, by_position(data, model))
    # scikit-learn would take a lone column for two classes. An empty one beside it changes no score.
    truth, chosen = (np.pad(marks, ((0, 0), (0, 1))) for marks in (outcome.targets, outcome.chosen))
    return float(_METRICS[model.task.metric](truth, chosen, sample_weight=weights)), warnings


def _checked(sample_weight: Any, n_rows: int) -> np.ndarray:
    rule = f"sample_weight must have a finite number, 0 or more, for each of the {n_rows:,} rows."
    try:
        weights = np.asarray(sample_weight, float)
    except (TypeError, ValueError):
        raise LstmixError(rule) from None
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise LstmixError(rule)
    return weights
