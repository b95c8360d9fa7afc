"""Runs one of the papers' experiments: a grid of models, each over several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lstmix.config.request import Request
from lstmix.config.schema import SizedTrainingConfig
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import quoted
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.corpus.inputs import TrainingData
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
    request: Request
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
    request: Request,
    *,
    only: Sequence[str] = (),
    values: Sequence[float] = (),
) -> StudyPlan:
    """`only` names rows or curves, and `values` are the points of the curves."""
    from lstmix.corpus.building import build_corpus
    from lstmix.nn.hardware import choose_device
    from lstmix.planning.facts import Facts
    from lstmix.planning.recipe import choose_recipe
    from lstmix.planning.sizing import size_run

    # The papers' experiments are about whole words. An encoder takes part only if it is named, as a teacher.
    request = request.with_plain_choices()
    facts = Facts(inputs, choose_device("cpu"))
    config = choose_recipe(facts, request).settings
    extent = cache(lambda: build_corpus(inputs.data, inputs.dev, config, Monitor()).extent)

    def sized(settings: Mapping[str, Any]) -> SizedTrainingConfig:
        return size_run(extent(), choose_recipe(facts, request.with_settings(settings))).settings.training

    data = inputs.data
    rows = study.grid(Setup(request, config, sized, len(data.texts), len(data.unlabeled), values))
    return StudyPlan(study, rows, picked(rows, only), request, inputs)


def study(
    plan: StudyPlan, test: Dataset, out: Path, *, seeds: int, device: str, monitor: Monitor
) -> StudyTable:
    """Writes the tables and plots into `out`. A second call skips the runs that are done."""
    with extra_needed("report"):
        from lstmix.experiments.report import gains, shown
        from lstmix.experiments.study import run_study

    from lstmix.nn.hardware import choose_device
    from lstmix.planning.facts import Facts
    from lstmix.planning.recipe import choose_recipe

    recipe = choose_recipe(Facts(plan.inputs, choose_device(device)), plan.request)
    lines, failed = run_study(
        plan.study, plan.rows, plan.wanted, plan.inputs, test, recipe, out,
        n_seeds=seeds, device=device, monitor=monitor,
    )  # fmt: skip
    return StudyTable(list(map(shown, lines)), list(gains(lines)), failed, warnings=list(monitor.warnings))
