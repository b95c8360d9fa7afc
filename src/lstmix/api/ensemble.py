"""Joins trained models into one, with weights that are chosen on dev rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstmix.api.inputs import read_labeled
from lstmix.core.arrays import Bools, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import either, listed
from lstmix.core.progress import Monitor, Stage
from lstmix.core.results import Result
from lstmix.core.version import VERSION
from lstmix.corpus.held_out import usable_dev
from lstmix.data import Dataset, ReadOptions
from lstmix.data.class_numbers import with_numbers
from lstmix.experiments.weights import choose_weights, interpolate
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.destination import check_destination
from lstmix.model.folder import load_model, save_model
from lstmix.model.record import MAX_MEMBERS, Record, SecondOpinionSummary
from lstmix.model.second_opinion import VectorCache, contents_of
from lstmix.pretrained.onnx_encoder import OnnxEncoder
from lstmix.tasks.shares import commonest
from lstmix.training.verdict import judge


class MemberScore(NamedTuple):
    """A model that was offered, its own dev score, and the weight that it got."""

    name: str
    score: float
    weight: float


@dataclass(frozen=True)
class Ensembling(Result):
    """`offered` has each model's own score on the dev rows, and the weight that it got."""

    model: Ensemble = field(repr=False)
    offered: list[MemberScore]


def ensemble(
    models: Sequence[Path],
    dev: Path,
    options: ReadOptions,
    out: Path,
    *,
    overwrite: bool,
    device: str,
    monitor: Monitor,
) -> Ensembling:
    """`dev` holds labelled texts that none of the `models` trained on."""
    check_destination(out, overwrite=overwrite)
    members = _members({str(path): load_model(path, device, whole=True) for path in models})
    first = next(iter(members.values()))
    rows = read_labeled(dev, first.record.completed(options), "Dev", monitor, first.task.rows)
    joined, offered = _joined(members, with_numbers(rows, first.labels), monitor)
    save_model(joined, out, overwrite=overwrite)
    return Ensembling(joined, offered, warnings=list(monitor.warnings))


def _members(models: Mapping[str, Classifier]) -> dict[str, Model]:
    """The single models, by name, once it is clear that they can be joined. An ensemble gives its members."""
    members: dict[str, Model] = {}
    for name, model in models.items():
        if isinstance(model, Ensemble):
            members |= {f"{name} (member {n})": member for n, member in enumerate(model.members, 1)}
        elif isinstance(model, Model):
            members[name] = model
    if not 2 <= len(members) <= MAX_MEMBERS:
        raise LstmixError(
            f"An ensemble takes 2 to {MAX_MEMBERS} different models, and not {len(members)}. "
            f"{either(command='`lstmix train --seed N`', python='seed=N')} gives another model for each N."
        )
    (first_name, first), *others = members.items()
    for name, other in others:
        if (other.task.name, other.labels) != (first.task.name, first.labels):
            raise LstmixError(
                f"{first_name} is a {first.task.name} model of {listed(first.labels)}, and {name} a "
                f"{other.task.name} model of {listed(other.labels)}. Train them on the same labels."
            )
        if other.record.export != first.record.export:
            raise LstmixError(
                f"{first_name} and {name} are not exported alike. "
                "Join the folders that training wrote, and export the ensemble."
            )
    _share_encoders(members.values())
    return members


def _share_encoders(models: Iterable[Model]) -> None:
    """So that an encoder which several of them have is opened once."""
    encoders: dict[tuple[bytes, str, bool], OnnxEncoder] = {}
    for model in models:
        if second := model.second_opinion:
            shared = encoders.setdefault(contents_of(second.encoder), second.encoder)
            model.second_opinion = replace(second, encoder=shared)


def _joined(
    members: Mapping[str, Model], dev: Dataset, monitor: Monitor
) -> tuple[Ensemble, list[MemberScore]]:
    """Members that get no weight are left out."""
    models = list(members.values())
    if any(model.rule for model in models):
        monitor.warn("The ensemble answers every text, though a member would not. Calibrate it in its turn.")
    tasks = [model.task for model in models]
    dev = usable_dev(dev, tasks[0], monitor)
    texts = dev.texts
    targets = tasks[0].targets(dev.labels)
    probabilities: list[Floats] = []
    cache = VectorCache()
    for model in models:
        monitor.progress(Stage.SCORING_DEV, len(probabilities) / len(models))
        probabilities.append(model.score(texts, cache).probabilities)
    weights = choose_weights(tasks, probabilities, targets)
    task, mixed = interpolate(tasks, probabilities, weights)
    order = [index for index in np.argsort(-weights, kind="stable") if weights[index]]
    kept = [models[index] for index in order]
    first = models[order[0]].record
    summary = {
        "seconds": round(sum(model.record.summary.seconds for model in kept), 1),
        "unmeasured": None,
        "comparison": judge(task, task.chosen(mixed), None, commonest(targets), targets).comparison,
    }
    record = replace(
        first,
        lstmix_version=VERSION,
        members=weights[order].tolist(),
        thresholds=task.thresholds,
        rule=None,  # A member's promise says nothing of the mixture.
        summary=replace(first.summary, **summary),
        shows_rare_words=any(model.record.shows_rare_words for model in kept),
    )
    record = _with_second_opinion(record, kept, texts, targets)
    candidates = [
        MemberScore(name, own.scores(own.chosen(each), targets)[own.metric], float(weight))
        for name, own, each, weight in zip(members, tasks, probabilities, weights, strict=True)
    ]
    return Ensemble(record, [], kept), candidates


def _with_second_opinion(record: Record, members: list[Model], texts: list[str], targets: Bools) -> Record:
    """As in one model's record, the top-level thresholds are then for the small models alone."""
    pairing = next(filter(None, (member.record.second_opinion for member in members)), None)
    if not pairing:
        return record
    small = [member.small() for member in members]
    probabilities = [each.probabilities(texts) for each in small]
    task, mixed = interpolate([each.task for each in small], probabilities, np.array(record.members))
    is_unsure = [member.is_unsure(each) for member, each in zip(members, probabilities, strict=True)]
    summary = SecondOpinionSummary(
        share=float(np.any(is_unsure, 0).mean()),
        small_score=task.scores(task.chosen(mixed), targets)[task.metric],
    )
    return replace(
        record,
        thresholds=task.thresholds,
        second_opinion=replace(pairing, thresholds=record.thresholds, rule=None),
        summary=replace(record.summary, second_opinion=summary),
    )
