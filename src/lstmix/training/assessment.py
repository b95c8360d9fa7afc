"""What the held-out rows say of a trained network: its blend, its thresholds, and how good it is."""

from itertools import compress
from typing import NamedTuple

from lstmix.config.schema import Config
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import listed, option, setting
from lstmix.core.progress import Monitor, Stage
from lstmix.model.record import Calibration
from lstmix.tasks.base import Task
from lstmix.tasks.shares import commonest
from lstmix.training.calibration import BlendPrior, calibrate
from lstmix.training.fitting import Fit, HeldOut
from lstmix.training.selection import has_collapsed
from lstmix.training.verdict import Verdict, judge

_SAMPLE_TOKENS = 20_000
_ROWS_TO_TELL = 20
_LEAST_RECALL = 0.2


class Assessment(NamedTuple):
    """Of the small model. `task` has its tuned thresholds, and `logits` are the held-out rows' final ones."""

    task: Task
    calibration: Calibration
    logits: Floats


def assess(fit: Fit, damping: Floats, config: Config, monitor: Monitor) -> Assessment:
    """`damping` is each held-out row's."""
    monitor.progress(Stage.CALIBRATING, None)
    monitor.warn_all(_collapse_warnings(fit))
    task = fit.lesson.corpus.task
    held_out = fit.held_out.damped(damping)
    calibration = calibrate(
        task,
        held_out.network,
        held_out.linear,
        held_out.targets,
        held_out.sample_weight,
        _blend_prior(fit, config),
    )
    logits = held_out.blended(calibration)
    return Assessment(tuned(task, task.probabilities(logits), held_out, config), calibration, logits)


def tuned(task: Task, probabilities: Floats, held_out: HeldOut, config: Config) -> Task:
    if not (config.labels.tune_thresholds and len(probabilities)):
        return task
    return task.tuned(probabilities, held_out.targets, held_out.sample_weight)


def verdict_on(chosen: Bools, fit: Fit, config: Config) -> Verdict:
    """`chosen` are the finished model's choices for the held-out rows."""
    corpus = fit.lesson.corpus
    task = corpus.task
    drawn = fit.held_out.drawn
    rival = None
    if fit.held_out.baseline is not None:
        probabilities = task.probabilities(fit.held_out.baseline)
        rival = tuned(task, probabilities, fit.held_out, config).chosen(probabilities[drawn])
    return judge(task, chosen[drawn], rival, commonest(corpus.usual_targets), fit.held_out.targets[drawn])


def missed_label_warnings(task: Task, chosen: Bools, held_out: HeldOut) -> list[str]:
    chosen, targets = chosen[held_out.drawn], held_out.targets[held_out.drawn]
    counts = targets.sum(0)
    is_missed = (counts >= _ROWS_TO_TELL) & ((chosen & targets).sum(0) < _LEAST_RECALL * counts)
    if not is_missed.any():
        return []
    missed = listed(compress(task.labels, is_missed))
    return [
        f"The model finds under {_LEAST_RECALL:.0%} of the held-out rows of {missed}. "
        f"Label more such rows, or pass {setting('training.class_weight', 'balanced')}."
    ]


def _blend_prior(fit: Fit, config: Config) -> BlendPrior:
    corpus = fit.lesson.corpus
    if config.text.pieces and not (config.vectors.has_encoder or len(corpus.unlabeled)):
        # With a few labelled rows and nothing else, a network mostly learns them by heart.
        return BlendPrior(share=0.1, discount=2.0, is_weak=True)
    if fit.ended_by == "time budget" or config.training.max_steps:
        return BlendPrior(is_weak=True)
    if config.training.refit and corpus.augmented:
        # Those take long to learn from, so the refitted network is well ahead of the ones that were scored.
        return BlendPrior(discount=0.5)
    return BlendPrior()


def _collapse_warnings(fit: Fit) -> list[str]:
    corpus = fit.lesson.corpus
    texts = corpus.train.sequences
    logits = fit.network.score(texts.take(texts.sample(_SAMPLE_TOKENS, 0)))
    advice = f"Train for longer, or pass {option('objective', 'at')}, which learns from labels alone."
    if has_collapsed(corpus.task.chosen(corpus.task.probabilities(logits)), corpus.usual_targets):
        return [f"The network gives nearly every text the same label. {advice}"]
    if fit.state.has_collapsed:
        step = fit.state.selection.kept_step
        return [f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}"]
    return []
