"""Starts from an earlier model: its vocabulary and its network, with room for new words and labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Floats
from lstmix.core.messages import listed
from lstmix.corpus.corpus import Corpus
from lstmix.model.classifier import Model
from lstmix.model.overlap import merged
from lstmix.nn.network import Network
from lstmix.runtime.torch_scorer import load_network
from lstmix.text.tokenizer import Tokenizer
from lstmix.training.start import FreshStart, Vocabulary, ready_to_train


@dataclass(frozen=True)
class WarmStart(FreshStart):
    earlier: Model

    @cached_property
    def vocabulary(self) -> Vocabulary:
        texts = self.rows.data.all_texts
        grown = self.earlier.tokenizer.with_words_of(texts, self.config.text, splitting=self.splitting)
        tokenizer = self._as_begun(grown)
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
        named = {name: value for name, value in model.record.columns.to_dict().items() if value}
        record = replace(
            model.record,
            columns=replace(before.columns, **named),
            shows_rare_words=model.record.shows_rare_words or before.shows_rare_words,
        )
        seen = merged([model.seen, self.earlier.seen])
        dev_seen = merged([model.dev_seen, self.earlier.dev_seen])
        return replace(model, record=record, seen=seen, dev_seen=dev_seen)


def _grown(table: Floats, old: Tokenizer, new: Tokenizer) -> Floats:
    """A new word starts as what the model would have read in its place."""
    sources = [old.pieces(token) for token in new.vocabulary]
    rows = table[[ids[0] for ids in sources]].astype(np.float32)
    for row, ids in enumerate(sources):
        if len(ids) > 1:
            rows[row] = table[ids].mean(0)
    return rows
