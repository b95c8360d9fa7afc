"""A word's nearest words, before and after training, as in Sachan et al.'s Table 7."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import check_range, listed, printable, quoted
from lstmix.core.results import Result, html_table
from lstmix.model.classifier import Classifier
from lstmix.model.destination import INITIAL_VECTORS
from lstmix.text.sequences import UNKNOWN_ID


class Neighbor(NamedTuple):
    word: str
    similarity: float


@dataclass(frozen=True)
class Neighbors(Result):
    """By cosine similarity, nearest first. `before` is empty if the model lacks its first vectors."""

    word: str
    before: list[Neighbor]
    after: list[Neighbor]

    def lines(self) -> Iterator[list[str]]:
        """The two lists side by side, for people."""
        for pair in zip_longest(self.before, self.after):
            yield [f"{each.similarity:.2f}  {printable(each.word)}" if each else "" for each in pair]

    def _html(self) -> str:
        return html_table(["Before training", "After training"], self.lines())


def neighbors(model: Classifier, word: str, count: int) -> Neighbors:
    """An ensemble answers with its first, and weightiest, member."""
    check_range("count", count, 1)
    origin = model.folder or "The model"
    model = model.models[0]
    if model.record.export:
        raise LstmixError(
            "An export does not keep its word vectors' past. Pass the folder that training wrote."
        )
    tokenizer = model.tokenizer
    words = tokenizer.vocabulary
    word = tokenizer.normalize(word.encode(errors="replace").decode()).strip()
    own = tokenizer.ids.get(word, UNKNOWN_ID)
    if own < tokenizer.n_special:
        close = get_close_matches(word, words[tokenizer.n_special :])
        advice = (
            f"Try {listed(close)}." if close else "Try a single word that is common in the training text."
        )
        raise LstmixError(f"The model does not know the word {quoted(word)}. {advice}")
    others = np.setdiff1d(np.arange(tokenizer.n_special, len(words)), own)

    def nearest(table: Floats) -> list[Neighbor]:
        units = table.astype(np.float32)
        units /= np.linalg.norm(units, axis=1, keepdims=True).clip(1e-12)
        similarities = units @ units[own]
        order = others[np.argsort(-similarities[others], kind="stable")[:count]]
        return [Neighbor(words[index], round(float(similarities[index]), 4)) for index in order]

    after = nearest(model.network.arrays()["table"])
    if model.initial_vectors is None:
        missing = f"{origin} has no {INITIAL_VECTORS}, so the words before training are missing."
        return Neighbors(word, [], after, warnings=[missing])
    return Neighbors(word, nearest(model.initial_vectors), after)
