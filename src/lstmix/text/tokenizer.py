"""What the rest of lstmix may assume of a tokenizer. `words.py` and `entities.py` have one each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

from lstmix.config.schema import TextConfig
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

    # The values of `text.split` that it serves, and whether it is for texts that mark two entities.
    splits: ClassVar[tuple[str, ...]]
    reads_entities: ClassVar[bool]
    config: TextConfig
    # The values of each kind of tag that a token has beside its id. Most tokenizers have none.
    tags: Mapping[str, Sequence[str]]

    def __init__(self, saved: str | None, config: TextConfig, *, spells: bool = False) -> None:
        """`saved` is what `to_json` gave. `spells` adds the tokens' spellings to `encode`'s result."""

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        config: TextConfig,
        *,
        spells: bool = False,
        spare: Sequence[str] = (),
        splitting: str | None = None,
    ) -> Self:
        """With a vocabulary from `texts`. `spare` are words or pieces that fill what is left of it.

        Without `config.min_count`, it takes from `texts` only what `privacy.py` allows. `splitting` is a
        saved tokenizer, whose rules stand in for today's.
        """

    def with_words_of(
        self, texts: Iterable[str], config: TextConfig, *, splitting: str | None = None
    ) -> Self:
        """A copy that also has their recurring words."""

    @property
    def vocabulary(self) -> list[str]:
        """Each id's token."""

    @property
    def ids(self) -> Mapping[str, int]:
        """Each token's id."""

    @property
    def n_special(self) -> int: ...

    def plain_text(self, text: str) -> str:
        """The part of a text that has words."""

    def split(self, text: str) -> list[str]:
        """The words of a plain text, known or not. It needs no vocabulary."""

    def pieces(self, word: str) -> list[int]:
        """The ids of one word: its own, those of its pieces, or the unknown token's."""

    def normalize(self, word: str) -> str:
        """`word` as the vocabulary would spell it."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Every text gets one token or more."""

    def words(self, text: str) -> Words:
        """The words from which `encode` takes its tokens."""

    def to_json(self) -> str:
        """The contents of a model's `tokenizer.json`."""
