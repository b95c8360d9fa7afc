"""What stands for a token at the LSTM's input: its word's vector, its tags', and contextual features."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lstmix.config.schema import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.noise import Noise
from lstmix.pretrained.contextual import Features
from lstmix.text.sequences import N_DISTANCES, UNKNOWN_ID


def look_up(table: Tensor, ids: Tensor, config: NetworkConfig, noise: Noise | None) -> Tensor:
    """[n_steps, n_texts] -> [n_steps, n_texts, width], with every dropout that acts on word vectors."""
    if noise is None:
        return F.embedding(ids, table)
    ids = torch.where(noise.keep(ids.shape, config.unknown_word_prob), ids, UNKNOWN_ID)
    vectors = F.embedding(ids, table, sparse=True)
    if config.row_dropout_prob and config.row_dropout_share:
        vectors = vectors * _row_mask(ids, table.shape[1], config, noise)
    return noise.dropout(vectors, config.input_dropout_prob)


def _row_mask(ids: Tensor, width: int, config: NetworkConfig, noise: Noise) -> Tensor:
    """Liu et al.'s dropouts: a share of the vocabulary's rows each lose a share of their coordinates.

    Every occurrence of a word in the batch has the same mask. Only the batch's words draw one.
    """
    words, places = torch.unique(ids, return_inverse=True)
    keep = noise.keep((len(words), 1), config.row_dropout_prob)
    if config.row_dropout_share < 1:
        keep = keep | noise.keep((len(words), width), config.row_dropout_share)
    return F.embedding(places, keep / (1 - config.row_dropout_prob * config.row_dropout_share))


class Extras(nn.Module):
    """The inputs beside the word vectors, which the objective does not perturb. `width` may be 0."""

    def __init__(self, config: NetworkConfig, n_tags: Sequence[int], features: Features | None) -> None:
        super().__init__()
        self.dropout_prob = config.input_dropout_prob
        self.features = features
        # Row 0 is for a tag that training never saw.
        self.tags = nn.ParameterList(torch.empty(n + 1, config.tag_width) for n in n_tags)
        self.width = len(n_tags) * config.tag_width
        if features:
            self.layer_weights = nn.Parameter(torch.zeros(features.n_layers))
            self.scale = nn.Parameter(torch.ones(1))
            self.width += features.width

    def forward(self, batch: Batch, noise: Noise | None) -> Tensor:
        """[n_steps, n_texts, width]."""
        parts = []
        if batch.tags is not None:
            parts += [
                F.embedding(batch.tags[..., i], table) for i, table in enumerate(self.tags, N_DISTANCES)
            ]
        if self.features and batch.words:
            weights = self.scale * self.layer_weights.softmax(0)
            parts.append((self.features(batch.words) * weights.unsqueeze(1)).sum(2))
        joined = torch.cat(parts, dim=2)
        return noise.dropout(joined, self.dropout_prob) if noise else joined
