"""Runs one of the papers' experiments: a grid of models, each over several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lstmix.api.inputs import TrainingData
from lstmix.config.loading import updated
from lstmix.config.schema import Config, TrainingConfig
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import quoted
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.data import Dataset
from lstmix.experiments.grid import Setup, Study, Variant, picked
from lstmix.experiments.studies import STUDIES

NAMES = list(STUDIES)


@dataclass(frozen=True)
class StudyPlan:
    """The study's whole grid of `rows`, and those of them that are `wanted` now."""

    study: Study
    rows: list[Variant]
    wanted: list[Variant]
    recipe: Config
    inputs: TrainingData


@dataclass(frozen=True)
class StudyTable(Result):
    """`rows` has the table's cells by their headings, and `failed` names the runs that it lacks."""

    rows: list[dict[str, str]]
    remarks: list[str]
    failed: list[str]


def find_study(name: str) -> Study:
    if name not in STUDIES:
        raise LstmixError(f"There is no study {quoted(name)}. Choose one of: {', '.join(STUDIES)}.")
    return STUDIES[name]


def plan_study(
    study: Study,
    inputs: TrainingData,
    recipe: Config,
    *,
    only: Sequence[str] = (),
    values: Sequence[float] = (),
) -> StudyPlan:
    """`only` names rows or curves, and `values` are the points of the curves."""
    from lstmix.training.choices import PLAIN_CHOICES, filled
    from lstmix.training.corpus import build_corpus
    from lstmix.training.plan import make_plan

    # The papers' experiments are about whole words. An encoder takes part only if it is named, as a teacher.
    recipe = filled(recipe, PLAIN_CHOICES)
    corpus = cache(lambda: build_corpus(*inputs, recipe, Monitor()))

    def sized(settings: Mapping[str, Any]) -> TrainingConfig:
        return make_plan(updated(recipe, settings), corpus()).config.training

    rows = study.grid(Setup(recipe, sized, len(inputs.data.texts), len(inputs.data.unlabeled), values))
    return StudyPlan(study, rows, picked(rows, only), recipe, inputs)


def study(
    plan: StudyPlan, test: Dataset, out: Path, *, seeds: int, device: str, monitor: Monitor
) -> StudyTable:
    """Writes the tables and plots into `out`. A second call skips the runs that are done."""
    with extra_needed("report"):
        from lstmix.experiments.report import gains, shown
        from lstmix.experiments.study import run_study

    lines, failed = run_study(
        plan.study, plan.rows, plan.wanted, *plan.inputs, test, plan.recipe, out,
        n_seeds=seeds, device=device, monitor=monitor,
    )  # fmt: skip
    return StudyTable(list(map(shown, lines)), list(gains(lines)), failed, warnings=list(monitor.warnings))
