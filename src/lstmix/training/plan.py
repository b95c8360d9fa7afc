"""Sizes a run from its data: fills in the settings that were left as `None`.

Work is counted, not timed, so that a seed gives one model however busy the machine is. The unit is one
token taken forwards and backwards through the default network.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lstmix.config.loading import updated
from lstmix.config.schema import Config, NetworkConfig, TrainingConfig, VectorsConfig
from lstmix.core.messages import duration
from lstmix.objective.mixed import terms_of
from lstmix.text.sequences import Sequences
from lstmix.training.corpus import Corpus
from lstmix.training.estimate import expected_seconds
from lstmix.training.stream import epoch

_MAX_WORK = 40e6
# Leaves time for an encoder's reading, and for the refit.
_MAX_REFITTED_WORK = 28e6
_LABELED_EPOCHS = 20
_UNLABELED_EPOCHS = 5
_MIN_STEPS = 300
# A small corpus with an encoder: reading takes much of the time, and the teacher's labels bear more passes.
_MAX_SMALL_WORK = 15e6
_SMALL_UNLABELED_EPOCHS = 10
_LEAST_SMALL_BATCH_TOKENS = 1_000
_TEXTS_PER_BATCH = 32
_MAX_BATCH_TOKENS = 4_000
_MIN_BATCH_TOKENS = 32
_N_EVALUATIONS = 20
_MIN_RATE = 0.25
# A generous time budget stretches a run by this much at most.
_MAX_STRETCH = 4

_WORD2VEC_EPOCHS = 25
_WORD2VEC_TOKENS = 20e6
# A large corpus still needs a few passes: with few labels, the vectors decide how good the teacher is.
_LEAST_WORD2VEC_EPOCHS = 7
_MAX_WORD2VEC_TOKENS = 150e6


@dataclass(frozen=True)
class Plan:
    """`config` has no sizes left open; they are repeated here as plain numbers."""

    config: Config
    steps: int
    batch_tokens: int
    labeled_rate: float
    unlabeled_rate: float
    eval_every: int
    word2vec_epochs: float
    cpu_seconds: float

    def __str__(self) -> str:
        terms = " + ".join(name.upper() for name in terms_of(self.config.objective))
        budget = self.config.training.time_budget
        n_texts = self.config.training.batch_texts
        size = f"{n_texts:,} texts" if n_texts else f"{self.batch_tokens:,} tokens"
        if budget and budget < self.cpu_seconds:
            return f"Plan: {terms}, in batches of {size}, for {duration(budget)}."
        return (
            f"Plan: {self.steps:,} steps of {terms}, in batches of {size}. "
            f"Expect about {duration(self.cpu_seconds)} on two CPU cores."
        )


def make_plan(config: Config, corpus: Corpus, work_share: float = 1.0) -> Plan:
    """The run may do `work_share` of the usual work at most."""
    config = _with_terms_placed(config, corpus)
    training = config.training
    texts = corpus.train.sequences
    token_limit = training.batch_tokens or _usual_batch_tokens(texts, _is_small(config))
    pace = _pace(config, corpus, token_limit, work_share)

    batches_per_epoch = len(epoch(texts, token_limit, np.random.default_rng(0), training.batch_texts))
    steps_per_epoch = batches_per_epoch / pace.labeled_rate
    steps = _n_steps(training, pace, steps_per_epoch)
    usual_interval = steps_per_epoch if training.epochs else min(steps, pace.usual_steps) / _N_EVALUATIONS
    eval_every = training.eval_every or math.ceil(usual_interval)

    n_tokens = len(corpus.all_sequences.ids)
    word2vec_epochs = config.vectors.epochs or _word2vec_epochs(n_tokens, steps / pace.usual_steps)

    sizes: dict[str, Any] = {
        "steps": steps,
        "batch_tokens": token_limit,
        "labeled_rate": pace.labeled_rate,
        "unlabeled_rate": pace.unlabeled_rate,
        "eval_every": eval_every,
    }
    config = updated(config, {"training": sizes, "vectors.epochs": word2vec_epochs})
    seconds = expected_seconds(config, corpus, steps * pace.step_work)
    return Plan(config, **sizes, word2vec_epochs=word2vec_epochs, cpu_seconds=seconds)


@dataclass(frozen=True)
class _Pace:
    """A rate is the share of the steps that have that kind of batch. `step_work` is a step's mean cost.

    `ample_steps` are as many as the data could use, and `usual_steps` as many of those as a run can afford.
    """

    labeled_rate: float
    unlabeled_rate: float
    step_work: float
    ample_steps: float
    usual_steps: float


def _is_small(config: Config) -> bool:
    return config.vectors.source == "encoder"


def _max_work(config: Config) -> float:
    if _is_small(config):
        return _MAX_SMALL_WORK
    return _MAX_REFITTED_WORK if config.vectors.has_encoder and config.training.refit else _MAX_WORK


def _usual_batch_tokens(texts: Sequences, is_small: bool) -> int:
    """A tiny set still makes four batches."""
    usual = max(_TEXTS_PER_BATCH * float(texts.lengths.mean()), is_small * _LEAST_SMALL_BATCH_TOKENS)
    wanted = min(usual, _MAX_BATCH_TOKENS, len(texts.ids) / 4)
    return max(round(wanted), _MIN_BATCH_TOKENS)


def _pace(config: Config, corpus: Corpus, token_limit: int, work_share: float) -> _Pace:
    training = config.training
    labeled = corpus.train.sequences
    batch_tokens = token_limit
    if training.batch_texts:
        batch_tokens = min(token_limit, math.ceil(training.batch_texts * labeled.lengths.mean()))
    labeled_passes = _passes(config, "labeled")
    unlabeled_passes = _passes(config, "unlabeled") if len(corpus.practice) else 0

    max_work = work_share * _max_work(config)
    unlabeled_epochs = _SMALL_UNLABELED_EPOCHS if _is_small(config) else _UNLABELED_EPOCHS

    # The steps that each kind of text would like, and how many of those fit if every step has both batches.
    labeled_steps = _LABELED_EPOCHS * len(labeled.ids) / batch_tokens
    n_unlabeled_tokens = len(corpus.practice.sequences.ids) if unlabeled_passes else 0
    unlabeled_steps = unlabeled_epochs * n_unlabeled_tokens / batch_tokens
    ample_steps = max(labeled_steps, unlabeled_steps, _MIN_STEPS)
    affordable_steps = min(ample_steps, max_work / (batch_tokens * (labeled_passes + unlabeled_passes)))

    # Few labels are soon learned by heart, so they skip steps. Many need most of the time, so the others do.
    labeled_rate = 1.0
    if unlabeled_passes:
        labeled_rate = training.labeled_rate or _rate(labeled_steps / affordable_steps)
    unlabeled_rate = training.unlabeled_rate or _rate(affordable_steps / labeled_steps)

    mean_passes = labeled_rate * labeled_passes + unlabeled_rate * unlabeled_passes
    step_work = batch_tokens * mean_passes * _relative_cost(config)
    usual_steps = max(min(ample_steps, max_work / step_work), _MIN_STEPS)
    return _Pace(labeled_rate, unlabeled_rate, step_work, ample_steps, usual_steps)


def _n_steps(training: TrainingConfig, pace: _Pace, steps_per_epoch: float) -> int:
    if training.steps:
        steps = training.steps
    elif training.epochs:
        steps = math.ceil(training.epochs * steps_per_epoch)
    elif training.time_budget:
        steps = round(_MAX_STRETCH * pace.ample_steps)  # The clock ends the run, if it comes first.
    else:
        steps = round(pace.usual_steps)
    return min(steps, training.max_steps or steps)


def _word2vec_epochs(n_tokens: int, stretch: float) -> float:
    """`stretch` is the run's length as a multiple of the usual. The result has three digits."""
    ceiling = min(max(_LEAST_WORD2VEC_EPOCHS * n_tokens, _WORD2VEC_TOKENS), _MAX_WORD2VEC_TOKENS)
    n_read = min(_WORD2VEC_EPOCHS * n_tokens, ceiling) * min(stretch, _MAX_STRETCH)
    return float(f"{min(n_read / n_tokens, 2 * _WORD2VEC_EPOCHS):.3g}")


def _rate(wanted: float) -> float:
    return round(min(max(wanted, _MIN_RATE), 1.0), 2)


def _with_terms_placed(config: Config, corpus: Corpus) -> Config:
    """With no unlabelled text, every loss is taken on the labelled batch, as in the paper's Table 6."""
    if len(corpus.unlabeled):
        return config
    return updated(config, {f"objective.{name}.on": "labeled" for name in terms_of(config.objective)})


def _passes(config: Config, kind: str) -> int:
    """How many times a step takes one of its batches through the network."""
    names = {name for name, term in terms_of(config.objective).items() if term.on in (kind, "both")}
    is_used = names or kind == "labeled" or config.teacher.weight or config.teacher.final_weight
    return 1 + ("at" in names) + 2 * ("vat" in names) if is_used else 0


def _relative_cost(config: Config) -> float:
    def products(network: NetworkConfig, vectors: VectorsConfig) -> int:
        hidden = network.n_units
        return hidden * (vectors.n_columns + hidden + 3 * hidden * (network.n_layers - 1))

    # A narrower network is not much faster: other costs take over.
    return max(products(config.network, config.vectors) / products(NetworkConfig(), VectorsConfig()), 0.5)
