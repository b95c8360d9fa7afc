"""Sizes a run: its steps, its batches, and word2vec's passes.

Work is counted, not timed, so that a seed gives one model however busy the machine is. The unit is one
token taken forwards and backwards through a network of the default widths.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lstmix.config.dotted import flatten, nested
from lstmix.config.schema import Config, SizedConfig
from lstmix.corpus.batches import epoch
from lstmix.corpus.corpus import Extent
from lstmix.planning.recipe import Recipe

_LABELED_EPOCHS = 20
_MIN_STEPS = 300
_TEXTS_PER_BATCH = 32
_MAX_BATCH_TOKENS = 4_000
_MIN_BATCH_TOKENS = 32
_N_EVALUATIONS = 20
_MIN_RATE = 0.25
# A generous time budget stretches a run by this much at most.
_MAX_STRETCH = 4

# The refit's two parts each take this share of the main run's steps. The folds divide theirs.
_REFIT_SHARE = 0.3
_REFIT_LEARNING_RATE_SHARE = 0.5

_WORD2VEC_EPOCHS = 25
_WORD2VEC_TOKENS = 20e6
# A large corpus still needs a few passes: with few labels, the vectors decide how good the teacher is.
_LEAST_WORD2VEC_EPOCHS = 7
_MAX_WORD2VEC_TOKENS = 150e6


class Steps(NamedTuple):
    """Of the `main` run. A refit adds `n_folds` runs of `fold` steps, and `finish` steps on every label."""

    main: int
    n_folds: int = 0
    fold: int = 0
    finish: int = 0

    @property
    def total(self) -> int:
        return self.main + self.n_folds * self.fold + self.finish


@dataclass(frozen=True)
class Plan:
    """`settings` are the main run's, and go into the model. `step_work` is what a step costs on average."""

    settings: SizedConfig
    steps: Steps
    step_work: float

    def fold_settings(self) -> SizedConfig:
        return self._lasting(self.steps.fold)

    def finish_settings(self, *, has_collapsed: bool) -> SizedConfig:
        """The main run goes on at a lower rate, with its losses as it left them."""
        objective = replace(self.settings.objective, warmup=0.0, ramp=0.0)
        if has_collapsed:  # The network has weights from before that, and no rows would notice a second time.
            em, vat = (replace(term, weight=0.0) for term in (objective.em, objective.vat))
            objective = replace(objective, em=em, vat=vat)
        optimizer = self.settings.optimizer
        optimizer = replace(optimizer, learning_rate=_REFIT_LEARNING_RATE_SHARE * optimizer.learning_rate)
        return replace(self._lasting(self.steps.finish), objective=objective, optimizer=optimizer)

    def _lasting(self, n_steps: int) -> SizedConfig:
        """Scored only at the end, so that a fold's rows choose nothing."""
        return replace(
            self.settings, training=replace(self.settings.training, steps=n_steps, eval_every=n_steps)
        )


def size_run(extent: Extent, recipe: Recipe) -> Plan:
    """A size that the user fixed stands, and the others are fitted around it."""
    training = recipe.settings.training
    fixed = recipe.fixed_sizes
    token_limit = fixed.get("training.batch_tokens") or _usual_batch_tokens(extent, recipe)
    pace = _pace(extent, recipe, token_limit)

    n_batches = len(epoch(extent.lengths, token_limit, np.random.default_rng(0), training.batch_texts))
    steps_per_epoch = n_batches / pace.labeled_rate
    n_wanted = fixed.get("training.steps") or _n_steps(recipe.settings, pace, steps_per_epoch)
    least = recipe.sizing.min_refit_steps
    steps = _with_refit(n_wanted, extent.n_folds, least) if training.refit else Steps(n_wanted)
    if not training.dev_share:  # The main run has every label already.
        steps = steps._replace(finish=0)
    if training.max_steps:
        steps = _within(steps, training.max_steps, least)

    interval = steps_per_epoch if training.epochs else min(steps.main, pace.usual_steps) / _N_EVALUATIONS
    stretch = steps.main / pace.usual_steps
    sizes = {
        "training.batch_tokens": token_limit,
        "training.labeled_rate": pace.labeled_rate,
        "training.unlabeled_rate": pace.unlabeled_rate,
        "training.steps": steps.main,
        "training.eval_every": fixed.get("training.eval_every") or math.ceil(interval),
        "vectors.epochs": fixed.get("vectors.epochs") or _word2vec_epochs(extent.n_real_tokens, stretch),
    }
    settings = SizedConfig.checked(nested(flatten(recipe.settings.to_dict()) | sizes))
    return Plan(settings, steps, pace.step_work)


class _Pace(NamedTuple):
    """A rate is the share of the steps that have that kind of batch.

    `ample_steps` are as many as the data could use, and `usual_steps` as many of those as a run can afford.
    """

    labeled_rate: float
    unlabeled_rate: float
    step_work: float
    ample_steps: float
    usual_steps: float


def _usual_batch_tokens(extent: Extent, recipe: Recipe) -> int:
    """A tiny set still makes four batches."""
    usual = max(_TEXTS_PER_BATCH * float(extent.lengths.mean()), recipe.sizing.min_batch_tokens)
    wanted = min(usual, _MAX_BATCH_TOKENS, extent.n_train_tokens / 4)
    return max(round(wanted), _MIN_BATCH_TOKENS)


def _pace(extent: Extent, recipe: Recipe, token_limit: int) -> _Pace:
    config = recipe.settings
    max_work = recipe.sizing.max_work
    batch_tokens = token_limit
    if config.training.batch_texts:
        batch_tokens = min(token_limit, math.ceil(config.training.batch_texts * extent.lengths.mean()))
    labeled_passes = _passes(config, "labeled")
    unlabeled_passes = _passes(config, "unlabeled") if extent.n_pool_tokens else 0

    # The steps that each kind of text would like, and how many of those fit if every step has both batches.
    labeled_steps = _LABELED_EPOCHS * extent.n_train_tokens / batch_tokens
    n_pool_tokens = extent.n_pool_tokens if unlabeled_passes else 0
    unlabeled_steps = recipe.sizing.unlabeled_epochs * n_pool_tokens / batch_tokens
    ample_steps = max(labeled_steps, unlabeled_steps, _MIN_STEPS)
    affordable_steps = min(ample_steps, max_work / (batch_tokens * (labeled_passes + unlabeled_passes)))

    # Few labels are soon learned by heart, so they skip steps. Many need most of the time, so the others do.
    fixed = recipe.fixed_sizes
    labeled_rate = 1.0
    if unlabeled_passes:
        labeled_rate = fixed.get("training.labeled_rate") or _rate(labeled_steps / affordable_steps)
    unlabeled_rate = fixed.get("training.unlabeled_rate") or _rate(affordable_steps / labeled_steps)

    mean_passes = labeled_rate * labeled_passes + unlabeled_rate * unlabeled_passes
    step_work = batch_tokens * mean_passes * _relative_cost(config)
    usual_steps = max(min(ample_steps, max_work / step_work), _MIN_STEPS)
    return _Pace(labeled_rate, unlabeled_rate, step_work, ample_steps, usual_steps)


def _n_steps(config: Config, pace: _Pace, steps_per_epoch: float) -> int:
    if config.training.epochs:
        return math.ceil(config.training.epochs * steps_per_epoch)
    if config.training.time_budget:
        return round(_MAX_STRETCH * pace.ample_steps)  # The clock ends the run, if it comes first.
    return round(pace.usual_steps)


def _with_refit(n_steps: int, n_folds: int, least: int) -> Steps:
    least = min(least, n_steps)
    fold = max(round(_REFIT_SHARE / n_folds * n_steps), least) if n_folds else 0
    return Steps(n_steps, n_folds, fold, finish=max(round(_REFIT_SHARE * n_steps), least))


def _within(steps: Steps, limit: int, least: int) -> Steps:
    """Every part shrinks alike. Folds that only add rows go, if that leaves them too short to be of use."""
    if steps.finish and steps.total > limit and steps.fold * limit / steps.total < least:
        steps = Steps(steps.main, finish=steps.finish)
    if steps.total <= limit:
        return steps
    n_folds = min(steps.n_folds, limit - 1)
    fold = n_folds and max(steps.fold * limit // steps.total, 1)
    finish = steps.finish and max(steps.finish * limit // steps.total, 1)
    return Steps(limit - n_folds * fold - finish, n_folds, fold, finish)


def _word2vec_epochs(n_tokens: int, stretch: float) -> float:
    """`stretch` is the run's length as a multiple of the usual. The result has three digits."""
    ceiling = min(max(_LEAST_WORD2VEC_EPOCHS * n_tokens, _WORD2VEC_TOKENS), _MAX_WORD2VEC_TOKENS)
    n_read = min(_WORD2VEC_EPOCHS * n_tokens, ceiling) * min(stretch, _MAX_STRETCH)
    return float(f"{min(n_read / n_tokens, 2 * _WORD2VEC_EPOCHS):.3g}")


def _rate(wanted: float) -> float:
    return round(min(max(wanted, _MIN_RATE), 1.0), 2)


def _passes(config: Config, kind: str) -> int:
    """How many times a step takes one of its batches through the network."""
    names = {name for name, term in config.objective.losses.items() if term.on in (kind, "both")}
    is_used = names or kind == "labeled" or config.teacher.has_weight
    return 1 + ("at" in names) + 2 * ("vat" in names) if is_used else 0


def _relative_cost(config: Config) -> float:
    def products(each: Config) -> int:
        hidden = each.network.hidden_width
        return hidden * (each.vectors.width + hidden + 3 * hidden * (each.network.n_layers - 1))

    # A narrower network is not much faster: other costs take over.
    return max(products(config) / products(Config()), 0.5)
