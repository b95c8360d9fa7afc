"""Which words decided a label. Nothing here needs torch."""

import re
import unicodedata
from typing import NamedTuple

from lstmix.core.arrays import Floats
from lstmix.data import Label
from lstmix.data.predictions import SCORE_DECIMALS
from lstmix.model.classifier import Classifier

_JOINER = "\u200d"
# A skin tone, or the tag letters that spell a region's flag.
_EMOJI_SUFFIX = re.compile("[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
# Two of these letters are a country's flag.
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")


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

    return [_with_whole_emoji(weighed(column)) for column in columns]


def _with_whole_emoji(found: WordWeights) -> WordWeights:
    """The model reads a family or a flag in parts. They are shown as one token, with their weights' sum."""
    tokens: list[str] = []
    weights: list[float] = []
    for token, weight in zip(found.tokens, found.weights, strict=True):
        if tokens and _is_one_emoji(tokens[-1], token):
            tokens[-1] += token
            weights[-1] = round(weights[-1] + weight, SCORE_DECIMALS)
        else:
            tokens.append(token)
            weights.append(weight)
    return found._replace(tokens=tokens, weights=weights)


def _is_one_emoji(start: str, rest: str) -> bool:
    if not unicodedata.category(start[0]).startswith("S"):  # S is for symbols.
        return False
    if start.endswith(_JOINER):
        return unicodedata.category(rest[0]).startswith("S")
    return rest == _JOINER or bool(_EMOJI_SUFFIX.match(rest) or _FLAG.fullmatch(start + rest))
