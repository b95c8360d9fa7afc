"""Which words decided a label. Nothing here needs torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, quoted
from lstmix.data import Label, labels_in, match_labels
from lstmix.model.classifier import Classifier
from lstmix.text.sequences import Floats

_DECIMALS = 6


@dataclass(frozen=True)
class Explanation:
    """`tokens` are what the model read, and `weights` what each adds to the log-odds of `label`.

    `score` is the label's probability. A negative weight speaks against the label.
    """

    label: Label
    score: float
    tokens: list[str]
    weights: list[float]

    def as_json(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score, "tokens": self.tokens, "weights": self.weights}


def explain(model: Classifier, text: str, label: Label | None = None) -> Explanation:
    """Without `label`, the likeliest one is explained."""
    return explain_choices(model, text, label)[0]


def explain_choices(model: Classifier, text: str, label: Label | None = None) -> list[Explanation]:
    """Without `label`: the likeliest label, then any others that the model gives the text, best first."""
    probabilities = model.probabilities([text])
    chosen, scores = model.chosen(probabilities)[0], probabilities[0]
    best, *others = np.argsort(-scores, kind="stable").tolist()
    columns = [best, *(i for i in others if chosen[i])] if label is None else [_column(model.labels, label)]
    tokens, contributions = model.contributions(text)

    def explained(column: int) -> Explanation:
        weights = contributions[:, column]
        if model.task.is_exclusive:
            weights = weights - contributions @ _rivals(scores, column)
        score = round(float(scores[column]), _DECIMALS)
        return Explanation(
            model.labels[column], score, tokens, weights.astype(float).round(_DECIMALS).tolist()
        )

    return list(map(explained, columns))


def _column(labels: list[Label], given: Label) -> int:
    if (label := next(labels_in(match_labels([given], labels)))) not in labels:
        raise LstmixError(f"The model has no label {quoted(given)}. Choose one of {listed(labels)}.")
    return labels.index(label)


def _rivals(probabilities: Floats, column: int) -> np.ndarray:
    """Under a softmax, a label's log-odds fall with each other logit, by that label's share of the rest."""
    shares = probabilities.astype(float) + 1e-30
    shares[column] = 0
    return np.asarray(shares / (shares.sum() or 1))
