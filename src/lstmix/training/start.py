"""What a new model starts from: a vocabulary, word vectors, and an untrained network."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from lstmix.config.schema import Config, SizedConfig
from lstmix.core.arrays import Arrays, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Stage
from lstmix.corpus.building import blank_tokenizer, fit_tokenizer
from lstmix.corpus.corpus import Corpus
from lstmix.corpus.inputs import TrainingData
from lstmix.model.classifier import Model
from lstmix.nn.network import Network
from lstmix.pretrained.contextual import open_features
from lstmix.pretrained.contextual.features import Features
from lstmix.text.pieces import respelled
from lstmix.text.tokenizer import Tokenizer
from lstmix.training.encoder_table import encoder_embeddings
from lstmix.training.run import Run
from lstmix.training.vectors import initial_table, vectors_identity

_WORD2VEC_TIME_SHARE = 0.3


class Vocabulary(NamedTuple):
    """`embeddings` [n_tokens, any width] are what is known of each token before this run, if anything."""

    tokenizer: Tokenizer
    embeddings: Floats | None = None


@dataclass(frozen=True)
class FreshStart:
    """`rows` are the user's and the teachers'."""

    rows: TrainingData
    config: Config
    run: Run

    @property
    def splitting(self) -> str | None:
        """A blank tokenizer whose rules stand in for today's, if an earlier release began the run."""
        return self.run.workspace.earlier_splitting(self.config) if self.run.workspace else None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        data = self.rows.data
        self.run.monitor.progress(Stage.VOCABULARY, None)
        encodings = self.run.encodings(self.config)
        if not (encodings and self.config.vectors.has_encoder):
            return Vocabulary(self._as_begun(fit_tokenizer(data, self.config, splitting=self.splitting)))
        split = blank_tokenizer(data, self.config, self.splitting).split
        pieces = respelled(encodings.encoder.pieces, split)
        tokenizer = self._as_begun(fit_tokenizer(data, self.config, list(pieces), self.splitting))
        # With a second opinion, the encoder itself answers for the words that training lacks.
        is_quick = self.config.wants_second_opinion
        embeddings = encoder_embeddings(
            encodings.encoder, pieces, tokenizer, self.run.monitor, is_quick=is_quick
        )
        return Vocabulary(tokenizer, embeddings)

    def word_vectors(self, corpus: Corpus, config: SizedConfig) -> Floats:
        seconds = self.run.clock.allow(_WORD2VEC_TIME_SHARE)

        def stage() -> Arrays:
            return {
                "table": initial_table(corpus, self.vocabulary.embeddings, config, seconds, self.run.monitor)
            }

        if config.vectors.has_word2vec:  # Only that takes long enough to be worth keeping.
            table = self.run.cached_vectors(vectors_identity(config, corpus), stage)["table"]
        else:
            table = stage()["table"]
        if len(table) != len(corpus.tokenizer.vocabulary):
            raise LstmixError(
                "The saved word vectors are for another vocabulary. Has the encoder changed? "
                "Undo that, or delete the run's .partial folder to start again."
            )
        return np.float32(config.vectors.scale) * table

    def network(self, corpus: Corpus, table: Floats) -> Network:
        """The one that will be saved."""
        return self.untrained_network(corpus, table)

    def untrained_network(self, corpus: Corpus, table: Floats) -> Network:
        return new_network(self.config, table, corpus, self.run.device, self._features)

    def finished(self, model: Model) -> Model:
        """With whatever it keeps of what it started from."""
        return model

    def _as_begun(self, tokenizer: Tokenizer) -> Tokenizer:
        """A resumed run keeps its tokenizer, as the rows of its saved tables belong to those tokens."""
        saved = self.run.workspace and self.run.workspace.tokenizer_as_begun(tokenizer.to_json())
        if not saved:
            return tokenizer
        begun = type(tokenizer)(saved, self.config.text, spells=bool(self.config.vectors.contextual))
        begun.tags = tokenizer.tags
        return begun

    @cached_property
    def _features(self) -> Features | None:
        source = self.config.vectors.contextual
        return open_features(source, self.run.device) if source else None


def new_network(
    config: Config, table: Floats, corpus: Corpus, device: torch.device, features: Features | None = None
) -> Network:
    n_tags = [len(tags) for tags in corpus.tokenizer.tags.values()]
    task = corpus.task
    network = Network(config.network, len(table), table.shape[1], len(task.labels), n_tags, features)
    prior = task.prior_logits(corpus.label_shares)
    network.initialize(table, config.training.seed, prior if config.network.prior_bias else 0.0)
    return ready_to_train(network, config, device)


def ready_to_train(network: Network, config: Config, device: torch.device) -> Network:
    network.table.requires_grad_(not config.vectors.frozen)
    if config.training.precision == "bf16":
        network.lstm.training_dtype = torch.bfloat16
    return network.to(device)
