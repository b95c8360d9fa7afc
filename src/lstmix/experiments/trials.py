"""The trials of a search for settings. Every trial has the same seed, and so the same dev rows."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from lstmix.config.dotted import as_toml
from lstmix.config.request import Request
from lstmix.config.schema import SizedConfig
from lstmix.core.clock import Clock
from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.files import explained
from lstmix.core.messages import counted
from lstmix.core.outputs import write_output
from lstmix.core.progress import Monitor, Stage
from lstmix.experiments.monitor import QuietMonitor
from lstmix.experiments.space import own_values, tidied
from lstmix.model.classifier import Model
from lstmix.model.folder import save_model
from lstmix.planning.facts import Facts
from lstmix.planning.recipe import choose_recipe
from lstmix.training.pipeline import train
from lstmix.training.run import Run

MODEL = "model"
BEST = "best.toml"
TRIALS = "trials.csv"

# Trials differ in length, so they are compared at twentieths of their runs.
_N_PARTS = 20
_FIRST_PRUNED_PART = 10
ENDED = (TrialState.COMPLETE, TrialState.PRUNED)


def open_search(path: Path, seed: int, monitor: Monitor) -> optuna.Study:
    with explained(path):
        # We hold the folder's lock, so the journal's can only be that of a process that was killed.
        path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
        try:
            storage = JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
            pruner = optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=_FIRST_PRUNED_PART)
            study = optuna.create_study(
                storage=storage, pruner=pruner, study_name="tune", direction="maximize", load_if_exists=True
            )
        except (ValueError, KeyError, TypeError) as error:
            raise LstmixError(f"{path} is damaged ({error}). Name a new folder.") from error
    # With its old seed, a resumed sampler would propose the same trials again.
    study.sampler = optuna.samplers.TPESampler(seed=(seed + len(study.trials)) % 2**32, n_startup_trials=5)
    for trial in trials_in(study, TrialState.RUNNING):
        study.tell(trial.number, state=TrialState.FAIL)
    if n_ended := len(trials_in(study, *ENDED)):
        monitor.note(f"Resuming after {counted(n_ended, 'trial')}.")
    return study


def trials_in(study: optuna.Study, *states: TrialState) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=states)


def best_trial(study: optuna.Study) -> FrozenTrial:
    """The earliest of equals, so that the recipe stands until something beats it."""
    return max(trials_in(study, TrialState.COMPLETE), key=lambda trial: trial.values[0])


def trial_line(
    trial: FrozenTrial, space: Mapping[str, Any], base: SizedConfig, metric: str
) -> dict[str, Any]:
    settings = own_values(base, space) | tidied(trial.params, base)
    state = trial.state.name.lower()
    seconds = trial.user_attrs["seconds"]
    return {
        "trial": trial.number,
        "state": state,
        f"dev_{metric}": trial.value,
        "seconds": seconds,
    } | settings


@dataclass(frozen=True)
class Trials:
    """`shared` has the word vectors and the encoder that all of them use."""

    study: optuna.Study
    facts: Facts
    shared: Run
    out: Path
    metric: str
    monitor: Monitor

    def run(self, trial: optuna.Trial, request: Request, seconds: float, share: float) -> bool:
        """Whether it ended without failing. `share` is how much of a whole run should fit in `seconds`."""
        started = time.monotonic()
        limits: dict[str, Any] = {"training.time_budget": seconds}
        asked = request.spelled_out
        if not (asked["training.eval_every"] or asked["training.epochs"]):
            limits["training.eval_every"] = math.ceil(share * asked["training.steps"] / _N_PARTS)
        recipe = choose_recipe(self.facts, request.with_settings(limits))
        run = replace(self.shared, monitor=_Pruning(self.monitor, trial, self.metric), clock=Clock(seconds))
        is_first = not trials_in(self.study, TrialState.COMPLETE)
        name = f"Trial {trial.number}"
        try:
            model = train(self.facts.inputs, recipe, run)
        except optuna.TrialPruned:
            trial.set_user_attr("seconds", round(time.monotonic() - started, 1))
            self.study.tell(trial, state=TrialState.PRUNED)
            self.monitor.note(f"{name}: stopped early, as it was behind.")
            return True
        except LstmixError as error:
            if is_first or isinstance(error, WriteError):
                raise
            self.study.tell(trial, state=TrialState.FAIL)
            self.monitor.warn(f"{name} failed: {error}")
            return False
        score = self._score(model)
        summary = model.record.summary
        if is_best := is_first or score > best_trial(self.study).values[0]:
            self._keep(model, request, trial)
        trial.set_user_attr("seconds", summary.seconds)
        self.study.tell(trial, score)
        cut = f", cut to {summary.n_steps:,} steps by the clock" * (summary.ended_by == "time budget")
        remark = ", the recipe as it stands" if is_first else ", the best so far" * is_best
        self.monitor.note(f"{name}{remark}: {score:.2%} on dev in {summary.seconds:.0f} s{cut}.")
        return True

    def _score(self, model: Model) -> float:
        summary = model.record.summary
        if summary.comparison and summary.comparison.metric == self.metric:
            return summary.comparison.model
        kept = next(line for line in model.history if line["step"] == summary.kept_step)
        return float(kept[f"dev_{self.metric}"])

    def _keep(self, model: Model, request: Request, trial: optuna.Trial) -> None:
        summary = model.record.summary
        length = {"training.eval_every": model.record.settings.training.eval_every}
        if summary.ended_by == "time budget":
            length["training.steps"] = summary.n_steps
        settings = request.with_settings({**length, "training.time_budget": None}).overrides
        save_model(model, self.out / MODEL, overwrite=True)
        header = f"# Trial {trial.number} of `lstmix tune`. Use it with `lstmix train --config`.\n\n"
        write_output(self.out / BEST, (header + as_toml(settings)).encode())


class _Pruning(QuietMonitor):
    """Stops a trial whose network is behind the median of the earlier ones."""

    def __init__(self, monitor: Monitor, trial: optuna.Trial, metric: str) -> None:
        super().__init__(monitor)
        self._trial = trial
        self._metric = metric
        self._share = 0.0
        self._part = -1

    def progress(self, stage: Stage, share: float | None) -> None:
        super().progress(stage, share)
        if stage is Stage.TRAINING:
            self._share = share or 0.0

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        part = round(self._share * _N_PARTS)
        if self._part < part < _N_PARTS:
            self._part = part
            self._trial.report(line[f"dev_{self._metric}"], part)
            if self._trial.should_prune():
                raise optuna.TrialPruned
