"""The encoder as a teacher: its head's opinion, added to the linear model's as far as each deserves."""

from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays, Floats, Ints
from lstmix.core.progress import Stage
from lstmix.corpus.corpus import Corpus, Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.linear.fitting import LinearLearner
from lstmix.linear.model import LinearModel
from lstmix.linear.svm import n_folds
from lstmix.tasks.shares import label_shares
from lstmix.teachers.base import Role, SoftLabels, Teacher, Tools, wants_soft_labels
from lstmix.teachers.head import Head
from lstmix.teachers.spreading import spread_labels
from lstmix.text.texts import Labeled, Texts

# An encoder is slow, so it reads samples of these sizes.
_MAX_LABELED_TOKENS = 350_000
_MAX_UNLABELED_TOKENS = 600_000
_TOKENS_PER_SECOND = 4_000
_LABELED_TIME_SHARE = 0.4
# Its labels are kept whole, so it reads fewer texts where there are many classes.
_MAX_LOGITS = 20_000_000
# An encoder with less of the weight than this is not worth its time.
_LEAST_SHARE = 0.15

# What a handful of rows cannot overturn.
_USUAL_WEIGHTS = np.array([0.7, 0.3, 0.0])
_FIRMNESS = 4.0
_MIN_ROWS = 10


class MixingWeights(NamedTuple):
    """Of the encoder's logits, of the linear model's, and of the labels' prior."""

    encoder: float
    linear: float
    prior: float

    @property
    def encoder_share(self) -> float:
        return self.encoder / max(self.encoder + self.linear, 1e-9)


class EncoderTeacher(Teacher):
    name = "encoder"

    @classmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        return bool(config.teacher.encoder)

    def role(self, extent: Extent) -> Role | None:
        # More labels than it could add leave an encoder only the word vectors to give.
        has_plenty = self.config.vectors.has_encoder and extent.n_train_tokens > _MAX_UNLABELED_TOKENS
        if has_plenty or not wants_soft_labels(self.config, extent):
            return None
        n_tokens = min(extent.n_labeled_tokens, _MAX_LABELED_TOKENS)
        n_tokens += min(extent.n_unlabeled_tokens, _MAX_UNLABELED_TOKENS) + self.config.teacher.made_up_tokens
        sentence = "The encoder helps to label the texts that have no label, if it proves useful on yours."
        return Role(sentence, n_tokens / _TOKENS_PER_SECOND)

    def prepare(self, corpus: Corpus, learner: LinearLearner, tools: Tools) -> Arrays:
        """Reads the labelled rows and, if the encoder proves useful on them, the other texts."""
        encodings, clock, monitor = tools
        if not (encodings and self.role(corpus.extent)) or learner.svm.is_quick:
            return {}

        def read(texts: Texts, max_tokens: float, time_share: float, stage: Stage) -> None:
            encodings.read(
                texts.raw,
                texts.sequences.lengths,
                max_tokens=max_tokens,
                seconds=clock.allow(time_share),
                seed=self.config.training.seed,
                report=partial(monitor.progress, stage),
            )

        read(corpus.all_labeled, _MAX_LABELED_TOKENS, _LABELED_TIME_SHARE, Stage.ENCODING_LABELED)
        weights = fit_mixing_weights(corpus.train, *encodings.known(corpus.train.raw), learner)
        share = weights.encoder_share
        if share < _LEAST_SHARE:
            monitor.note("The encoder adds little to the linear model on these labels, so it does not teach.")
            return {}
        monitor.note(
            f"The teacher is {share:.0%} encoder and {1 - share:.0%} linear model, by cross-validation."
        )

        room = _MAX_LOGITS / len(corpus.task.labels) * corpus.pool.sequences.lengths.mean()
        read(corpus.unlabeled, min(_MAX_UNLABELED_TOKENS, room), 1.0, Stage.ENCODING_UNLABELED)
        texts = corpus.all_labeled.raw + corpus.unlabeled.raw
        if corpus.augmented:
            read(corpus.augmented.texts, room, 1.0, Stage.ENCODING_AUGMENTED)
            texts += corpus.augmented.texts.raw
        rows, vectors = encodings.known(texts)
        hashes, firsts = np.unique(_hashes([texts[row] for row in rows]), return_index=True)
        return {"weights": np.array(weights), "hashes": hashes, "vectors": vectors[firsts]}

    def label(self, corpus: Corpus, linear: LinearModel, prepared: Arrays) -> SoftLabels | None:
        if not prepared:
            return None
        labeled, labeled_vectors = _look_up(corpus.train, prepared)
        rows, vectors = _look_up(corpus.pool, prepared)
        if not (len(labeled) and len(rows)):
            return None
        task = corpus.task
        weights = MixingWeights(*prepared["weights"].tolist())
        head = Head.fit(task, labeled_vectors, corpus.train.targets[labeled])
        logits: Floats = weights.encoder * head.logits(vectors)
        logits += weights.linear * linear.logits(corpus.pool.sequences.take(rows))
        logits += weights.prior * task.prior_logits(label_shares(corpus.train.targets))

        # A real text's neighbours tell of its label, but not of its relation.
        is_real = rows < len(corpus.unlabeled)
        if is_real.any() and task.is_exclusive and not task.has_entities:
            logits[is_real] = spread_labels(logits[is_real], vectors[is_real] - vectors[is_real].mean(0))
        return SoftLabels(rows, logits)


def fit_mixing_weights(rows: Labeled, read: Ints, vectors: Floats, learner: LinearLearner) -> MixingWeights:
    """By cross-validation. `vectors` are the encoder's for the `rows` that were `read`."""
    task = learner.svm.task
    if len(read) < _MIN_ROWS:
        return MixingWeights(*_USUAL_WEIGHTS.tolist())
    n_scored = n_folds(len(read))
    scored, margins = learner.svm.margins(learner.features(rows.sequences), rows.targets, n_scored)
    linear = np.zeros(rows.targets.shape)
    linear[scored] = learner.link.scale * margins + learner.link.offset
    encoder = np.zeros(rows.targets.shape)
    for _, held in learner.svm.folds(rows.targets, n_scored):
        is_held = np.isin(read, held)
        if is_held.any() and not is_held.all():
            head = Head.fit(task, vectors[~is_held], rows.targets[read[~is_held]])
            encoder[read[is_held]] = head.logits(vectors[is_held])

    both = np.intersect1d(read, scored)
    truth = rows.targets[both]
    prior = np.broadcast_to(task.prior_logits(label_shares(rows.targets)), truth.shape)
    opinions = np.stack([encoder[both], linear[both], prior], 2)

    def cost(weights: np.ndarray) -> float:
        penalty = _FIRMNESS * float(((weights - _USUAL_WEIGHTS) ** 2).sum())
        return task.log_loss(opinions @ weights, truth) + penalty

    weights = minimize(cost, _USUAL_WEIGHTS, bounds=[(0, 5), (0, 5), (-2, 2)], tol=1e-5).x
    return MixingWeights(*weights.tolist())


def _look_up(texts: Texts, prepared: Arrays) -> tuple[Ints, Floats]:
    """The rows that the encoder read, and their vectors."""
    hashes = _hashes(texts.raw)
    rows = np.flatnonzero(np.isin(hashes, prepared["hashes"]))
    return rows, prepared["vectors"][np.searchsorted(prepared["hashes"], hashes[rows])]


def _hashes(texts: list[str]) -> np.ndarray:
    """Each split has the texts in another order, so their vectors are kept by hash."""
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
