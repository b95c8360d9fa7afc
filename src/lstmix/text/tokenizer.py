"""What the rest of lstmix may assume of a tokenizer. `words.py` and `entities.py` have one each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from lstmix.core.arrays import Bools, Ints
from lstmix.text.sequences import Sequences


class Encoded(NamedTuple):
    """`is_cut` [n_texts] marks the texts that were longer than `text.max_tokens`."""

    sequences: Sequences
    is_cut: Bools


class Words(NamedTuple):
    """A text's words, as an explanation shows them. `owners` [n_tokens] gives each token's word."""

    words: list[str]
    owners: Ints


class Tokenizer(Protocol):
    """The first `n_special` ids stand for no text: `PAD_ID`, `UNKNOWN_ID`, then any markers.

    The other ids run from the commonest token to the rarest, so that a linear model can keep just the first.
    """

    @property
    def vocabulary(self) -> list[str]:
        """Each id's token."""

    @property
    def ids(self) -> Mapping[str, int]:
        """Each token's id."""

    @property
    def n_special(self) -> int: ...

    @property
    def tags(self) -> Mapping[str, Sequence[str]]:
        """The values of each kind of tag that a token has beside its id. Most tokenizers have none."""

    def normalize(self, word: str) -> str:
        """`word` as the vocabulary would spell it."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Every text gets one token or more."""

    def words(self, text: str) -> Words:
        """The words from which `encode` takes its tokens."""

    def to_json(self) -> str:
        """The contents of a model's `tokenizer.json`."""
