"""Labels from a language model, rules or an old system. The trusted rows decide how far to believe them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays, Bools, Floats, Ints
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, option, setting
from lstmix.core.progress import Stage
from lstmix.corpus.corpus import Corpus, Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, match_labels
from lstmix.data.merging import text_key
from lstmix.linear.fitting import LinearLearner
from lstmix.model.head import features_of
from lstmix.tasks.base import Task
from lstmix.tasks.confusion import Weighed, weigh_guesses
from lstmix.tasks.scaling import fit_scale
from lstmix.teachers.base import Role, SoftLabels, Teacher, Tools
from lstmix.teachers.pool import as_sure_as
from lstmix.text.texts import Texts

# The encoder reads this much of the guessed texts first, in this share of the time.
_MAX_READ_TOKENS = 300_000
_TIME_SHARE = 0.2
# Of logistic regression: the inverse of the penalty on the weights, as in scikit-learn.
_C = 3.0
_MAX_ITERATIONS = 25
# How much of what the guesses say may be believed, in the order in which it is tried.
_BELIEFS = (1.0, 0.5, 0.25)
_MAX_TRIAL_TOKENS = 300_000
# How far the guesses may raise a trial's summed log loss, in standard errors: about that loss's square root.
# It is wide, as the other teachers have seen the training rows, and that flatters their labels.
_TOLERANCE = 4.0
# The measured pace of `correct`, over all of a run's splits, for the plan's estimate of time.
_TOKENS_PER_SECOND = 15_000


class Guesses(NamedTuple):
    """One source's `targets`, for these `rows` of some texts."""

    rows: Ints
    targets: Bools


class GuessedTeacher(Teacher):
    name = "guessed"

    @classmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        if inputs.guessed and not config.teacher.has_weight:
            raise LstmixError(
                f"Guessed labels reach a model through its teachers, and this run has none. "
                f"Pass {setting('teacher.weight', 1)}, or leave out {option('guessed')}."
            )
        return bool(inputs.guessed)

    def role(self, extent: Extent) -> Role:
        n_guesses = sum(len(source.texts) for source in self.inputs.guessed)
        n_tokens = min(n_guesses * float(extent.lengths.mean()), _MAX_TRIAL_TOKENS)
        labels = counted(n_guesses, "guessed label")
        sentence = f"The labelled rows decide how far to believe {labels} for those texts."
        return Role(sentence, n_tokens / _TOKENS_PER_SECOND)

    def prepare(self, corpus: Corpus, learner: LinearLearner, tools: Tools) -> Arrays:
        """The encoder's vectors for as many of the texts as it has time for."""
        if not tools.encodings:
            return {}
        rows = np.unique(np.concatenate([self._in_pool(each, corpus).rows for each in self._sources]))
        texts = corpus.unlabeled.take(rows)
        tools.encodings.read(
            texts.raw,
            texts.sequences.lengths,
            max_tokens=_MAX_READ_TOKENS,
            seconds=tools.clock.allow(_TIME_SHARE),
            seed=self.config.training.seed,
            report=partial(tools.monitor.progress, Stage.ENCODING_UNLABELED),
        )
        read, vectors = tools.encodings.known(texts.raw)
        return {"rows": rows[read], "features": features_of(vectors, vectors.mean(0))} if len(read) else {}

    def correct(
        self, corpus: Corpus, learner: LinearLearner, so_far: Callable[[Ints], Floats], prepared: Arrays
    ) -> SoftLabels | None:
        sources = [(source, self._in_pool(source, corpus)) for source in self._sources]
        rows = np.unique(np.concatenate([guesses.rows for _, guesses in sources]))
        if not len(rows):
            return None
        logits = so_far(rows)
        # Each source errs in its own way.
        for source, guesses in sources:
            if not len(guesses.rows):
                continue
            own = np.searchsorted(rows, guesses.rows)
            weighed = weigh_source(source, guesses, logits[own], corpus)
            change = weighed.evidence + _shared_evidence(corpus.task, weighed, guesses.rows, prepared)
            belief = _belief(corpus, learner, corpus.unlabeled.take(guesses.rows), weighed.prior, change)
            logits[own] = weighed.prior + belief * change
        return SoftLabels(rows, logits)

    @property
    def _sources(self) -> tuple[Dataset, ...]:
        """With their texts as the corpus has them."""
        return self.inputs.as_read(self.config.text).guessed

    def _in_pool(self, source: Dataset, corpus: Corpus) -> Guesses:
        """A text that a person has labelled takes no guess, even as an unlabelled copy."""
        labeled = set(map(text_key, [*corpus.train.raw, *corpus.dev.raw]))
        guesses = guesses_for(corpus.unlabeled.raw, source, corpus.task)
        is_free = np.array([text_key(corpus.unlabeled.raw[row]) not in labeled for row in guesses.rows], bool)
        return Guesses(guesses.rows[is_free], guesses.targets[is_free])


def guesses_for(texts: list[str], source: Dataset, task: Task) -> Guesses:
    """Those of the `texts` for which `source` has a guess. Of several, the last counts."""
    by_text = dict(zip(map(text_key, source.texts), match_labels(source.labels, task.labels), strict=True))
    found = {row: by_text[key] for row, key in enumerate(map(text_key, texts)) if key in by_text}
    return Guesses(np.array(list(found), np.int64), task.targets(list(found.values())))


def weigh_source(source: Dataset, guesses: Guesses, logits: Floats, corpus: Corpus) -> Weighed:
    """Where the source has also guessed at a training row, its confusion can be seen directly."""
    checked = guesses_for(corpus.train.raw, source, corpus.task)
    known = corpus.train.targets[checked.rows]
    return weigh_guesses(corpus.task, logits, guesses.targets, known, checked.targets)


def _shared_evidence(task: Task, weighed: Weighed, rows: Ints, prepared: Arrays) -> Floats:
    """What the guesses of similar texts add to a text's logits. It is 0 where the encoder has not read.

    A logistic regression corrects the prior, so as to make the guesses likely under their confusion.
    """
    shared = np.zeros_like(weighed.prior)
    _, read, places = np.intersect1d(rows, prepared.get("rows", []), return_indices=True)
    if not len(read):
        return shared
    features = prepared["features"][places]
    prior, evidence = weighed.prior[read], weighed.evidence[read]
    # Any targets would do, as the difference of the two losses depends on them only by a constant.
    targets = task.chosen(task.probabilities(prior))
    shape = (features.shape[1], prior.shape[1])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = prior + features @ flat.reshape(shape).astype(np.float32)
        loss = task.log_loss(logits, targets) - task.log_loss(logits + evidence, targets)
        gradient = features.T @ (task.probabilities(logits) - task.probabilities(logits + evidence))
        return loss + flat @ flat / (2 * _C), gradient.ravel() + flat / _C

    options = {"maxiter": _MAX_ITERATIONS}
    best = minimize(cost, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    shared[read] = features @ best.x.reshape(shape).astype(np.float32)
    return shared


def _belief(corpus: Corpus, learner: LinearLearner, texts: Texts, prior: Floats, change: Floats) -> float:
    """How much of the `change` can be made to the texts' logits before they teach clearly worse.

    A weak model's guesses are wrong on just the texts that ours is unsure of, which no confusion shows.
    So a linear model learns from these texts alone, and is scored on the training rows.
    """
    task = corpus.task
    train = corpus.train
    sample = texts.sequences.sample(_MAX_TRIAL_TOKENS, 0)

    def loss(belief: float) -> float:
        student = learner.fit(as_sure_as(task, texts.take(sample), (prior + belief * change)[sample]))
        logits = student.logits(train.sequences)
        scale = fit_scale(task, logits, train.targets, train.sample_weight)
        return task.log_loss(scale * logits, train.targets, train.sample_weight)

    without = loss(0)
    return next((each for each in _BELIEFS if loss(each) <= without + _TOLERANCE * without**0.5), 0.0)
