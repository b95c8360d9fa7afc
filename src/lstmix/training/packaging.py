"""The last stage: what a run has made, as a model with its record."""

from dataclasses import replace
from pathlib import Path

import torch

from lstmix.config.dotted import changes, flatten
from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Floats
from lstmix.core.packing import rounded
from lstmix.core.version import VERSION
from lstmix.data import Dataset
from lstmix.linear.model import LinearModel
from lstmix.model.classifier import Model
from lstmix.model.overlap import fingerprints
from lstmix.model.record import Columns, Record, Summary
from lstmix.planning.recipe import Recipe
from lstmix.training.assessment import Assessment
from lstmix.training.fitting import Fit
from lstmix.training.profile import profile_of
from lstmix.training.run import Run


def summary_of(fit: Fit, assessment: Assessment, data: Dataset, unmeasured: str | None, run: Run) -> Summary:
    """`data` is the user's own. With a reason why the model is `unmeasured`, the verdict is left out."""
    verdict = None if unmeasured else assessment.verdict
    if verdict and verdict.is_bad_news:
        run.monitor.warn(verdict.comparison.verdict)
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
    )


def record_of(
    fit: Fit, assessment: Assessment, summary: Summary, data: Dataset, recipe: Recipe, settings: SizedConfig
) -> Record:
    task = assessment.task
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
        calibration=assessment.calibration,
        settings=_without_paths(settings),
        asked=changes(flatten(settings.to_dict()), recipe.request.spelled_out),
        summary=summary,
        columns=Columns(
            text=given.text_columns, label=given.label_columns, label_separator=given.label_separator
        ),
    )


def model_of(fit: Fit, linear: LinearModel | None, table: Floats, record: Record, data: Dataset) -> Model:
    network = fit.network
    corpus = fit.lesson.corpus
    if record.settings.text.pieces:  # Its tables are large, and can then be saved in a quarter of the space.
        network.table.data.copy_(torch.from_numpy(rounded(network.arrays()["table"])))
        linear = linear and replace(linear, weights=rounded(linear.weights))
        table = rounded(table)
    model = Model(
        record, fit.state.history, corpus.tokenizer, network, linear, table, fingerprints(data.texts)
    )
    held_out = model.task.probabilities(fit.held_out.blended(record.calibration))
    return replace(model, record=replace(record, profile=profile_of(model, corpus.all_sequences, held_out)))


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
