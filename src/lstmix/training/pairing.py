"""Decides whether a model gets a second opinion, how much that counts, and which texts get one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats, Ints
from lstmix.model.record import Pairing, SecondOpinionSummary
from lstmix.model.second_opinion import SecondOpinion
from lstmix.tasks.base import Task
from lstmix.tasks.scaling import fit_weights
from lstmix.teachers.encoder import Reading
from lstmix.training.assessment import Assessment, tuned
from lstmix.training.fitting import Fit
from lstmix.training.run import Run

# The share of texts that may be answered wrongly for want of a second opinion.
MAX_COST = 0.005
# A second limit on those, as a share of the pair's own errors: new texts are seldom as easy as held-out ones.
_MAX_ADDED_ERRORS = 1 / 40
# Of the small model's logits and the head's.
_USUAL_WEIGHTS = (0.3, 0.7)
_FIRMNESS = 8.0


class Paired(NamedTuple):
    """`probabilities` are the held-out rows', with second opinions where the `pairing` gives them."""

    second_opinion: SecondOpinion
    pairing: Pairing
    summary: SecondOpinionSummary
    probabilities: Floats


def pair(
    fit: Fit, small: Assessment, damping: Floats, reading: Reading, config: Config, run: Run
) -> Paired | None:
    encodings = run.encodings(config)
    corpus = fit.lesson.corpus
    task = small.task
    if not (config.wants_second_opinion and encodings and reading.arrays):
        return None
    rows, head_logits = _held_out_logits(fit, reading)
    head = reading.head(corpus, corpus.all_labeled)
    if not (head and len(rows)):
        run.monitor.note("There is no second opinion, as no held-out row can show what it is worth.")
        return None

    shift = task.balancing_shift(corpus.label_shares) * bool(config.training.class_weight)
    opinions = [small.logits[rows], damping[rows] * (head_logits - shift)]
    held_out = fit.held_out
    targets = held_out.targets
    weights = fit_weights(
        task, opinions, targets[rows], held_out.sample_weight[rows], _USUAL_WEIGHTS, _FIRMNESS
    )
    alone = task.probabilities(small.logits)
    together = task.probabilities(np.tensordot(weights, opinions, 1))
    margin = unsure_margin(task, alone[rows], together)
    if not margin:
        run.monitor.note("The small model is as good without the encoder, so that is not saved.")
        return None
    if not (encoder := encodings.encoder.for_saving(corpus.all_labeled.raw, corpus.tokenizer.ids)):
        run.monitor.warn(
            "There is no second opinion, as lstmix can save only a BERT with mean or CLS pooling."
        )
        return None

    is_unsure = task.margins(alone[rows]) < margin
    probabilities = alone.copy()
    probabilities[rows[is_unsure]] = together[is_unsure]
    thresholds = tuned(task, probabilities, held_out, config).thresholds
    small_score = task.scores(task.chosen(alone[held_out.drawn]), targets[held_out.drawn])[task.metric]
    return Paired(
        SecondOpinion(encoder, replace(head, bias=(head.bias - shift).astype(np.float32))),
        Pairing(small=weights[0], encoder=weights[1], margin=margin, thresholds=thresholds),
        SecondOpinionSummary(share=float(is_unsure.mean()), small_score=small_score),
        probabilities,
    )


def unsure_margin(task: Task, alone: Floats, together: Floats) -> float:
    """The least margin above which the small model, answering `alone`, costs little enough. It may be 0.

    It takes no labels: the scores' own chances are far steadier on a few hundred rows than a count of errors.
    """

    def chance_of_error(answers: Floats, judge: Floats) -> Floats:
        return np.asarray(1 - task.likelihoods(judge, task.chosen(answers)).prod(1))

    pair_errors = chance_of_error(together, together)
    margins = task.margins(alone)
    surest_first = np.argsort(-margins, kind="stable")
    costs = np.cumsum((chance_of_error(alone, together) - pair_errors).clip(0)[surest_first])
    allowed_cost = min(MAX_COST * len(alone), _MAX_ADDED_ERRORS * pair_errors.sum())
    if costs[-1] <= allowed_cost:
        return 0.0

    # The two differ on few rows, and which ones is luck. So the cost is also shared out by each row's doubt.
    doubts = np.cumsum(chance_of_error(alone, alone)[surest_first])
    shared_costs = costs[-1] * doubts / max(doubts[-1], 1e-12)
    n_alone = int(np.argmax(np.maximum(costs, shared_costs) > allowed_cost))
    # Well above that row's own margin, so that no rounding can cost it its second opinion.
    own = float(margins[surest_first[n_alone]])
    return (own + float(margins[margins > own].min(initial=1))) / 2


def _held_out_logits(fit: Fit, reading: Reading) -> tuple[Ints, Floats]:
    """The held-out rows that the encoder read, and their logits from heads that had not seen them."""
    rows = [np.empty(0, np.int64)]
    logits = [fit.held_out.network[:0]]
    start = 0
    for split in fit.splits:
        read, vectors = reading.look_up(split.dev)
        if len(read) and (head := reading.head(split, split.train)):
            rows.append(start + read)
            logits.append(head.logits(vectors))
        start += len(split.dev)
    return np.concatenate(rows), np.concatenate(logits)
