"""What the held-out rows say of a trained network: its blend, its thresholds, and how good it is."""

from typing import NamedTuple

from lstmix.config.schema import Config
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.corpus import Corpus
from lstmix.model.record import Calibration
from lstmix.tasks.base import Task
from lstmix.tasks.shares import commonest
from lstmix.training.calibration import BlendPrior, calibrate
from lstmix.training.fitting import Fit
from lstmix.training.selection import has_collapsed
from lstmix.training.verdict import Verdict, judge

_SAMPLE_TOKENS = 20_000


class Assessment(NamedTuple):
    """`task` has its tuned thresholds. There is no `verdict` without held-out rows."""

    task: Task
    calibration: Calibration
    verdict: Verdict | None


def assess(fit: Fit, config: Config, monitor: Monitor) -> Assessment:
    monitor.progress(Stage.CALIBRATING, None)
    monitor.warn_all(_collapse_warnings(fit))
    corpus = fit.lesson.corpus
    task = corpus.task
    targets, network, linear, baseline = fit.held_out

    def tuned(logits: Floats) -> tuple[Task, Bools]:
        probabilities = task.probabilities(logits)
        result = task.tuned(probabilities, targets) if config.labels.tune_thresholds else task
        return result, result.chosen(probabilities)

    calibration = calibrate(task, network, linear, targets, _blend_prior(corpus, config))
    if not len(targets):
        return Assessment(task, calibration, None)
    final, chosen = tuned(fit.held_out.blended(calibration))
    rival = None if baseline is None else tuned(baseline)[1]
    return Assessment(
        final, calibration, judge(task, chosen, rival, commonest(corpus.train.targets), targets)
    )


def _blend_prior(corpus: Corpus, config: Config) -> BlendPrior:
    if config.training.refit and corpus.augmented:
        # Those take long to learn from, so the refitted network is well ahead of the ones that were scored.
        return BlendPrior(discount=0.5)
    if config.text.pieces and not (config.vectors.has_encoder or len(corpus.unlabeled)):
        # With a few labelled rows and nothing else, a network mostly learns them by heart.
        return BlendPrior(share=0.1, discount=2.0)
    return BlendPrior()


def _collapse_warnings(fit: Fit) -> list[str]:
    corpus = fit.lesson.corpus
    texts = corpus.train.sequences
    logits = fit.network.score(texts.take(texts.sample(_SAMPLE_TOKENS, 0)))
    advice = f"Train for longer, or pass {option('objective', 'at')}, which learns from labels alone."
    if has_collapsed(corpus.task.chosen(corpus.task.probabilities(logits)), corpus.train.targets):
        return [f"The network gives nearly every text the same label. {advice}"]
    if fit.state.has_collapsed:
        step = fit.state.selection.kept_step
        return [f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}"]
    return []
