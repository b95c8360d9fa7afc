"""Starts from an earlier model: its vocabulary and its network, with room for new words and labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Floats
from lstmix.core.messages import listed
from lstmix.corpus.corpus import Corpus
from lstmix.data import Dataset
from lstmix.model.classifier import Model
from lstmix.model.overlap import merged
from lstmix.model.record import Profile, Record
from lstmix.nn.network import Network
from lstmix.runtime.torch_scorer import load_network
from lstmix.text.tokenizer import Tokenizer
from lstmix.training.profile import common_words, label_counts
from lstmix.training.start import FreshStart, Vocabulary, ready_to_train

_UNMEASURED = (
    "The model's accuracy is unmeasured: the one that it went on from may have seen any row that is held "
    "out. Compare the two on rows that neither has seen."
)
_SAMPLE_TEXTS = 500


@dataclass(frozen=True)
class WarmStart(FreshStart):
    """`own` is the user's data, without the rows that were replayed."""

    earlier: Model
    own: Dataset

    @cached_property
    def vocabulary(self) -> Vocabulary:
        tokenizer = self.earlier.tokenizer.with_words_of(self.own.all_texts, self.config.text)
        first_vectors = self.earlier.initial_vectors
        if first_vectors is None:
            first_vectors = self.earlier.network.arrays()["table"]
        return Vocabulary(tokenizer, _grown(first_vectors, self.earlier.tokenizer, tokenizer))

    def word_vectors(self, corpus: Corpus, config: SizedConfig) -> Floats:
        """Those from before any training. The network brings its own."""
        return np.asarray(self.vocabulary.embeddings)

    def network(self, corpus: Corpus, table: Floats) -> Network:
        earlier = self.earlier
        labels = corpus.task.labels
        if new := [label for label in labels if label not in earlier.labels]:
            self.run.monitor.note(f"New labels: {listed(new)}.")
        arrays = {name: array.copy() for name, array in earlier.network.arrays().items()}
        arrays["table"] = _grown(arrays["table"], earlier.tokenizer, corpus.tokenizer)
        places = {label: index for index, label in enumerate(earlier.labels)}
        for name in ("output_weight", "output_bias"):
            rows = arrays[name]
            arrays[name] = np.array(
                [rows[places[label]] if label in places else rows.mean(0) for label in labels]
            )
        features = earlier.network.extras.features if isinstance(earlier.network, Network) else None
        network = load_network(self.config, corpus.tokenizer, len(labels), arrays, features)
        return ready_to_train(network, self.config, self.run.device)

    def finished(self, model: Model) -> Model:
        """It remembers the texts that the earlier model saw, and its columns where no others were named."""
        before = self.earlier.record
        if before.rule:
            self.run.monitor.warn(
                "The earlier model's promise does not carry over: calibrate the new one anew."
            )
        record = model.record
        named = {name: value for name, value in record.columns.to_dict().items() if value}
        n_labeled = record.summary.n_labeled + (before.summary.n_labeled if self._is_addition else 0)
        summary = replace(
            record.summary, n_labeled=n_labeled, unmeasured=None if self.rows.dev else _UNMEASURED
        )
        record = replace(record, columns=replace(before.columns, **named), summary=summary)
        model = replace(model, record=record, seen=merged([model.seen, self.earlier.seen]))
        if self.rows.dev:
            return model
        model = replace(model, record=self._with_earlier_scales(model))
        return replace(model, record=replace(model.record, profile=self._profile(model)))

    @property
    def _is_addition(self) -> bool:
        """Whether the data adds to the earlier model's, and does not hold it."""
        return len(self.rows.data.texts) > len(self.own.texts)

    def _with_earlier_scales(self, model: Model) -> Record:
        """With no rows to calibrate on, the network is made as sure as the earlier one."""
        sample = _sample(self.own.texts)

        def spread(one: Model) -> float:
            logits = one.network.score(one.tokenizer.encode(sample).sequences)
            return max(float(np.std(logits)), 1e-6)

        record = model.record
        before = self.earlier.record
        is_alike = bool(model.linear) == bool(self.earlier.linear)
        calibration = replace(
            before.calibration,
            network=before.calibration.network * spread(self.earlier) / spread(model),
            linear=before.calibration.linear if is_alike else record.calibration.linear,
        )
        by_label = dict(zip(before.labels, before.thresholds or [], strict=False))
        thresholds = [by_label.get(label, 0.5) for label in record.labels] if by_label else None
        return replace(record, calibration=calibration, thresholds=thresholds)

    def _profile(self, model: Model) -> Profile | None:
        earlier = self.earlier
        if not (before := earlier.record.profile):
            return None
        sequences = model.tokenizer.encode(self.own.all_texts).sequences
        n_rows, counts = label_counts(model, sequences)
        words = common_words(model, sequences)
        if self._is_addition:
            words = sorted({*words, *before.common_words})
            by_label = dict(zip(earlier.labels, before.label_counts, strict=True))
            counts = [
                count + by_label.get(label, 0) for label, count in zip(model.labels, counts, strict=True)
            ]
            n_rows += before.rows
        # More training and more labels stretch familiarity. Texts that both models know show how far.
        sample = _sample(self.own.all_texts)
        old, new = (one.task.familiarity(one.probabilities(sample)) for one in (earlier, model))
        is_known = old > max(before.least_familiar, 0)
        stretch = float(np.median(new[is_known] / old[is_known])) if is_known.any() else 1.0
        least = stretch * before.least_familiar
        return replace(before, rows=n_rows, label_counts=counts, common_words=words, least_familiar=least)


def _grown(table: Floats, old: Tokenizer, new: Tokenizer) -> Floats:
    """A new word starts as what the model would have read in its place."""
    sources = [old.pieces(token) for token in new.vocabulary]
    rows = table[[ids[0] for ids in sources]].astype(np.float32)
    for row, ids in enumerate(sources):
        if len(ids) > 1:
            rows[row] = table[ids].mean(0)
    return rows


def _sample(texts: list[str]) -> list[str]:
    return texts[:: max(len(texts) // _SAMPLE_TEXTS, 1)]
