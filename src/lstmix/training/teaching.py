"""The teacher's stage of a run: labels for the unlabelled text, and the linear models."""

import time
from dataclasses import dataclass, replace

from lstmix.config.schema import Config
from lstmix.core.progress import Monitor
from lstmix.linear.fitting import choose_teacher
from lstmix.linear.ngrams import LinearModel
from lstmix.pretrained.encoder import Encoder
from lstmix.tasks.shares import label_shares
from lstmix.teachers.encoder import tutor
from lstmix.text.sequences import Floats
from lstmix.training.corpus import Corpus

# Of the stage's time, when an encoder needs the rest.
_SEARCH_SHARE = 0.25


@dataclass(frozen=True)
class Lessons:
    """`baseline` has seen the training rows alone, and `linear` whatever an encoder labelled too.

    `final` is `linear` with the held-out rows added: the one to save.
    """

    guesses: Floats | None = None
    baseline: LinearModel | None = None
    linear: LinearModel | None = None
    final: LinearModel | None = None


def prepare_lessons(
    config: Config, corpus: Corpus, vectors: Floats, encoder: Encoder | None, seconds: float, monitor: Monitor
) -> Lessons:
    settings, seed, deadline = config.teacher, config.training.seed, time.monotonic() + seconds
    teaches = len(corpus.unlabeled) and (settings.weight or settings.final_weight)
    if encoder and not teaches:
        encoder = None
        monitor.warn(
            "The encoder was not used: it teaches by labelling unlabelled text, which needs --unlabeled "
            "and a teacher.weight above 0."
        )
    if not (teaches or settings.blend):
        return Lessons()
    monitor.progress("Linear teacher", None)
    informed = None if config.vectors.source == "random" else vectors
    teacher = choose_teacher(corpus, informed, seed, seconds * (_SEARCH_SHARE if encoder else 1))
    if config.training.class_weight:
        # The same shift as the class weights give the network: all of the prior, or half for sigmoids.
        prior = corpus.task.prior_logits(label_shares(corpus.train.targets)) / (
            1 if corpus.task.is_exclusive else 2
        )
        offset = (teacher.link.offset - prior).astype("float32")
        teacher = replace(teacher, link=teacher.link._replace(offset=offset))
    baseline = linear = teacher.fit(corpus.train)
    everything = corpus.all_labeled
    tutored = encoder and tutor(encoder, teacher, corpus, seed, deadline - time.monotonic(), monitor)
    if tutored:
        linear, everything = teacher.fit(corpus.train + tutored.labeled), everything + tutored.labeled
    guesses = None
    if teaches:
        logits = linear.logits(corpus.unlabeled)
        if tutored:
            logits[tutored.rows] = tutored.logits
        guesses = corpus.task.probabilities(settings.sharpness * logits)
    if not settings.blend:
        return Lessons(guesses, baseline)
    return Lessons(guesses, baseline, linear, teacher.fit(everything))
