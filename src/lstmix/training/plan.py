"""Sizes a run from its data: fills in the settings that were left as `None`.

Work is counted, not timed, so that a seed gives one model however busy the machine is. The unit is one
token taken forwards and backwards through the default network.
"""

import math
from dataclasses import dataclass

import numpy as np

from lstmix.config.loading import updated
from lstmix.config.schema import Config, NetworkConfig, VectorsConfig
from lstmix.objective.mixed import terms_of
from lstmix.training.corpus import Corpus
from lstmix.training.stream import epoch

_MAX_WORK = 40e6
_LABELED_EPOCHS, _UNLABELED_EPOCHS = 20, 5
_MIN_STEPS = 300
_TEXTS_PER_BATCH, _MAX_BATCH_TOKENS = 32, 4_000
_MIN_RATE = 0.25
# A generous time budget stretches a run by this much at most.
_MAX_STRETCH = 4

_WORD2VEC_EPOCHS, _WORD2VEC_TOKENS = 25, 20e6
# A large corpus still needs a few passes: with few labels, the vectors decide how good the teacher is.
_LEAST_WORD2VEC_EPOCHS, _MAX_WORD2VEC_TOKENS = 3, 60e6

# Measured on two cores. They inform the user and `tune`, and never size a run.
_WORK_PER_SECOND, _WORD2VEC_TOKENS_PER_SECOND = 130_000, 200_000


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
        budget, n_texts = self.config.training.time_budget, self.config.training.batch_texts
        size = f"{n_texts:,} texts" if n_texts else f"{self.batch_tokens:,} tokens"
        if budget and budget < self.cpu_seconds:
            return f"Plan: {terms}, in batches of {size}, for {duration(budget)}."
        return (
            f"Plan: {self.steps:,} steps of {terms}, in batches of {size}. "
            f"Expect about {duration(self.cpu_seconds)} on two CPU cores."
        )


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6_000 else f"{seconds / 3600:.1f} h"


def make_plan(config: Config, corpus: Corpus) -> Plan:
    config = _with_terms_placed(config, corpus)
    training, texts = config.training, corpus.train.texts
    n_tokens, n_more_tokens = len(texts.ids), len(corpus.unlabeled.ids)
    usual_batch = min(_TEXTS_PER_BATCH * float(texts.lengths.mean()), _MAX_BATCH_TOKENS, n_tokens / 4)
    limit = training.batch_tokens or max(round(usual_batch), 32)
    batch_tokens = (
        min(limit, math.ceil(training.batch_texts * texts.lengths.mean())) if training.batch_texts else limit
    )
    labeled_passes, unlabeled_passes = (
        _passes(config, "labeled"),
        _passes(config, "unlabeled") * bool(n_more_tokens),
    )

    # Not every step has both batches: few labels are soon learned by heart, and many need most of the time.
    labeled_steps = _LABELED_EPOCHS * n_tokens / batch_tokens
    unlabeled_steps = _UNLABELED_EPOCHS * n_more_tokens / batch_tokens if unlabeled_passes else 0
    ample = max(labeled_steps, unlabeled_steps, _MIN_STEPS)
    reachable = min(ample, _MAX_WORK / (batch_tokens * (labeled_passes + unlabeled_passes)))
    rate = (training.labeled_rate or _rate(labeled_steps / reachable)) if unlabeled_passes else 1.0
    more_rate = training.unlabeled_rate or _rate(reachable / labeled_steps)
    step_work = batch_tokens * (rate * labeled_passes + more_rate * unlabeled_passes) * _relative_cost(config)

    usual = max(min(ample, _MAX_WORK / step_work), _MIN_STEPS)
    epoch_steps = len(epoch(texts, limit, np.random.default_rng(0), training.batch_texts)) / rate
    if training.steps:
        steps = training.steps
    elif training.epochs:
        steps = math.ceil(training.epochs * epoch_steps)
    else:
        steps = round(_MAX_STRETCH * ample if training.time_budget else usual)
    steps = min(steps, training.max_steps or steps)

    n_all = len(corpus.all_texts.ids)
    most = min(max(_LEAST_WORD2VEC_EPOCHS * n_all, _WORD2VEC_TOKENS), _MAX_WORD2VEC_TOKENS)
    word2vec_tokens = min(_WORD2VEC_EPOCHS * n_all, most) * min(steps / usual, _MAX_STRETCH)
    epochs = config.vectors.epochs or float(f"{min(word2vec_tokens / n_all, 2 * _WORD2VEC_EPOCHS):.3g}")
    word2vec_seconds = epochs * n_all / _WORD2VEC_TOKENS_PER_SECOND * (config.vectors.source == "word2vec")
    eval_every = training.eval_every or math.ceil(epoch_steps if training.epochs else min(steps, usual) / 20)
    rates = {"labeled_rate": rate, "unlabeled_rate": more_rate}
    filled = {"batch_tokens": limit, "steps": steps, "eval_every": eval_every, **rates}
    config = updated(config, {"training": filled, "vectors.epochs": epochs})
    seconds = steps * step_work / _WORK_PER_SECOND + word2vec_seconds
    return Plan(config, steps, limit, rate, more_rate, eval_every, epochs, seconds)


def _rate(wanted: float) -> float:
    return round(min(max(wanted, _MIN_RATE), 1.0), 2)


def _with_terms_placed(config: Config, corpus: Corpus) -> Config:
    """With no unlabelled text, every loss is taken on the labelled batch, as in the paper's Table 6."""
    if len(corpus.unlabeled):
        return config
    return updated(config, {f"objective.{name}.on": "labeled" for name in terms_of(config.objective)})


def _passes(config: Config, side: str) -> int:
    """How many times a step takes one of its batches through the network."""
    names = {name for name, term in terms_of(config.objective).items() if term.on in (side, "both")}
    is_used = names or side == "labeled" or config.teacher.weight or config.teacher.final_weight
    return 1 + ("at" in names) + 2 * ("vat" in names) if is_used else 0


def _relative_cost(config: Config) -> float:
    def products(network: NetworkConfig, vectors: VectorsConfig) -> int:
        hidden = network.hidden_width
        return hidden * (vectors.width + hidden + 3 * hidden * (network.n_layers - 1))

    # A narrower network is not much faster: other costs take over.
    return max(products(config.network, config.vectors) / products(NetworkConfig(), VectorsConfig()), 0.5)
