"""A whole run, stage by stage: vocabulary, plan, word vectors, teacher, network, calibration."""

import math
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from lstmix.config import Config
from lstmix.data import Dataset
from lstmix.errors import LstmixError
from lstmix.model.classifier import Model
from lstmix.model.record import Calibration, Comparison, Record, Summary
from lstmix.nn.encoder import Encoder
from lstmix.nn.hardware import choose_device, choose_precision
from lstmix.nn.inference import network_logits
from lstmix.nn.network import MaxPoolNetwork
from lstmix.objective.mixed import terms_of
from lstmix.presets import updated
from lstmix.text.sequences import Floats
from lstmix.training.calibration import calibrate
from lstmix.training.corpus import Corpus, build_corpus
from lstmix.training.lessons import Lessons, prepare_lessons
from lstmix.training.loop import Loop
from lstmix.training.monitor import Monitor
from lstmix.training.plan import Plan, make_plan
from lstmix.training.selection import compare, has_collapsed
from lstmix.training.trainer import Trainer
from lstmix.training.vectors import first_vectors, vectors_from_file
from lstmix.training.workspace import Workspace

# Shares of the time that is left when each stage starts.
_VECTORS_SHARE, _TEACHER_SHARE, _ENCODER_SHARE, _LOOP_SHARE = 0.3, 0.1, 0.4, 0.92


def train(
    data: Dataset,
    dev: Dataset | None,
    config: Config,
    *,
    device: str = "auto",
    monitor: Monitor | None = None,
    workspace: Workspace | None = None,
    started: float | None = None,
) -> Model:
    """The time budget counts from `started`, a reading of `time.monotonic`, or else from now."""
    monitor, target, started = monitor or Monitor(), choose_device(device), started or time.monotonic()
    deadline = started + (config.training.time_budget or math.inf)

    def time_for(share: float) -> float:
        return share * max(deadline - time.monotonic(), 1e-3)

    if not terms_of(config.objective):
        raise LstmixError("Every loss has a weight of 0. Give objective.ml.weight a value above 0.")
    encoder = Encoder(config.teacher.encoder, target) if config.teacher.encoder else None
    monitor.progress("Vocabulary", None)
    corpus = build_corpus(data, dev, config, monitor)
    config = updated(config, {"training.precision": choose_precision(config.training.precision, target)})
    if encoder and Path(encoder.name).is_dir():
        config = updated(config, {"teacher.encoder": Path(encoder.name).resolve().name})
    plan, vectors = _plan_and_vectors(config, corpus, time_for(_VECTORS_SHARE), monitor, workspace)
    config = plan.config
    seconds = time_for(_ENCODER_SHARE if encoder else _TEACHER_SHARE)
    lessons = prepare_lessons(config, corpus, vectors, encoder, seconds, monitor)

    network = new_network(config, vectors, len(corpus.labels), target)
    allowed = time_for(_LOOP_SHARE) if config.training.time_budget else None
    loop = Loop(Trainer(network, corpus, lessons.guesses, plan), allowed, monitor, workspace)
    ended_by = loop.run()

    monitor.progress("Calibrating", None)
    calibration, comparison = _assess(network, lessons, corpus)
    _warn_of_collapse(loop, monitor)
    summary = Summary(
        n_labeled=len(data.texts),
        n_unlabeled=len(data.unlabeled),
        n_steps=loop.state.step,
        kept_step=loop.state.selection.kept_step,
        seconds=round(time.monotonic() - started, 1),
        device=target.type,
        ended_by=ended_by,
        comparison=comparison,
    )
    record = Record(
        lstmix_version=version("lstmix"),
        labels=corpus.labels,
        calibration=calibration,
        settings=config,
        summary=summary,
    )
    return Model(record, corpus.tokenizer, network, lessons.final, loop.state.history, vectors)


def new_network(config: Config, vectors: Floats, n_labels: int, device: torch.device) -> MaxPoolNetwork:
    network = MaxPoolNetwork(config.network, len(vectors), vectors.shape[1], n_labels)
    network.initialize(vectors, config.training.seed)
    network.table.requires_grad_(not config.vectors.frozen)
    if choose_precision(config.training.precision, device) == "bf16":
        network.lstm.training_dtype = torch.bfloat16
    return network.to(device)


def _plan_and_vectors(
    config: Config, corpus: Corpus, seconds: float, monitor: Monitor, workspace: Workspace | None
) -> tuple[Plan, Floats]:
    from_file = None
    if config.vectors.source not in ("word2vec", "random"):
        path = Path(config.vectors.source)
        from_file = vectors_from_file(path, corpus, monitor)
        # Models get shared, and the rest of the path is the user's business.
        config = updated(config, {"vectors.source": path.name, "vectors.width": from_file[0].shape[1]})
    plan = make_plan(config, corpus)
    monitor.note(str(plan))
    if workspace and (saved := workspace.load("vectors")):
        return plan, saved[0]["table"].numpy()
    vectors = first_vectors(plan, corpus, from_file, seconds, monitor)
    if workspace and config.vectors.source == "word2vec":
        workspace.save("vectors", {"table": torch.from_numpy(vectors)})
    return plan, vectors


def _assess(
    network: MaxPoolNetwork, lessons: Lessons, corpus: Corpus
) -> tuple[Calibration, Comparison | None]:
    dev = corpus.dev
    own = network_logits(network, dev.texts)
    linear = lessons.linear.logits(dev.texts) if lessons.linear else None
    calibration = calibrate(own, linear, dev.targets)
    if not len(dev):
        return calibration, None
    logits = calibration.network * own + (0 if linear is None else calibration.linear * linear)
    rival = lessons.baseline.logits(dev.texts).argmax(1) if lessons.baseline else None
    return calibration, compare(logits.argmax(1), rival, int(corpus.label_counts.argmax()), dev.targets)


def _warn_of_collapse(loop: Loop, monitor: Monitor) -> None:
    corpus, network, state = loop.trainer.corpus, loop.trainer.network, loop.state
    sample = corpus.train.texts.take(corpus.train.texts.sample(20_000, 0))
    advice = "Train for longer, raise objective.warmup, or try --objective at."
    if has_collapsed(np.argmax(network_logits(network, sample), 1), corpus.label_counts):
        monitor.warn(f"The network gives nearly every text the same label. {advice}")
    elif state.history[-1].get("collapsed"):
        step = state.selection.kept_step
        monitor.warn(f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}")
