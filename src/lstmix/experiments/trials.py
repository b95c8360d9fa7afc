"""Searches for better settings with Optuna. Every trial has the same seed, and so the same dev rows."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from lstmix.config.loading import as_toml, changes, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.files import explained, write_file
from lstmix.core.messages import counted
from lstmix.core.progress import Monitor
from lstmix.data import Dataset
from lstmix.experiments.folder import JOURNAL, open_folder
from lstmix.experiments.monitor import Relay
from lstmix.experiments.space import own_values, search_space, tidied
from lstmix.experiments.tables import write_csv
from lstmix.model.classifier import Model
from lstmix.model.destination import check_destination
from lstmix.model.folder import save_model
from lstmix.training.corpus import build_corpus
from lstmix.training.pipeline import train
from lstmix.training.plan import make_plan
from lstmix.training.workspace import Workspace, describe_run

MODEL, BEST, TRIALS = "model", "best.toml", "trials.csv"

# A trial that is expected to need more than this share of the budget is squeezed into it.
_TRIAL_SHARE = 0.25
# Trials differ in length, so they are compared at twentieths of their runs.
_N_STAGES, _FIRST_PRUNED_STAGE = 20, 10
_MAX_FAILURES = 5
_ENDED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass(frozen=True)
class Findings:
    """`first` and `best` are dev scores, and `settings` is what the best trial changed."""

    n_trials: int
    n_pruned: int
    n_dev_rows: int
    metric: str
    first: float
    best: float
    settings: dict[str, Any]


def tune(
    data: Dataset,
    dev: Dataset | None,
    recipe: Config,
    out: Path,
    *,
    seconds: float,
    started: float,
    max_trials: int | None,
    fixed: set[str],
    device: str,
    monitor: Monitor,
) -> Findings:
    """Searches until `seconds` after `started`. The settings named in `fixed` are left as they are."""
    relay = Relay(monitor)
    corpus = build_corpus(data, dev, recipe, relay)
    if not len(corpus.dev):
        raise LstmixError(
            "No rows are held out, so trials cannot be compared. Pass --dev, or raise training.dev_share."
        )
    plan, n_dev_rows = make_plan(recipe, corpus), len(corpus.dev)
    metric = "macro_f1" if recipe.training.class_weight else corpus.task.metric
    # With the sizes fixed, a trial's time limit can shorten its run but never stretch it.
    base = updated(recipe, {"training.steps": plan.steps, "vectors.epochs": plan.word2vec_epochs})
    space = search_space(base, bool(data.unlabeled), fixed)
    limit = recipe.training.time_budget or _TRIAL_SHARE * seconds
    with open_folder(out, "tune", describe_run(data, dev, recipe), BEST) as vectors:
        check_destination(out / MODEL, overwrite=True)
        study = _open_study(out / JOURNAL, recipe.training.seed, monitor)
        trials = _Trials(study, data, dev, out, vectors, metric, device, monitor)
        n_failures = 0
        while n_failures < _MAX_FAILURES and len(_trials(study, *_ENDED)) < (max_trials or math.inf):
            left, complete = started + seconds - time.monotonic(), _trials(study, TrialState.COMPLETE)
            if complete and left < min(limit, *(trial.user_attrs["seconds"] for trial in complete)):
                break
            if not complete:
                study.enqueue_trial(own_values(base, space))
            trial = study.ask(space)
            config = updated(base, tidied(trial.params, base))
            # Later trials find their word vectors ready.
            cost = make_plan(updated(config, {"vectors.source": "random"} if complete else {}), corpus)
            is_squeezed = cost.cpu_seconds > limit or recipe.training.time_budget
            allowed = max(min(limit, left) if is_squeezed else left, 1e-3)
            has_ended = trials.run(trial, config, allowed, min(allowed / cost.cpu_seconds, 1.0))
            n_failures = 0 if has_ended else n_failures + 1
            write_csv(out / TRIALS, [_line(trial, space, base, metric) for trial in _trials(study, *_ENDED)])
        first, best = _trials(study, TrialState.COMPLETE)[0], _best(study)
        return Findings(
            n_trials=len(_trials(study, *_ENDED)),
            n_pruned=len(_trials(study, TrialState.PRUNED)),
            n_dev_rows=n_dev_rows,
            metric=metric,
            first=first.values[0],
            best=best.values[0],
            settings=changes(base, updated(base, tidied(best.params, base))),
        )


def _open_study(path: Path, seed: int, monitor: Monitor) -> optuna.Study:
    with explained(path):
        # We hold the folder's lock, so the journal's can only be that of a process that was killed.
        path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
        try:
            storage = JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
            pruner = optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=_FIRST_PRUNED_STAGE)
            study = optuna.create_study(
                storage=storage, pruner=pruner, study_name="tune", direction="maximize", load_if_exists=True
            )
        except (ValueError, KeyError, TypeError) as error:
            raise LstmixError(f"{path} is damaged ({error}). Name a new folder.") from error
    # With its old seed, a resumed sampler would propose the same trials again.
    study.sampler = optuna.samplers.TPESampler(seed=(seed + len(study.trials)) % 2**32, n_startup_trials=5)
    for trial in _trials(study, TrialState.RUNNING):
        study.tell(trial.number, state=TrialState.FAIL)
    if n_ended := len(_trials(study, *_ENDED)):
        monitor.note(f"Resuming after {counted(n_ended, 'trial')}.")
    return study


def _trials(study: optuna.Study, *states: TrialState) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=states)


def _best(study: optuna.Study) -> FrozenTrial:
    """The earliest of equals, so that the recipe stands until something beats it."""
    return max(_trials(study, TrialState.COMPLETE), key=lambda trial: trial.values[0])


def _line(trial: FrozenTrial, space: Mapping[str, Any], base: Config, metric: str) -> dict[str, Any]:
    settings = own_values(updated(base, tidied(trial.params, base)), space)
    state, seconds = trial.state.name.lower(), trial.user_attrs["seconds"]
    return {
        "trial": trial.number,
        "state": state,
        f"dev_{metric}": trial.value,
        "seconds": seconds,
    } | settings


@dataclass(frozen=True)
class _Trials:
    study: optuna.Study
    data: Dataset
    dev: Dataset | None
    out: Path
    vectors: Workspace
    metric: str
    device: str
    monitor: Monitor

    def run(self, trial: optuna.Trial, config: Config, seconds: float, share: float) -> bool:
        """Whether it ended without failing. `share` is how much of a whole run should fit in `seconds`."""
        started = time.monotonic()
        limits: dict[str, Any] = {"training.time_budget": seconds}
        if not (config.training.eval_every or config.training.epochs):
            limits["training.eval_every"] = math.ceil(share * (config.training.steps or 1) / _N_STAGES)
        is_first, name = not _trials(self.study, TrialState.COMPLETE), f"Trial {trial.number}"
        try:
            model = train(
                self.data,
                self.dev,
                updated(config, limits),
                device=self.device,
                monitor=_Pruning(self.monitor, trial, self.metric),
                shared_vectors=self.vectors,
            )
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
        score, summary = self._score(model), model.record.summary
        if is_best := is_first or score > _best(self.study).values[0]:
            self._keep(model, config, trial)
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

    def _keep(self, model: Model, config: Config, trial: optuna.Trial) -> None:
        summary = model.record.summary
        length = {"training.eval_every": model.record.settings.training.eval_every}
        if summary.ended_by == "time budget":
            length["training.steps"] = summary.n_steps
        config = updated(config, {**length, "training.time_budget": None})
        settings = changes(Config(), config) | own_values(config, trial.distributions)
        check_destination(self.out / MODEL, overwrite=True)
        save_model(model, self.out / MODEL)
        header = f"# Trial {trial.number} of `lstmix tune`. Use it with `lstmix train --config`.\n\n"
        write_file(self.out / BEST, (header + as_toml(settings)).encode())


class _Pruning(Relay):
    """Stops a trial whose network is behind the median of the earlier ones."""

    def __init__(self, monitor: Monitor, trial: optuna.Trial, metric: str) -> None:
        super().__init__(monitor)
        self._trial, self._metric, self._share, self._stage = trial, metric, 0.0, -1

    def progress(self, stage: str, share: float | None) -> None:
        super().progress(stage, share)
        if stage == "Training":
            self._share = share or 0.0

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        stage = round(self._share * _N_STAGES)
        if self._stage < stage < _N_STAGES:
            self._stage = stage
            self._trial.report(line[f"dev_{self._metric}"], stage)
            if self._trial.should_prune():
                raise optuna.TrialPruned
