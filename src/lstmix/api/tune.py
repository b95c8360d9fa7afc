"""Searches for better settings with Optuna, and keeps the best model."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.trial import TrialState

from lstmix.api.inputs import TrainingData
from lstmix.config.loading import changes, flatten, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.experiments.folder import JOURNAL, open_folder, settings_in
from lstmix.experiments.monitor import QuietMonitor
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
from lstmix.training.choices import as_begun, filled, settled
from lstmix.training.corpus import DEV_SHARE
from lstmix.training.plan import make_plan
from lstmix.training.preparation import open_reader, prepare_corpus
from lstmix.training.workspace import describe_run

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
    recipe: Config,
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
    data, dev = inputs
    quiet = QuietMonitor(monitor)
    # Trials are compared on one set of held-out rows, so none is refitted.
    recipe = filled(as_begun(recipe, settings_in(out)), {"training.dev_share": DEV_SHARE})
    recipe = settled(recipe, data, dev, monitor)
    reader = open_reader(recipe, choose_device(device), monitor)
    corpus, _ = prepare_corpus(data, dev, recipe, reader, quiet)
    if not len(corpus.dev):
        raise LstmixError(
            "No rows are held out, so trials cannot be compared. "
            f"Pass {option('dev')}, or raise training.dev_share."
        )
    plan = make_plan(recipe, corpus)
    n_dev_rows = len(corpus.dev)
    metric = "macro_f1" if recipe.training.class_weight else corpus.task.metric
    # With the sizes fixed, a trial's time limit can shorten its run but never stretch it.
    base = updated(recipe, {"training.steps": plan.steps, "vectors.epochs": plan.word2vec_epochs})
    space = search_space(base, bool(len(corpus.practice)), set(dict(flatten(fixed))))
    limit = recipe.training.time_budget or _TRIAL_SHARE * seconds
    with open_folder(out, "tune", describe_run(data, dev, recipe), BEST) as vectors:
        check_destination(out / MODEL, overwrite=True)
        study = open_search(out / JOURNAL, recipe.training.seed, monitor)
        trials = Trials(study, data, dev, out, vectors, reader, metric, device, monitor)
        n_failures = 0
        while n_failures < _MAX_FAILURES and len(trials_in(study, *ENDED)) < (max_trials or math.inf):
            left = started + seconds - time.monotonic()
            complete = trials_in(study, TrialState.COMPLETE)
            if complete and left < min(limit, *(trial.user_attrs["seconds"] for trial in complete)):
                break
            if not complete:
                study.enqueue_trial(own_values(base, space))
            trial = study.ask(space)
            config = updated(base, tidied(trial.params, base))
            # Later trials find their word vectors ready, and the texts read.
            spared = {"vectors.epochs": 1e-9, "teacher.encoder": None} if complete else {}
            cost = make_plan(updated(config, spared), corpus)
            is_squeezed = cost.cpu_seconds > limit or recipe.training.time_budget
            allowed = max(min(limit, left) if is_squeezed else left, 1e-3)
            has_ended = trials.run(trial, config, allowed, min(allowed / cost.cpu_seconds, 1.0))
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
            settings=changes(base, updated(base, tidied(best.params, base))),
            model=out / MODEL,
            config=out / BEST,
            warnings=list(monitor.warnings),
        )
