"""The rows that the model got wrong and was surest of, with the words that misled it."""

from dataclasses import dataclass

import numpy as np

from lstmix.analysis.explanation import WordWeights, weigh_words
from lstmix.analysis.metrics import Outcome
from lstmix.analysis.report.masking import masked, usual_wording
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import Place
from lstmix.data import Dataset, Label
from lstmix.model.classifier import Classifier

_N_MISTAKES = 20
_EXCERPT_TOKENS = 100


@dataclass(frozen=True)
class Mistake:
    """`explanation` is masked, and `excerpt` is the stretch of its tokens that weighs most."""

    place: Place
    true: list[Label]
    given: list[Label]
    confidence: float
    explanation: WordWeights
    excerpt: range


def surest_mistakes(
    model: Classifier, dataset: Dataset, probabilities: Floats, outcome: Outcome, is_wrong: Bools
) -> list[Mistake]:
    wrong = np.flatnonzero(is_wrong)
    labels = outcome.task.labels
    read = model.models[0].cleaned(dataset.texts)
    usual = usual_wording(model.models[0], read)

    def mistake(row: int) -> Mistake:
        text = dataset.texts[row]
        chosen = outcome.chosen[row]
        targets = outcome.targets[row]
        column = probabilities[row].argmax()
        if not model.task.is_exclusive:
            # Of several labels, the one furthest from the truth. One that the model lacks has no words.
            known = slice(len(model.labels))
            gaps = abs(probabilities[row] - targets[known]) * (chosen != targets)[known]
            column = gaps.argmax() if gaps.any() else column
        (found,) = weigh_words(model, text, probabilities[row], [column])
        explanation = masked(found, read[row], usual)
        return Mistake(
            dataset.places[row] if dataset.places else row + 1,
            [labels[index] for index in np.flatnonzero(targets)],
            [labels[index] for index in np.flatnonzero(chosen)],
            float(outcome.confidence[row]),
            explanation,
            _heaviest(explanation.weights),
        )

    return list(
        map(mistake, wrong[np.argsort(-outcome.confidence[wrong], kind="stable")[:_N_MISTAKES]].tolist())
    )


def _heaviest(weights: list[float]) -> range:
    size = min(len(weights), _EXCERPT_TOKENS)
    start = int(np.convolve(np.square(weights), np.ones(size), "valid").argmax())
    return range(start, start + size)
