"""The encoder as a teacher: its head's opinion, added to the linear model's as far as each deserves."""

from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays, Floats, Ints
from lstmix.core.progress import Stage
from lstmix.corpus.corpus import Corpus, Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.linear.fitting import LinearLearner
from lstmix.linear.model import LinearModel
from lstmix.linear.svm import n_folds
from lstmix.model.head import Head, features_of
from lstmix.pretrained.encoder import MAX_TOKENS
from lstmix.tasks.scaling import fit_weights
from lstmix.teachers.base import Role, SoftLabels, Teacher, Tools, wants_soft_labels
from lstmix.teachers.heads import Evidence, Method, choose_method, fit_head, with_self_training
from lstmix.teachers.names import as_phrase
from lstmix.teachers.spreading import spread_labels
from lstmix.text.texts import Labeled, Texts

# An encoder is slow, so it reads samples of these sizes.
_MAX_LABELED_TOKENS = 350_000
_MAX_DEV_TOKENS = 120_000
_MAX_UNLABELED_TOKENS = 600_000
# As measured on two cores. To start is to load the encoder, and to round it to int8.
_START_SECONDS = 10
_TOKENS_PER_SECOND = 2_700
# Of the time that is left. The labelled rows come first, as the head is worth more than the network.
_LABELED_TIME_SHARE = 0.7
_OTHER_TIME_SHARE = 0.3
# Its labels are kept whole, so it reads fewer texts where there are many classes.
_MAX_LOGITS = 20_000_000
# An encoder with less of the weight than this is not worth the time that its teaching takes.
_LEAST_SHARE = 0.15
# Of the head's logits and the linear model's.
_USUAL_WEIGHTS = (0.7, 0.3)
_FIRMNESS = 4.0


@dataclass(frozen=True)
class Reading:
    """What `EncoderTeacher` prepared: the vectors of the texts that it read, and how to fit a head."""

    arrays: Arrays

    def look_up(self, texts: Texts) -> tuple[Ints, Floats]:
        """The rows that were read, and their vectors."""
        known = self.arrays["hashes"]
        hashes = _hashes(texts.raw)
        rows = np.flatnonzero(np.isin(hashes, known))
        return rows, self.arrays["vectors"][np.searchsorted(known, hashes[rows])]

    def head(self, corpus: Corpus, labeled: Labeled) -> Head | None:
        """It also learns from the corpus's corrected rows, or else from its unlabelled texts."""
        n_labeled = len(labeled)
        labeled = labeled + corpus.corrected if corpus.corrected else labeled
        rows, vectors = self.look_up(labeled)
        if not (n_read := int((rows < n_labeled).sum())):
            return None
        method = Method(*self.arrays["method"].tolist())
        wants_unlabeled = method.is_self_trained and not corpus.corrected
        unlabeled = self.look_up(corpus.unlabeled)[1] if wants_unlabeled else None
        evidence = Evidence(
            corpus.task,
            vectors,
            labeled.targets[rows],
            labeled.sample_weight[rows],
            self.arrays["names"],
            unlabeled,
        )
        return fit_head(evidence, method.for_more_rows(len(rows) / n_read))


class EncoderTeacher(Teacher):
    name = "encoder"

    @classmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        return bool(config.teacher.encoder)

    def role(self, extent: Extent) -> Role | None:
        n_tokens = min(int(extent.lengths.clip(max=MAX_TOKENS).sum()), _MAX_LABELED_TOKENS)
        n_tokens += min(extent.n_held_out_tokens, _MAX_DEV_TOKENS)
        if self._labels_texts(extent):
            n_tokens += (
                min(extent.n_unlabeled_tokens, _MAX_UNLABELED_TOKENS) + self.config.teacher.made_up_tokens
            )
            sentence = "The encoder helps to label them, if it proves useful on the labelled rows."
        elif self.config.wants_second_opinion:
            sentence = "The encoder learns from the labelled rows, for its second opinions."
        else:
            return None
        return Role(sentence, _START_SECONDS + n_tokens / _TOKENS_PER_SECOND)

    def prepare(self, corpus: Corpus, learner: LinearLearner, tools: Tools) -> Arrays:
        """Reads the labelled rows and, if the encoder proves useful on them, the other texts."""
        encodings, clock, monitor = tools
        if not (encodings and self.role(corpus.extent)):
            return {}
        seed = self.config.training.seed
        texts: list[str] = []

        def read(some: Texts, max_tokens: float, time_share: float, stage: Stage) -> None:
            texts.extend(some.raw)
            report = partial(monitor.progress, stage)
            limits = {"max_tokens": max_tokens, "seconds": clock.allow(time_share)}
            encodings.read(some.raw, some.sequences.lengths, **limits, seed=seed, report=report)

        read(corpus.train, _MAX_LABELED_TOKENS, _LABELED_TIME_SHARE, Stage.ENCODING_LABELED)
        read(corpus.dev, _MAX_DEV_TOKENS, _LABELED_TIME_SHARE, Stage.ENCODING_LABELED)
        descriptions = self.inputs.descriptions
        names = encodings.encoder.layers(
            [as_phrase(str(label), descriptions.get(label, "")) for label in corpus.task.labels]
        )
        train = corpus.train
        rows, vectors = encodings.known(train.raw)
        evidence = Evidence(corpus.task, vectors, train.targets[rows], train.sample_weight[rows], names)
        validated = choose_method(evidence, seed)
        weights, share = _weigh(validated.logits, rows[validated.rows], train, learner)
        prepared = {"names": names}

        if self._labels_texts(corpus.extent) and share < _LEAST_SHARE:
            monitor.note("The encoder adds little to the linear model on these labels, so it does not teach.")
        elif self._labels_texts(corpus.extent):
            monitor.note(f"The teacher is {share:.0%} encoder and {1 - share:.0%} linear model.")
            prepared["weights"] = np.array(weights)
            room = _MAX_LOGITS / len(corpus.task.labels) * corpus.pool.sequences.lengths.mean()
            read(
                corpus.unlabeled,
                min(_MAX_UNLABELED_TOKENS, room),
                _OTHER_TIME_SHARE,
                Stage.ENCODING_UNLABELED,
            )
            if len(unlabeled := encodings.known(corpus.unlabeled.raw)[1]):
                validated = with_self_training(validated, evidence._replace(unlabeled=unlabeled), seed)
            if corpus.augmented:
                read(corpus.augmented.texts, room, _OTHER_TIME_SHARE, Stage.ENCODING_AUGMENTED)
        rows, vectors = encodings.known(texts)
        hashes, firsts = np.unique(_hashes([texts[row] for row in rows]), return_index=True)
        return prepared | {"method": np.array(validated.method), "hashes": hashes, "vectors": vectors[firsts]}

    def label(self, corpus: Corpus, linear: LinearModel, prepared: Arrays) -> SoftLabels | None:
        if "weights" not in prepared:
            return None
        task = corpus.task
        reading = Reading(prepared)
        head = reading.head(corpus, corpus.train)
        rows, vectors = reading.look_up(corpus.pool)
        if not (head and len(rows)):
            return None
        head_weight, linear_weight = prepared["weights"].tolist()
        features = features_of(vectors, head.centre)
        logits: Floats = head_weight * (features @ head.weights + head.bias)
        logits += linear_weight * linear.logits(corpus.pool.sequences.take(rows))

        # A real text's neighbours tell of its label, but not of its relation.
        is_real = rows < len(corpus.unlabeled)
        if is_real.any() and task.is_exclusive and not task.has_entities:
            logits[is_real] = spread_labels(logits[is_real], features[is_real])
        return SoftLabels(rows, logits)

    def _labels_texts(self, extent: Extent) -> bool:
        # With more labels than it could add, the network has no need of its labels.
        has_plenty = self.config.vectors.has_encoder and extent.n_train_tokens > _MAX_UNLABELED_TOKENS
        return wants_soft_labels(self.config, extent) and not has_plenty


def _weigh(logits: Floats, read: Ints, train: Labeled, learner: LinearLearner) -> tuple[list[float], float]:
    """The head's weight and the linear model's, and the head's share of what the two then say.

    `logits` are the head's, out of fold, for the rows that were `read`.
    """
    task = learner.svm.task
    scored, margins = learner.svm.margins(
        learner.features(train.sequences), train.targets, train.sample_weight, n_folds(len(train))
    )
    rows, in_head, in_linear = np.intersect1d(read, scored, return_indices=True)
    opinions = [logits[in_head], learner.link.scale * margins[in_linear] + learner.link.offset]
    weights = fit_weights(
        task, opinions, train.targets[rows], train.sample_weight[rows], _USUAL_WEIGHTS, _FIRMNESS
    )
    if not len(rows):
        return weights, weights[0]
    # A head that knows nothing keeps its weight, but has nearly the same logits for every text.
    spreads = [weight * float(each.std(0).mean()) for weight, each in zip(weights, opinions, strict=True)]
    return weights, spreads[0] / max(sum(spreads), 1e-9)


def _hashes(texts: list[str]) -> np.ndarray:
    """Each split has the texts in another order, so their vectors are kept by hash."""
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
