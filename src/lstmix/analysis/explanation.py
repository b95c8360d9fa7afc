"""Which words decided a label. Nothing here needs torch."""

from typing import NamedTuple

from lstmix.core.arrays import Floats
from lstmix.data import Label
from lstmix.data.predictions import SCORE_DECIMALS
from lstmix.model.classifier import Classifier


class WordWeights(NamedTuple):
    """`weights` are what each of `tokens` adds to the log-odds of `label`, whose probability is `score`."""

    label: Label
    score: float
    tokens: list[str]
    weights: list[float]


def weigh_words(model: Classifier, text: str, probabilities: Floats, columns: list[int]) -> list[WordWeights]:
    """For the labels at `columns`. `probabilities` [n_labels] are the model's for `text`."""
    words, contributions = model.contributions(text)

    def weighed(column: int) -> WordWeights:
        weights = model.task.log_odds_weights(contributions, probabilities, column)
        score = round(float(probabilities[column]), SCORE_DECIMALS)
        return WordWeights(
            model.labels[column], score, words, weights.astype(float).round(SCORE_DECIMALS).tolist()
        )

    return list(map(weighed, columns))
