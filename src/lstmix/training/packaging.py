"""The last stage: what a run has made, as a model with its record."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import torch

from lstmix.config.dotted import changes, flatten
from lstmix.config.request import Request
from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Bools, Floats
from lstmix.core.packing import rounded
from lstmix.core.version import VERSION
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset
from lstmix.linear.model import LinearModel
from lstmix.model.classifier import Model
from lstmix.model.overlap import fingerprints
from lstmix.model.record import Columns, Record, Summary
from lstmix.tasks.shares import commonest
from lstmix.training.assessment import Assessment, missed_label_warnings, verdict_on
from lstmix.training.fitting import Fit
from lstmix.training.pairing import Paired
from lstmix.training.profile import Novelty, profile_of
from lstmix.training.run import Run


class Trained(NamedTuple):
    """What the stages made. `table` has the word vectors from before training."""

    fit: Fit
    linear: LinearModel | None
    table: Floats
    novelty: Novelty
    small: Assessment
    paired: Paired | None

    @property
    def held_out_probabilities(self) -> Floats:
        return self.paired.probabilities if self.paired else self.small.task.probabilities(self.small.logits)

    @property
    def held_out_choices(self) -> Bools:
        task = self.small.task
        if self.paired:
            task = replace(task, thresholds=self.paired.pairing.thresholds)
        return task.chosen(self.held_out_probabilities)


def summary_of(
    trained: Trained, data: Dataset, unmeasured: str | None, config: SizedConfig, run: Run
) -> Summary:
    """`data` is the user's own. With a reason why the model is `unmeasured`, there is no verdict."""
    fit = trained.fit
    verdict = None
    if len(fit.held_out.targets) and not unmeasured:
        chosen = trained.held_out_choices
        verdict = verdict_on(chosen, fit, config)
        if verdict.is_bad_news:
            run.monitor.warn(verdict.comparison.verdict)
        run.monitor.warn_all(missed_label_warnings(trained.small.task, chosen, fit.held_out))
    return Summary(
        n_labeled=len(data.texts),
        n_unlabeled=len(data.unlabeled),
        n_steps=fit.n_steps,
        kept_step=fit.state.selection.kept_step,
        seconds=round(run.clock.elapsed + fit.earlier_seconds, 1),
        device=run.device.type,
        ended_by=fit.ended_by,
        comparison=verdict.comparison if verdict else None,
        unmeasured=unmeasured,
        transductive=data.is_transductive,
        encoder=_without_paths(config).teacher.encoder,
        second_opinion=trained.paired.summary if trained.paired else None,
    )


def record_of(
    trained: Trained, summary: Summary, data: Dataset, request: Request, settings: SizedConfig
) -> Record:
    fit = trained.fit
    task = trained.small.task
    features = fit.network.extras.features
    given = data.given
    return Record(
        lstmix_version=VERSION,
        task=task.name,
        labels=task.labels,
        thresholds=task.thresholds,
        negative=task.negative,
        indicators=data.from_indicators,
        tags={name: list(tags) for name, tags in fit.lesson.corpus.tokenizer.tags.items()},
        contextual=features.fingerprint if features else None,
        calibration=trained.small.calibration,
        second_opinion=trained.paired.pairing if trained.paired else None,
        novelty=trained.novelty.limits,
        commonest=list(compress(task.labels, commonest(fit.lesson.corpus.all_labeled.targets))),
        settings=_without_paths(settings),
        asked=changes(flatten(settings.to_dict()), request.spelled_out),
        summary=summary,
        shows_rare_words=bool(fit.lesson.corpus.tokenizer.config.min_count),
        columns=Columns(
            text=given.text_columns, label=given.label_columns, label_separator=given.label_separator
        ),
    )


def model_of(trained: Trained, record: Record, inputs: TrainingData) -> Model:
    fit, linear, table, novelty, _, paired = trained
    network = fit.network
    corpus = fit.lesson.corpus
    if record.settings.text.pieces:  # Its tables are large, and can then be saved in a quarter of the space.
        network.table.data.copy_(torch.from_numpy(rounded(network.arrays()["table"])))
        linear = linear and replace(linear, weights=rounded(linear.weights))
        table = rounded(table)
    model = Model(
        record,
        fit.state.history,
        corpus.tokenizer,
        network,
        linear,
        initial_vectors=table,
        seen=fingerprints(inputs.data.texts),
        dev_seen=fingerprints(text for rows in (inputs.dev, *inputs.guessed) if rows for text in rows.texts),
        novelty_weights=novelty.weights,
        second_opinion=paired.second_opinion if paired else None,
    )
    profile = profile_of(model, corpus.all_sequences, trained.held_out_probabilities, novelty)
    return replace(model, record=replace(record, profile=profile))


def _without_paths(settings: SizedConfig) -> SizedConfig:
    """Models get shared, so a path is kept only if prediction needs it, as it needs contextual features."""
    teacher = settings.teacher
    vectors = settings.vectors
    if teacher.encoder and (folder := Path(teacher.encoder).expanduser()).is_dir():
        teacher = replace(teacher, encoder=folder.resolve().name)
    if vectors.file:
        vectors = replace(vectors, source=vectors.file.name)
    if vectors.contextual and (folder := Path(vectors.contextual).expanduser()).is_dir():
        vectors = replace(vectors, contextual=str(folder.resolve()))
    return replace(settings, teacher=teacher, vectors=vectors)
