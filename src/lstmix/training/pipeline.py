"""A whole run, stage by stage: vocabulary, plan, word vectors, teacher, network, calibration."""

import math
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from lstmix.config.loading import flatten, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.data import Dataset
from lstmix.model.classifier import Model
from lstmix.model.record import Record, Summary
from lstmix.nn.hardware import choose_device, choose_precision
from lstmix.nn.network import Network
from lstmix.objective.mixed import terms_of
from lstmix.pretrained.contextual import Features, open_features
from lstmix.pretrained.encoder import Encoder
from lstmix.tasks.shares import label_shares
from lstmix.text.sequences import Floats
from lstmix.training.assessment import assess, warn_of_collapse
from lstmix.training.corpus import Corpus, build_corpus
from lstmix.training.loop import Loop
from lstmix.training.plan import Plan, make_plan
from lstmix.training.teaching import prepare_lessons
from lstmix.training.trainer import Trainer
from lstmix.training.vectors import first_vectors, vectors_from_file, vectors_name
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
    trainer: type[Trainer] = Trainer,
    shared_vectors: Workspace | None = None,
) -> Model:
    """The time budget counts from `started`, a reading of `time.monotonic`, or else from now.

    Runs on the same text take their word2vec vectors from `shared_vectors`. The first makes them, off its
    clock, so that all have the same time for the rest.
    """
    monitor, target, started = monitor or Monitor(), choose_device(device), started or time.monotonic()
    deadline = started + (config.training.time_budget or math.inf)

    def time_for(share: float) -> float:
        return share * max(deadline - time.monotonic(), 1e-3)

    _check(config, data)
    encoder = Encoder(config.teacher.encoder, target) if config.teacher.encoder else None
    features = open_features(config.vectors.contextual, target) if config.vectors.contextual else None
    asked, config = config, _resolved(config, data, target)
    monitor.progress("Vocabulary", None)
    corpus = build_corpus(data, dev, config, monitor)
    store, name = (shared_vectors, vectors_name(config, corpus)) if shared_vectors else (workspace, "vectors")
    before = time.monotonic()
    plan, vectors = _plan_and_vectors(config, corpus, time_for(_VECTORS_SHARE), monitor, store, name)
    if shared_vectors:
        started, deadline = (moment + time.monotonic() - before for moment in (started, deadline))
    config, seconds = plan.config, time_for(_ENCODER_SHARE if encoder else _TEACHER_SHARE)
    lessons = prepare_lessons(config, corpus, vectors, encoder, seconds, monitor)

    network = new_network(config, vectors, corpus, target, features)
    allowed = time_for(_LOOP_SHARE) if config.training.time_budget else None
    loop = Loop(trainer(network, corpus, lessons.guesses, plan), allowed, monitor, workspace)
    seconds_before_resuming = loop.state.seconds
    ended_by = loop.run()

    monitor.progress("Calibrating", None)
    task, calibration, comparison = assess(network, lessons, corpus, config)
    warn_of_collapse(loop, monitor)
    summary = Summary(
        n_labeled=len(data.texts),
        n_unlabeled=len(data.unlabeled),
        n_steps=loop.state.step,
        kept_step=loop.state.selection.kept_step,
        seconds=round(time.monotonic() - started + seconds_before_resuming, 1),
        device=target.type,
        ended_by=ended_by,
        comparison=comparison,
    )
    record = Record(
        lstmix_version=version("lstmix"),
        task=task.name,
        labels=task.labels,
        thresholds=task.thresholds,
        negative=task.negative,
        indicators=data.from_indicators,
        tags=corpus.tokenizer.tags,
        contextual=features.fingerprint if features else None,
        calibration=calibration,
        settings=config,
        asked=_left_open(asked, config),
        summary=summary,
    )
    return Model(record, loop.state.history, corpus.tokenizer, network, lessons.final, vectors)


def new_network(
    config: Config, vectors: Floats, corpus: Corpus, device: torch.device, features: Features | None = None
) -> Network:
    n_tags, task = [len(tags) for tags in corpus.tokenizer.tags.values()], corpus.task
    network = Network(config.network, len(vectors), vectors.shape[1], len(task.labels), n_tags, features)
    prior = task.prior_logits(label_shares(corpus.train.targets))
    network.initialize(vectors, config.training.seed, prior if config.network.prior_bias else 0.0)
    network.table.requires_grad_(not config.vectors.frozen)
    if choose_precision(config.training.precision, device) == "bf16":
        network.lstm.training_dtype = torch.bfloat16
    return network.to(device)


def _check(config: Config, data: Dataset) -> None:
    if not terms_of(config.objective):
        raise LstmixError("Every loss has a weight of 0. Give objective.ml.weight a value above 0.")
    if config.network.pooling == "attention" and data.task != "relation":
        raise LstmixError(
            "Position-aware attention needs texts that mark two entities with <e1> and <e2>. "
            "Choose another preset, or pass --set network.pooling=max."
        )


def _resolved(config: Config, data: Dataset, device: torch.device) -> Config:
    """The settings that follow from the machine, the file system and the labels."""
    settings: dict[str, object] = {"training.precision": choose_precision(config.training.precision, device)}
    if config.labels.at_least_one is None:
        settings["labels.at_least_one"] = () not in data.labels
    # Models get shared, so a path is kept only if prediction needs it.
    if (name := config.teacher.encoder) and (folder := Path(name).expanduser()).is_dir():
        settings["teacher.encoder"] = folder.resolve().name
    if (name := config.vectors.contextual) and (folder := Path(name).expanduser()).is_dir():
        settings["vectors.contextual"] = str(folder.resolve())
    if config.vectors.contextual:  # Markers are how an encoder sees the entities.
        settings["text.entity_markers"] = True
    return updated(config, settings)


def _left_open(asked: Config, resolved: Config) -> dict[str, Any]:
    """What another run with these settings should decide anew, from its own data and machine."""
    before, after = (dict(flatten(config.model_dump())) for config in (asked, resolved))
    return {
        key: value
        for key, value in before.items()
        if value != after[key] and (value in (None, "auto") or key.endswith(".on"))
    }


def _plan_and_vectors(
    config: Config, corpus: Corpus, seconds: float, monitor: Monitor, store: Workspace | None, name: str
) -> tuple[Plan, Floats]:
    from_file = None
    if path := config.vectors.file:
        from_file = vectors_from_file(path, corpus, monitor)
        config = updated(config, {"vectors.source": path.name, "vectors.width": from_file[0].shape[1]})
    saved = store.load(name) if store else None
    plan = make_plan(updated(config, {"vectors.epochs": saved[1]}) if saved and saved[1] else config, corpus)
    monitor.note(str(plan))
    if saved:
        return plan, saved[0]["table"].numpy()
    vectors = first_vectors(plan, corpus, from_file, seconds, monitor)
    if store and config.vectors.source == "word2vec":
        store.save(name, {"table": torch.from_numpy(vectors)}, str(plan.word2vec_epochs))
    return plan, vectors
