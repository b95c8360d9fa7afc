"""The teachers' stage of a run: soft labels for the unlabelled text, and the linear models."""

import time
from dataclasses import dataclass

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor, Stage
from lstmix.linear.fitting import LinearLearner, choose_learner
from lstmix.linear.model import LinearModel
from lstmix.pretrained.encoder import Encoder
from lstmix.teachers.base import SoftLabels, Teacher
from lstmix.teachers.encoder import EncoderTeacher
from lstmix.teachers.linear import LinearTeacher
from lstmix.text.texts import Labeled
from lstmix.training.corpus import Corpus

# Of the stage's time, when an encoder needs the rest.
_SEARCH_SHARE = 0.25


@dataclass(frozen=True)
class Teaching:
    """`soft_labels` [n_unlabeled, n_labels] are probabilities for the network to learn from.

    The linear model is fitted thrice. `baseline` has seen the training rows alone, `blended` also the texts
    that other teachers labelled, and `saved` the held-out rows too.
    """

    soft_labels: Floats | None = None
    baseline: LinearModel | None = None
    blended: LinearModel | None = None
    saved: LinearModel | None = None


def teach(
    corpus: Corpus, config: Config, table: Floats, encoder: Encoder | None, seconds: float, monitor: Monitor
) -> Teaching:
    deadline = time.monotonic() + seconds
    settings = config.teacher
    is_wanted = len(corpus.unlabeled) and (settings.weight or settings.final_weight)
    if encoder and not is_wanted:
        encoder = None
        monitor.warn(
            "The encoder was not used: it teaches by labelling unlabelled text, "
            f"which needs {option('unlabeled')} and a teacher.weight above 0."
        )
    if not (is_wanted or settings.blend):
        return Teaching()

    monitor.progress(Stage.LINEAR_TEACHER, None)
    learner = _learner(corpus, config, table, seconds * (_SEARCH_SHARE if encoder else 1))
    baseline = learner.fit(corpus.train)

    # Teachers that know more than the labelled rows go here. Where they give a label, it stands.
    teachers: list[Teacher] = []
    if encoder:
        teachers.append(EncoderTeacher(encoder, learner, corpus.train, deadline - time.monotonic(), monitor))
    given = [teacher.label(corpus.unlabeled) for teacher in teachers]

    # The linear model carries what they knew to the other texts, and into the saved model.
    guessed = [_with_likeliest_labels(corpus, labels) for labels in given]
    linear = learner.fit(sum(guessed, corpus.train)) if guessed else baseline
    soft_labels = None
    if is_wanted:
        logits = LinearTeacher(linear).label(corpus.unlabeled).logits
        for labels in given:
            logits[labels.rows] = labels.logits
        soft_labels = corpus.task.probabilities(settings.sharpness * logits)
    if not settings.blend:
        return Teaching(soft_labels, baseline)
    return Teaching(soft_labels, baseline, linear, learner.fit(sum(guessed, corpus.all_labeled)))


def _learner(corpus: Corpus, config: Config, table: Floats, seconds: float) -> LinearLearner:
    learner = choose_learner(
        corpus.task,
        corpus.tokenizer,
        corpus.train,
        corpus.all_sequences,
        vectors=None if config.vectors.source == "random" else table,
        seed=config.training.seed,
        seconds=seconds,
    )
    return learner.balanced(corpus.train.targets) if config.training.class_weight else learner


def _with_likeliest_labels(corpus: Corpus, labels: SoftLabels) -> Labeled:
    texts = corpus.unlabeled.take(labels.rows)
    return Labeled(texts.raw, texts.sequences, corpus.task.chosen(corpus.task.probabilities(labels.logits)))
