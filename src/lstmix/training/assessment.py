"""What the held-out rows say of a trained network: its blend, its thresholds, and how good it is."""

from lstmix.config.schema import Config
from lstmix.core.progress import Monitor
from lstmix.model.record import Calibration, Comparison
from lstmix.nn.network import Network
from lstmix.tasks.base import Bools, Task
from lstmix.tasks.shares import commonest
from lstmix.text.sequences import Floats
from lstmix.training.calibration import calibrate
from lstmix.training.corpus import Corpus
from lstmix.training.loop import Loop
from lstmix.training.selection import compare, has_collapsed
from lstmix.training.teaching import Lessons

_SAMPLE_TOKENS = 20_000


def assess(
    network: Network, lessons: Lessons, corpus: Corpus, config: Config
) -> tuple[Task, Calibration, Comparison | None]:
    task, dev = corpus.task, corpus.dev

    def tuned(logits: Floats) -> tuple[Task, Bools]:
        probabilities = task.probabilities(logits)
        result = task.tuned(probabilities, dev.targets) if config.labels.tune_thresholds else task
        return result, result.chosen(probabilities)

    own = network.score(dev.texts)
    linear = lessons.linear.logits(dev.texts) if lessons.linear else None
    calibration = calibrate(task, own, linear, dev.targets)
    if not len(dev):
        return task, calibration, None
    final, chosen = tuned(calibration.network * own + (0 if linear is None else calibration.linear * linear))
    rival = tuned(lessons.baseline.logits(dev.texts))[1] if lessons.baseline else None
    return final, calibration, compare(task, chosen, rival, commonest(corpus.train.targets), dev.targets)


def warn_of_collapse(loop: Loop, monitor: Monitor) -> None:
    corpus, state = loop.trainer.corpus, loop.state
    logits = loop.trainer.network.score(corpus.train.texts.take(corpus.train.texts.sample(_SAMPLE_TOKENS, 0)))
    advice = "Train for longer, raise objective.warmup, or try --objective at."
    if has_collapsed(corpus.task.chosen(corpus.task.probabilities(logits)), corpus.train.targets):
        monitor.warn(f"The network gives nearly every text the same label. {advice}")
    elif state.history[-1].get("collapsed"):
        step = state.selection.kept_step
        monitor.warn(f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}")
