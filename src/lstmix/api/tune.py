"""Searches for better settings with Optuna, and keeps the best model."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optuna.trial import TrialState

from lstmix.config.dotted import changes, flatten
from lstmix.config.request import DEFAULTS, Request
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.corpus.inputs import TrainingData
from lstmix.experiments.folder import JOURNAL, choices_in, open_folder
from lstmix.experiments.space import own_values, search_space, tidied
from lstmix.experiments.tables import write_csv
from lstmix.experiments.trials import (
    BEST,
    ENDED,
    MODEL,
    TRIALS,
    Trials,
    best_trial,
    open_search,
    trial_line,
    trials_in,
)
from lstmix.model.destination import check_destination
from lstmix.nn.hardware import choose_device
from lstmix.planning.decision import Decision
from lstmix.planning.estimate import expected_seconds
from lstmix.planning.facts import Facts
from lstmix.planning.preview import preview
from lstmix.planning.recipe import choose_recipe
from lstmix.planning.sizing import size_run
from lstmix.teachers import teachers_for
from lstmix.training.description import describe_run
from lstmix.training.pipeline import prepare
from lstmix.training.run import Run

_ONE_SPLIT = Decision(
    "Trials are compared on one set of held-out rows, so none is refitted.",
    {"training.dev_share": DEFAULTS["training.dev_share"], "training.refit": False},
)
# A trial that is expected to need more than this share of the budget is squeezed into it.
_TRIAL_SHARE = 0.25
_MAX_FAILURES = 5


@dataclass(frozen=True)
class Findings(Result):
    """`first` and `best` are dev scores, and `settings` is what the best trial changed.

    `model` is the folder of the best model, and `config` the file of its settings.
    """

    n_trials: int
    n_pruned: int
    n_dev_rows: int
    metric: str
    first: float
    best: float
    settings: dict[str, Any]
    model: Path
    config: Path


def tune(
    inputs: TrainingData,
    request: Request,
    out: Path,
    *,
    seconds: float,
    started: float,
    max_trials: int | None,
    fixed: Mapping[str, Any],
    device: str,
    monitor: Monitor,
) -> Findings:
    """Searches until `seconds` after `started`. The settings named in `fixed` are left as they are."""
    facts = Facts(inputs, choose_device(device))
    recipe = choose_recipe(facts, request, [_ONE_SPLIT, *choices_in(out)])
    monitor.warn_all(preview(facts, recipe).warnings)
    teachers = teachers_for(inputs, recipe.settings)
    shared = Run(facts.device, monitor)
    _, corpus = prepare(inputs, teachers, recipe, shared)
    n_dev_rows = len(corpus.dev)
    if not n_dev_rows:
        raise LstmixError(
            "No rows are held out, so trials cannot be compared. "
            f"Pass {option('dev')}, or raise training.dev_share."
        )
    extent = corpus.extent
    base = size_run(extent, recipe).settings
    metric = "macro_f1" if base.training.class_weight else corpus.task.metric
    # With these fixed, a trial's time limit can shorten its run, but not stretch it or drop its encoder.
    lengths = {"training.steps": base.training.steps, "vectors.epochs": base.vectors.epochs}
    request = request.with_settings(recipe.choices | lengths)
    space = search_space(base, bool(extent.n_pool_tokens), set(flatten(fixed)))
    limit = base.training.time_budget or _TRIAL_SHARE * seconds
    with open_folder(out, "tune", describe_run(inputs, recipe), BEST, monitor) as vectors:
        check_destination(out / MODEL, overwrite=True)
        study = open_search(out / JOURNAL, base.training.seed, monitor)
        trials = Trials(study, facts, replace(shared, shared_vectors=vectors), out, metric, monitor)
        n_failures = 0
        while n_failures < _MAX_FAILURES and len(trials_in(study, *ENDED)) < (max_trials or math.inf):
            left = started + seconds - time.monotonic()
            complete = trials_in(study, TrialState.COMPLETE)
            if complete and left < min(limit, *(trial.user_attrs["seconds"] for trial in complete)):
                break
            if not complete:
                study.enqueue_trial(own_values(base, space))
            trial = study.ask(space)
            varied = request.with_settings(tidied(trial.params, base))
            reading, fitting = expected_seconds(
                size_run(extent, choose_recipe(facts, varied)), extent, teachers
            )
            # Later trials find their word vectors ready, and the texts read.
            cost = fitting if complete else reading + fitting
            is_squeezed = cost > limit or base.training.time_budget
            allowed = max(min(limit, left) if is_squeezed else left, 1e-3)
            has_ended = trials.run(trial, varied, allowed, min(allowed / cost, 1.0))
            n_failures = 0 if has_ended else n_failures + 1
            write_csv(
                out / TRIALS, [trial_line(trial, space, base, metric) for trial in trials_in(study, *ENDED)]
            )
        first = trials_in(study, TrialState.COMPLETE)[0]
        best = best_trial(study)
        return Findings(
            n_trials=len(trials_in(study, *ENDED)),
            n_pruned=len(trials_in(study, TrialState.PRUNED)),
            n_dev_rows=n_dev_rows,
            metric=metric,
            first=first.values[0],
            best=best.values[0],
            settings=changes(own_values(base, space), tidied(best.params, base)),
            model=out / MODEL,
            config=out / BEST,
            warnings=list(monitor.warnings),
        )
