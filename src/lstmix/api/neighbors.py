"""A word's nearest words, before and after training, as in Sachan et al.'s Table 7."""

from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, quoted
from lstmix.model.classifier import Classifier, Model
from lstmix.text.sequences import Floats


class Neighbor(NamedTuple):
    word: str
    similarity: float


class Neighbors(NamedTuple):
    """By cosine similarity, nearest first. `before` is empty if the model lacks its first vectors."""

    word: str
    before: list[Neighbor]
    after: list[Neighbor]


def neighbors(model: Classifier, word: str, count: int) -> Neighbors:
    """An ensemble answers with its first, and weightiest, member."""
    model = model.models[0]
    if model.record.export or not isinstance(model, Model):
        raise LstmixError(
            "An export does not keep its word vectors' past. Pass the folder that training wrote."
        )
    words, word = (
        model.tokenizer.words,
        model.tokenizer.normalize(word.encode(errors="replace").decode()).strip(),
    )
    real = np.flatnonzero([" " not in entry for entry in words])  # Special tokens hold a space.
    if " " in word or word not in model.tokenizer.ids:
        close = get_close_matches(word, [words[index] for index in real])
        advice = (
            f"Try {listed(close)}." if close else "Try a single word that is common in the training text."
        )
        raise LstmixError(f"The model does not know the word {quoted(word)}. {advice}")
    own = model.tokenizer.ids[word]
    others = real[real != own]

    def nearest(table: Floats) -> list[Neighbor]:
        units = table.astype(np.float32)
        units /= np.linalg.norm(units, axis=1, keepdims=True).clip(1e-12)
        similarities = units @ units[own]
        order = others[np.argsort(-similarities[others], kind="stable")[:count]]
        return [Neighbor(words[index], round(float(similarities[index]), 4)) for index in order]

    before = [] if model.initial_vectors is None else nearest(model.initial_vectors)
    return Neighbors(word, before, nearest(model.network.arrays()["table"]))
