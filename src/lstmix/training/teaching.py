"""The teachers' stage of a run: soft labels for the unlabelled and made-up texts, and the linear models."""

from dataclasses import dataclass

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.linear.fitting import Choice, LinearLearner, choose_learner
from lstmix.linear.model import LinearModel
from lstmix.teachers.base import SoftLabels
from lstmix.teachers.encoder import EncoderTeacher, Trust, measure_trust
from lstmix.teachers.reader import Reader
from lstmix.text.texts import Labeled, Texts
from lstmix.training.clock import Clock
from lstmix.training.corpus import Corpus
from lstmix.training.estimate import (
    MAX_READ_LABELED_TOKENS,
    MAX_READ_UNLABELED_TOKENS,
    encoder_may_teach,
    is_teacher_wanted,
)
from lstmix.training.practice import PracticeLabels
from lstmix.training.teachers_work import TeachersWork
from lstmix.training.vectors import table_parts
from lstmix.training.workspace import Workspace

# Of the stage's time that is left, when an encoder needs the rest.
_SEARCH_SHARE = 0.25
_LABELED_SHARE = 0.4
# Of the whole run's time that is left, for the fits that the linear model cannot do without.
_FITS_SHARE = 0.5
# The encoder's labels are kept whole, so it reads fewer texts where there are many classes.
_MAX_ENCODER_LOGITS = 20_000_000
# An encoder with less of the teacher's weight than this is not worth its time.
_LEAST_SHARE = 0.15


@dataclass(frozen=True)
class Teaching:
    """`soft_labels` are what the network learns for `corpus.practice`.

    `baseline` has seen the training rows alone, and `blended` also the texts that the encoder labelled.
    """

    soft_labels: PracticeLabels | None = None
    baseline: LinearModel | None = None
    blended: LinearModel | None = None
    guessed: Labeled | None = None


class Teachers:
    """Does the slow work once: chooses the linear model, has the encoder read, and weighs the two.

    After that it can `teach` from any split of the labelled rows. The stage has `share` of what is left on
    `clock`. A resumed run finds the work in `workspace`.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        table: Floats,
        reader: Reader | None,
        monitor: Monitor,
        *,
        clock: Clock,
        share: float,
        workspace: Workspace | None = None,
    ) -> None:
        # What `linear_to_save` will take.
        self.fit_seconds = 0.0
        self._config = config
        self._corpus = corpus
        self._reader = reader
        self._learner: LinearLearner | None = None
        self._work: TeachersWork | None = None
        self._is_wanted = is_teacher_wanted(config, corpus)
        if reader and not self._is_wanted and not config.vectors.has_encoder:
            monitor.warn(
                "The encoder was not used: it teaches by labelling unlabelled text, "
                f"which needs {option('unlabeled')} and a teacher.weight above 0."
            )
        if not (self._is_wanted or config.teacher.blend):
            return
        monitor.progress(Stage.LINEAR_TEACHER, None)
        self._work = TeachersWork.load(workspace, corpus, reader)
        own_clock = Clock(clock.allow(share))
        seconds = own_clock.allow(_SEARCH_SHARE if reader else 1), clock.allow(_FITS_SHARE)
        choice = self._work.choice if self._work else None
        self._learner = learner = _learner(corpus, config, table, *seconds, choice)
        if learner.svm.is_quick:
            monitor.warn(
                "The time budget is too short for an SVM of this many rows and labels, so the linear model "
                "is only each label's mean text, and no encoder teaches. A longer one gives a better model."
            )
        if not self._work:
            trust = None
            if reader and encoder_may_teach(config, corpus) and not learner.svm.is_quick:
                trust = _consult(reader, learner, corpus, own_clock, monitor)
            started = clock.elapsed
            baseline = learner.fit(corpus.train)
            self.fit_seconds = clock.elapsed - started
            self._work = TeachersWork(learner.choice, trust, (baseline.weights, baseline.bias))
            self._work.save(workspace, corpus, reader)

    def teach(self, corpus: Corpus) -> Teaching:
        if not (self._learner and self._work):
            return Teaching()
        if corpus is self._corpus:
            baseline = LinearModel(self._learner.ngrams, *self._work.baseline)
        else:
            baseline = self._learner.fit(corpus.train)
        if not self._is_wanted:
            return Teaching(None, baseline, baseline)

        # Teachers that know more than the labelled rows go here. Where they give a label, it stands.
        given: list[SoftLabels] = []
        guessed = None
        if self._reader and (trust := self._work.trust) and len(self._reader.known(corpus.train)[0]):
            teacher = EncoderTeacher.fit(corpus.task, self._reader, trust, baseline, corpus.train)
            real = teacher.label_together(corpus.unlabeled)
            given = [teacher.label(corpus.practice), real]
            guessed = _with_likeliest_labels(corpus, real) if len(real.rows) else None

        # The linear model carries what they knew to the other texts, and into the saved model.
        linear = self._learner.fit(corpus.train + guessed) if guessed else baseline
        labels = PracticeLabels(corpus, linear, given, self._config.teacher.sharpness)
        return Teaching(labels, baseline, linear if self._config.teacher.blend else None, guessed)

    def linear_to_save(self, corpus: Corpus, teaching: Teaching) -> LinearModel | None:
        """It learns from the rows that were held out too."""
        if not (self._learner and teaching.blended and len(corpus.dev) and corpus.dev_is_ours):
            return teaching.blended
        rows = corpus.all_labeled
        return self._learner.fit(rows + teaching.guessed if teaching.guessed else rows)


def _learner(
    corpus: Corpus, config: Config, table: Floats, seconds: float, fit_seconds: float, choice: Choice | None
) -> LinearLearner:
    learner = choose_learner(
        corpus.task,
        corpus.tokenizer,
        corpus.train,
        corpus.all_sequences,
        vectors=table_parts(table, config.vectors),
        has_pieces=bool(config.text.pieces),
        seed=config.training.seed,
        seconds=seconds,
        fit_seconds=fit_seconds,
        choice=choice,
    )
    is_balanced = config.training.class_weight and not choice
    return learner.balanced(corpus.train.targets) if is_balanced else learner


def _consult(
    reader: Reader, learner: LinearLearner, corpus: Corpus, clock: Clock, monitor: Monitor
) -> Trust | None:
    """Has the encoder read the labelled rows and, if it proves useful on them, the other texts."""

    def read(texts: Texts, max_tokens: float, share: float, stage: Stage) -> None:
        reader.read(texts, round(max_tokens), clock.allow(share), learner.svm.seed, stage, monitor)

    read(corpus.all_labeled, MAX_READ_LABELED_TOKENS, _LABELED_SHARE, Stage.ENCODING_LABELED)
    trust = measure_trust(reader, learner, corpus.train)
    if trust.encoder_share < _LEAST_SHARE:
        monitor.note("The encoder adds little to the linear model on these labels, so it does not teach.")
        return None
    share = trust.encoder_share
    monitor.note(f"The teacher is {share:.0%} encoder and {1 - share:.0%} linear model, by cross-validation.")
    room = _MAX_ENCODER_LOGITS / len(corpus.task.labels) * corpus.practice.sequences.lengths.mean()
    read(corpus.unlabeled, min(MAX_READ_UNLABELED_TOKENS, room), 1.0, Stage.ENCODING_UNLABELED)
    if corpus.made_up:
        texts = corpus.made_up.texts
        read(texts, min(len(texts.sequences.ids), room), 1.0, Stage.ENCODING_MADE_UP)
    return trust


def _with_likeliest_labels(corpus: Corpus, labels: SoftLabels) -> Labeled:
    texts = corpus.unlabeled.take(labels.rows)
    return Labeled(texts.raw, texts.sequences, corpus.task.chosen(corpus.task.probabilities(labels.logits)))
