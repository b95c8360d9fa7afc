"""A whole run, as its stages: corpus, word vectors, teachers, network, loop, refit, assessment."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import torch

from lstmix.config.loading import updated
from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.packing import rounded
from lstmix.core.progress import Monitor, Stage
from lstmix.data import Dataset, check_dataset, labels_in
from lstmix.model.classifier import Model
from lstmix.model.overlap import fingerprints
from lstmix.model.record import Columns, Record, Summary
from lstmix.nn.hardware import choose_device, choose_precision
from lstmix.nn.network import Network
from lstmix.pretrained.contextual import open_features
from lstmix.pretrained.contextual.features import Features
from lstmix.tasks.shares import label_shares
from lstmix.teachers.reader import Reader
from lstmix.text.tokenizer import Tokenizer
from lstmix.training.assessment import HeldOut, assess, warn_of_collapse
from lstmix.training.budget import few_steps_warnings, too_short_warnings
from lstmix.training.choices import PLAIN_CHOICES, filled, settled
from lstmix.training.clock import Clock
from lstmix.training.corpus import Corpus, first_release_tokenizer
from lstmix.training.loop import Loop
from lstmix.training.plan import Plan, make_plan
from lstmix.training.preparation import open_reader, prepare_corpus
from lstmix.training.profile import profile_of
from lstmix.training.refit import Refit
from lstmix.training.settings import left_open, resolve_settings
from lstmix.training.teaching import Teachers
from lstmix.training.trainer import Trainer
from lstmix.training.vectors import plan_and_table, vectors_name
from lstmix.training.workspace import Workspace

# Shares of the time that is left when each stage starts.
_VECTORS_SHARE = 0.3
_TEACHER_SHARE = 0.1
_ENCODER_SHARE = 0.4
_LOOP_SHARE = 0.92
_LOOP_SHARE_BEFORE_REFIT = 0.55
# Of a new network's work, what one needs that is trained already.
_GOING_ON_SHARE = 0.25


@dataclass(frozen=True)
class Ready:
    """What a run is handed, and so does not make. A `table` or a `network` needs its own `tokenizer`.

    `table` [n_tokens, width] is the word vectors to start from. A `network` has its own, and trains on for a
    shorter time. Runs that share a `reader` have its encoder read each text once. Where rows were added to
    the user's, warnings are about the user's alone, which are `checked`.
    """

    tokenizer: Tokenizer | None = None
    table: Floats | None = None
    network: Network | None = None
    reader: Reader | None = None
    checked: Dataset | None = None


def train(
    data: Dataset,
    dev: Dataset | None,
    config: Config,
    *,
    device: str = "auto",
    monitor: Monitor | None = None,
    ready: Ready | None = None,
    workspace: Workspace | None = None,
    started: float | None = None,
    trainer: type[Trainer] = Trainer,
    shared_vectors: Workspace | None = None,
    asked: Config | None = None,
) -> Model:
    """The time budget counts from `started`, a reading of `time.monotonic`, or else from now.

    Runs on the same text take their word2vec vectors from `shared_vectors`. The first makes them, off its
    clock, so that all have the same time for the rest. `asked` is `config` before the caller settled it.
    """
    monitor = monitor or Monitor()
    ready = ready or Ready()
    clock = Clock(config.training.time_budget, started)
    target = choose_device(device)
    with clock.paused():  # A download may take any time.
        chosen = filled(config, PLAIN_CHOICES) if ready.network else settled(config, data, dev, monitor)
    asked = asked or config
    config = resolve_settings(chosen, data, target)
    monitor.warn_all(too_short_warnings(config, data, len(set(labels_in(data.labels)))))
    reader = ready.reader or open_reader(chosen, target, monitor)
    features = open_features(chosen.vectors.contextual, target) if chosen.vectors.contextual else None

    table = ready.table
    if table is None and ready.network:
        table = ready.network.arrays()["table"].copy()
    is_old = workspace and workspace.is_from_first_release
    tokenizer = first_release_tokenizer(data, config) if is_old else ready.tokenizer
    corpus, meanings = prepare_corpus(data, dev, config, reader, monitor, tokenizer, table)
    if (own := ready.checked or data).texts:
        monitor.warn_all(check_dataset(own, is_balanced=bool(config.training.class_weight)))
    if table is not None:
        plan = _plan_around(table, corpus, config, _GOING_ON_SHARE if ready.network else 1.0, monitor)
    else:
        seconds = clock.allow(_VECTORS_SHARE)
        name = vectors_name(config, corpus) if shared_vectors else "vectors"
        with clock.paused() if shared_vectors else nullcontext():
            store = shared_vectors or workspace
            plan, table = plan_and_table(corpus, config, seconds, monitor, store, name, meanings)
    config = plan.config

    share = _ENCODER_SHARE if reader else _TEACHER_SHARE
    teachers = Teachers(corpus, config, table, reader, monitor, clock=clock, share=share, workspace=workspace)
    teaching = teachers.teach(corpus)

    untrained = partial(new_network, config, table, device=target, features=features)
    network = _set_up(ready.network, config, target) if ready.network else untrained(corpus)
    is_refitted = config.training.refit and corpus.dev_is_ours
    seconds = clock.allow(_LOOP_SHARE_BEFORE_REFIT if is_refitted else _LOOP_SHARE, teachers.fit_seconds)
    loop_seconds = seconds if config.training.time_budget else None
    loop = Loop(trainer(network, corpus, teaching.soft_labels, plan), loop_seconds, monitor, workspace)
    seconds_before_resuming = loop.state.seconds
    ended_by = loop.run()
    monitor.warn_all(few_steps_warnings(loop.state.step, ended_by))

    held_out = HeldOut.of(network, teaching, corpus.dev)
    if is_refitted:
        has_collapsed = bool(loop.state.history[-1].get("collapsed"))
        refit = Refit(corpus, plan, teachers, untrained, clock, monitor)
        held_out, corpus, teaching = refit.run(network, held_out, has_collapsed=has_collapsed)
    monitor.progress(Stage.CALIBRATING, None)
    task, calibration, comparison = assess(held_out, corpus, config)
    linear = teachers.linear_to_save(corpus, teaching)
    warn_of_collapse(loop, monitor)

    summary = Summary(
        n_labeled=len(data.texts),
        n_unlabeled=len(data.unlabeled),
        n_steps=loop.state.step,
        kept_step=loop.state.selection.kept_step,
        seconds=round(clock.elapsed + seconds_before_resuming, 1),
        device=target.type,
        ended_by=ended_by,
        comparison=comparison,
        transductive=data.is_transductive,
    )
    record = Record(
        lstmix_version=version("lstmix"),
        task=task.name,
        labels=task.labels,
        thresholds=task.thresholds,
        negative=task.negative,
        indicators=data.from_indicators,
        tags={name: list(tags) for name, tags in corpus.tokenizer.tags.items()},
        contextual=features.fingerprint if features else None,
        calibration=calibration,
        settings=config,
        asked=left_open(asked, config),
        summary=summary,
        columns=Columns(
            text=own.given.text_columns,
            label=own.given.label_columns,
            label_separator=own.given.label_separator,
        ),
    )
    if config.text.pieces:  # Its tables are large, and can then be saved in a quarter of the space.
        network.table.data.copy_(torch.from_numpy(rounded(network.arrays()["table"])))
        linear = linear and replace(linear, weights=rounded(linear.weights))
        table = rounded(table)
    model = Model(
        record, loop.state.history, corpus.tokenizer, network, linear, table, fingerprints(own.texts)
    )
    profile = profile_of(model, corpus.all_sequences, task.probabilities(held_out.blended(calibration)))
    return replace(model, record=replace(record, profile=profile))


def new_network(
    config: Config, vectors: Floats, corpus: Corpus, device: torch.device, features: Features | None = None
) -> Network:
    n_tags = [len(tags) for tags in corpus.tokenizer.tags.values()]
    task = corpus.task
    network = Network(config.network, len(vectors), vectors.shape[1], len(task.labels), n_tags, features)
    prior = task.prior_logits(label_shares(corpus.train.targets))
    network.initialize(vectors, config.training.seed, prior if config.network.prior_bias else 0.0)
    return _set_up(network, config, device)


def _set_up(network: Network, config: Config, device: torch.device) -> Network:
    network.table.requires_grad_(not config.vectors.frozen)
    if choose_precision(config.training.precision, device) == "bf16":
        network.lstm.training_dtype = torch.bfloat16
    return network.to(device)


def _plan_around(table: Floats, corpus: Corpus, config: Config, work_share: float, monitor: Monitor) -> Plan:
    if len(table) != len(corpus.tokenizer.vocabulary):
        raise ValueError("a ready table needs a row for each of the tokenizer's ids")
    plan = make_plan(updated(config, {"vectors.width": table.shape[1]}), corpus, work_share)
    monitor.note(str(plan))
    return plan
