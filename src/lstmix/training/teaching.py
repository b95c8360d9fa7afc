"""The teachers' stage of a run: soft labels for the unlabelled and made-up texts, and the linear models."""

from dataclasses import dataclass

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.linear.fitting import LinearLearner, choose_learner
from lstmix.linear.model import LinearModel
from lstmix.teachers.base import SoftLabels
from lstmix.teachers.encoder import EncoderTeacher, Trust, measure_trust
from lstmix.teachers.linear import LinearTeacher
from lstmix.teachers.reader import Reader
from lstmix.text.texts import Labeled, Texts
from lstmix.training.clock import Clock
from lstmix.training.corpus import Corpus
from lstmix.training.vectors import table_parts

# Of the stage's time that is left, when an encoder needs the rest.
_SEARCH_SHARE = 0.25
_LABELED_SHARE = 0.4
# An encoder is slow, so it reads samples of these sizes.
_MAX_LABELED_TOKENS = 350_000
_MAX_UNLABELED_TOKENS = 600_000
# An encoder with less of the teacher's weight than this is not worth its time.
_LEAST_SHARE = 0.15
# Softened labels also show which other classes a made-up text is near, and so teach more.
_MADE_UP_SHARPNESS = 0.5


@dataclass(frozen=True)
class Teaching:
    """`soft_labels` [n_texts, n_labels] are the probabilities that the network learns for `corpus.practice`.

    `baseline` has seen the training rows alone, and `blended` also the texts that the encoder labelled.
    """

    soft_labels: Floats | None = None
    baseline: LinearModel | None = None
    blended: LinearModel | None = None
    guessed: Labeled | None = None


class Teachers:
    """Does the slow work once: chooses the linear model, has the encoder read, and weighs the two.

    After that it can `teach` from any split of the labelled rows.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        table: Floats,
        reader: Reader | None,
        seconds: float,
        monitor: Monitor,
    ) -> None:
        self._config = config
        self._learner: LinearLearner | None = None
        self._reader = reader
        self._trust: Trust | None = None
        settings = config.teacher
        self._is_wanted = bool(len(corpus.practice) and (settings.weight or settings.final_weight))
        if reader and not self._is_wanted and not config.vectors.has_encoder:
            monitor.warn(
                "The encoder was not used: it teaches by labelling unlabelled text, "
                f"which needs {option('unlabeled')} and a teacher.weight above 0."
            )
        if not (self._is_wanted or settings.blend):
            return
        clock = Clock(seconds)
        monitor.progress(Stage.LINEAR_TEACHER, None)
        self._learner = _learner(corpus, config, table, clock.allow(_SEARCH_SHARE if reader else 1))
        # More labels than the encoder could add leave it only the word vectors to give.
        has_plenty = config.vectors.has_encoder and len(corpus.train.sequences.ids) > _MAX_UNLABELED_TOKENS
        if reader and self._is_wanted and not has_plenty:
            self._trust = _consult(reader, self._learner, corpus, clock, monitor)

    def teach(self, corpus: Corpus) -> Teaching:
        if not self._learner:
            return Teaching()
        baseline = self._learner.fit(corpus.train)
        if not self._is_wanted:
            return Teaching(None, baseline, baseline)

        # Teachers that know more than the labelled rows go here. Where they give a label, it stands.
        given: list[SoftLabels] = []
        guessed = None
        if self._reader and self._trust and len(self._reader.known(corpus.train)[0]):
            teacher = EncoderTeacher.fit(corpus.task, self._reader, self._trust, baseline, corpus.train)
            real = teacher.label_together(corpus.unlabeled)
            given = [teacher.label(corpus.practice), real]
            guessed = _with_likeliest_labels(corpus, real) if len(real.rows) else None

        # The linear model carries what they knew to the other texts, and into the saved model.
        linear = self._learner.fit(corpus.train + guessed) if guessed else baseline
        logits = LinearTeacher(linear).label(corpus.practice).logits
        for labels in given:
            logits[labels.rows] = labels.logits
        logits[: len(corpus.unlabeled)] *= self._config.teacher.sharpness
        logits[len(corpus.unlabeled) :] *= _MADE_UP_SHARPNESS
        blended = linear if self._config.teacher.blend else None
        return Teaching(corpus.task.probabilities(logits), baseline, blended, guessed)

    def linear_to_save(self, corpus: Corpus, teaching: Teaching) -> LinearModel | None:
        """It is quick to fit, so it learns from the rows that were held out too."""
        if not (self._learner and teaching.blended and len(corpus.dev) and corpus.dev_is_ours):
            return teaching.blended
        rows = corpus.all_labeled
        return self._learner.fit(rows + teaching.guessed if teaching.guessed else rows)


def _learner(corpus: Corpus, config: Config, table: Floats, seconds: float) -> LinearLearner:
    learner = choose_learner(
        corpus.task,
        corpus.tokenizer,
        corpus.train,
        corpus.all_sequences,
        vectors=table_parts(table, config.vectors),
        has_pieces=bool(config.text.pieces),
        seed=config.training.seed,
        seconds=seconds,
    )
    return learner.balanced(corpus.train.targets) if config.training.class_weight else learner


def _consult(
    reader: Reader, learner: LinearLearner, corpus: Corpus, clock: Clock, monitor: Monitor
) -> Trust | None:
    """Has the encoder read the labelled rows and, if it proves useful on them, the other texts."""

    def read(texts: Texts, max_tokens: int, share: float, stage: Stage) -> None:
        reader.read(texts, max_tokens, clock.allow(share), learner.svm.seed, stage, monitor)

    read(corpus.all_labeled, _MAX_LABELED_TOKENS, _LABELED_SHARE, Stage.ENCODING_LABELED)
    trust = measure_trust(reader, learner, corpus.train)
    if trust.encoder_share < _LEAST_SHARE:
        monitor.note("The encoder adds little to the linear model on these labels, so it does not teach.")
        return None
    share = trust.encoder_share
    monitor.note(f"The teacher is {share:.0%} encoder and {1 - share:.0%} linear model, by cross-validation.")
    read(corpus.unlabeled, _MAX_UNLABELED_TOKENS, 1.0, Stage.ENCODING_UNLABELED)
    if corpus.made_up:
        texts = corpus.made_up.texts
        read(texts, len(texts.sequences.ids), 1.0, Stage.ENCODING_MADE_UP)
    return trust


def _with_likeliest_labels(corpus: Corpus, labels: SoftLabels) -> Labeled:
    texts = corpus.unlabeled.take(labels.rows)
    return Labeled(texts.raw, texts.sequences, corpus.task.chosen(corpus.task.probabilities(labels.logits)))
