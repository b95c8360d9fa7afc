"""What the held-out rows say of a trained network: its blend, its thresholds, and how good it is."""

from lstmix.config.schema import Config
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor
from lstmix.model.record import Calibration, Comparison
from lstmix.nn.network import Network
from lstmix.tasks.base import Task
from lstmix.tasks.shares import commonest
from lstmix.training.calibration import calibrate
from lstmix.training.corpus import Corpus
from lstmix.training.loop import Loop
from lstmix.training.selection import compare, has_collapsed
from lstmix.training.teaching import Teaching

_SAMPLE_TOKENS = 20_000


def assess(
    network: Network, teaching: Teaching, corpus: Corpus, config: Config
) -> tuple[Task, Calibration, Comparison | None]:
    task = corpus.task
    dev = corpus.dev

    def tuned(logits: Floats) -> tuple[Task, Bools]:
        probabilities = task.probabilities(logits)
        result = task.tuned(probabilities, dev.targets) if config.labels.tune_thresholds else task
        return result, result.chosen(probabilities)

    own = network.score(dev.sequences)
    linear = teaching.blended.logits(dev.sequences) if teaching.blended else None
    calibration = calibrate(task, own, linear, dev.targets)
    if not len(dev):
        return task, calibration, None
    blend = calibration.network * own + (0 if linear is None else calibration.linear * linear)
    final, chosen = tuned(blend)
    rival = tuned(teaching.baseline.logits(dev.sequences))[1] if teaching.baseline else None
    return final, calibration, compare(task, chosen, rival, commonest(corpus.train.targets), dev.targets)


def warn_of_collapse(loop: Loop, monitor: Monitor) -> None:
    corpus = loop.trainer.corpus
    state = loop.state
    texts = corpus.train.sequences
    logits = loop.trainer.network.score(texts.take(texts.sample(_SAMPLE_TOKENS, 0)))
    advice = f"Train for longer, raise objective.warmup, or try {option('objective', 'at')}."
    if has_collapsed(corpus.task.chosen(corpus.task.probabilities(logits)), corpus.train.targets):
        monitor.warn(f"The network gives nearly every text the same label. {advice}")
    elif state.history[-1].get("collapsed"):
        step = state.selection.kept_step
        monitor.warn(f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}")
