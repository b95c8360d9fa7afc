"""What guessed labels say of the true ones, by a confusion matrix that is estimated without true labels.

A model of the trusted rows gives each text's labels their probabilities. How a guess follows from the true
label is then found by expectation-maximisation, as by Dawid and Skene (1979).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.tasks.base import Task

_N_ROUNDS = 20
# Each row of the matrix starts as this many texts whose guesses err at random.
_PRIOR_ROWS = 20
# Two numbers are fitted, for which more texts would only cost time.
_MAX_LOGITS = 200_000


class Weighed(NamedTuple):
    """Both are [n_texts, n_labels], and their sum is the logits of a text's label, given its guess.

    `prior` is the model's logits, calibrated afresh. The `evidence` of guesses at random is about 0.
    """

    prior: Floats
    evidence: Floats


def weigh_guesses(task: Task, logits: Floats, guesses: Bools, known: Bools, known_guesses: Bools) -> Weighed:
    """`logits` are the model's, for the texts with `guesses`. Other texts may have a `known` label too."""
    if task.is_exclusive:
        return _weighed(logits, guesses.argmax(1), known.argmax(1), known_guesses.argmax(1))
    result = Weighed(np.empty_like(logits), np.empty_like(logits))
    for label in range(logits.shape[1]):
        answers = (marks[:, label].astype(int) for marks in (guesses, known, known_guesses))
        no_and_yes = _weighed(logits[:, label, None] * np.array([0, 1], np.float32), *answers)
        for log_odds, pair in zip(result, no_and_yes, strict=True):
            log_odds[:, label] = pair[:, 1] - pair[:, 0]
    return result


def _weighed(logits: Floats, guesses: Ints, known: Ints, known_guesses: Ints) -> Weighed:
    n_classes = logits.shape[1]
    shares = (np.bincount(guesses, minlength=n_classes) + 1) / (len(guesses) + n_classes)
    scale, skill = _fit_random_errors(logits, guesses, shares)
    # A row for each true class, and a column for each guess.
    start = _PRIOR_ROWS * (skill * np.eye(n_classes) + (1 - skill) * shares)
    np.add.at(start, (known, known_guesses), 1)

    prior = softmax(scale * logits, axis=1)
    likelihoods = (start / start.sum(1, keepdims=True)).T[guesses]
    for _ in range(_N_ROUNDS):
        beliefs = prior * likelihoods
        beliefs /= beliefs.sum(1, keepdims=True)
        counts = start.copy()
        np.add.at(counts.T, guesses, beliefs)
        # A text is left out of its own counts, or a guess would vouch for itself.
        likelihoods = (counts.T[guesses] - beliefs) / (counts.sum(1) - beliefs)
    evidence = np.log(likelihoods).astype(np.float32)
    return Weighed(scale * logits, evidence - evidence.mean(1, keepdims=True))


def _fit_random_errors(logits: Floats, guesses: Ints, shares: np.ndarray) -> tuple[float, float]:
    """The logits' best scale, and the share of guesses that know the label, if the others are blind."""
    sample = slice(None, None, logits.size // _MAX_LOGITS + 1)
    exact = logits[sample].astype(np.float64)
    guesses = guesses[sample]

    def cost(values: np.ndarray) -> float:
        shift, skill = values
        agreement = softmax(np.exp(shift) * exact, axis=1)[np.arange(len(guesses)), guesses]
        return float(2 * shift**2 - np.log(skill * agreement + (1 - skill) * shares[guesses]).sum())

    shift, skill = minimize(cost, [0, 0.5], bounds=[(-2, 2), (0, 0.99)], tol=1e-6).x
    return float(np.exp(shift)), float(skill)
