"""The teachers' stage: their slow work, once, and then a lesson for each split of the labelled rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays, Floats, Ints
from lstmix.core.clock import Clock
from lstmix.core.progress import Stage
from lstmix.corpus.corpus import Corpus
from lstmix.linear.fitting import Choice, LinearLearner, LinearSearch
from lstmix.linear.model import LinearModel
from lstmix.teachers.base import SoftLabels, Teacher, Tools, wants_soft_labels
from lstmix.teachers.pool import PoolLabels, as_sure_as, merged
from lstmix.text.texts import Labeled
from lstmix.training.run import Run
from lstmix.training.vectors import table_parts

# Shares of the run's time that is left: for the search for a linear model, and for the fits that it cannot
# do without.
_SEARCH_TIME_SHARE = 0.1
_FITS_TIME_SHARE = 0.5


class Lesson(NamedTuple):
    """What is learned from one split of a corpus. `soft_labels` are the network's targets for its pool.

    `baseline` has seen the training rows alone. `blended`, which answers beside the network, has also seen
    the unlabelled texts whose labels the teachers `guessed`.
    """

    corpus: Corpus
    soft_labels: PoolLabels | None = None
    baseline: LinearModel | None = None
    blended: LinearModel | None = None
    guessed: Labeled | None = None
    # What one fit of the linear model took.
    fit_seconds: float = 0.0


@dataclass(frozen=True)
class Teaching:
    """Each teacher with what it prepared. With no `learner`, nothing teaches and nothing is blended."""

    config: Config
    learner: LinearLearner | None
    teachers: list[tuple[Teacher, Arrays]]

    def lesson(self, corpus: Corpus) -> Lesson:
        if not self.learner:
            return Lesson(corpus)
        stopwatch = Clock(None)
        baseline = self.learner.fit(corpus.train)
        fit_seconds = stopwatch.elapsed
        if not wants_soft_labels(self.config, corpus.extent):
            return Lesson(
                corpus, None, baseline, baseline if self.config.teacher.blend else None, None, fit_seconds
            )

        given = self._labels(corpus, baseline)
        so_far = PoolLabels(corpus, baseline, given, self.config.teacher.sharpness).logits
        offered = (teacher.correct(corpus, self.learner, so_far, own) for teacher, own in self.teachers)
        corrected = merged([labels for labels in offered if labels], len(corpus.task.labels))
        if len(corrected.rows):
            # What the corrections teach then reaches the other texts too.
            rows = as_sure_as(corpus.task, corpus.unlabeled.take(corrected.rows), corrected.logits)
            corpus = replace(corpus, corrected=rows)
            again = self._labels(corpus, self.learner.fit(corpus.train + rows))
            given = merged([again, corrected], len(corpus.task.labels))
        guessed = _guessed_rows(corpus, given, corrected.rows)
        # The linear model carries what they knew to the other texts, and into the saved model.
        linear = self.learner.fit(corpus.train + guessed) if guessed else baseline
        soft_labels = PoolLabels(corpus, linear, given, self.config.teacher.sharpness)
        blended = linear if self.config.teacher.blend else None
        return Lesson(corpus, soft_labels, baseline, blended, guessed, fit_seconds)

    def prepared_by(self, kind: type[Teacher]) -> Arrays:
        return next((prepared for teacher, prepared in self.teachers if isinstance(teacher, kind)), {})

    def final_linear(self, lesson: Lesson) -> LinearModel | None:
        """The one to save, which learns from the rows that were held out too."""
        corpus = lesson.corpus
        if not (self.learner and lesson.blended and len(corpus.dev) and corpus.dev_is_ours):
            return lesson.blended
        return self.learner.fit(corpus.all_labeled + lesson.guessed if lesson.guessed else corpus.all_labeled)

    def _labels(self, corpus: Corpus, linear: LinearModel) -> SoftLabels:
        offered = [teacher.label(corpus, linear, prepared) for teacher, prepared in self.teachers]
        return merged([labels for labels in offered if labels], len(corpus.task.labels))


def prepare_teaching(
    teachers: list[Teacher], corpus: Corpus, table: Floats, config: Config, run: Run
) -> Teaching:
    if not (config.teacher.blend or config.wants_second_opinion or wants_soft_labels(config, corpus.extent)):
        return Teaching(config, None, [])
    tools = Tools(run.encodings(config), run.clock, run.monitor)
    learner = _linear_learner(corpus, table, config, run)
    prepared = [
        (teacher, run.cached(f"teacher-{teacher.name}", partial(teacher.prepare, corpus, learner, tools)))
        for teacher in teachers
    ]
    return Teaching(config, learner, prepared)


def _linear_learner(corpus: Corpus, table: Floats, config: Config, run: Run) -> LinearLearner:
    run.monitor.progress(Stage.LINEAR, None)
    search = LinearSearch(
        corpus.task,
        corpus.tokenizer,
        corpus.train,
        corpus.all_sequences,
        vectors=table_parts(table, config.vectors),
        has_pieces=config.text.pieces,
        seed=config.training.seed,
    )
    seconds = run.clock.allow(_SEARCH_TIME_SHARE), run.clock.allow(_FITS_TIME_SHARE)
    choice = Choice.from_arrays(run.cached("linear", lambda: search.best(*seconds).to_arrays()))
    if choice.is_quick:
        run.monitor.warn(
            "The time budget is too short for an SVM of this many rows and labels, so the linear model "
            "is only each label's mean text. A longer one gives a better model."
        )
    learner = search.learner(choice)
    return learner.balanced(corpus.train) if config.training.class_weight else learner


def _guessed_rows(corpus: Corpus, given: SoftLabels, corrected: Ints) -> Labeled | None:
    """The real texts that a teacher labelled, each with its likeliest labels.

    Only the `corrected` ones are calibrated well enough to count by how sure they are.
    """
    is_real = given.rows < len(corpus.unlabeled)
    if not is_real.any():
        return None
    rows = as_sure_as(corpus.task, corpus.unlabeled.take(given.rows[is_real]), given.logits[is_real])
    is_corrected = np.isin(given.rows[is_real], corrected)
    return replace(rows, sample_weight=np.where(is_corrected, rows.sample_weight, np.float32(1)))
