"""Splits text into words and numbers them. The rules live in `tokenizer.json`, and so travel with a model."""

import re
from collections.abc import Iterable, Sequence

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers
from tokenizers.models import WordLevel
from tokenizers.trainers import WordLevelTrainer

from lstmix.config import TextConfig
from lstmix.text.sequences import UNKNOWN_ID, Sequences

# No split leaves a space in a token, so no text can spell these.
_SPECIALS = ["[ pad ]", "[ unknown ]"]

# Scripts written without spaces are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTERS = rf"[\w&&[^{_UNSPACED}]]"
_ADDRESS = r"(?>[a-zA-Z0-9][\w.+-]{0,63})@[\w-]+(?:\.[\w-]+)+"
_TOKEN = {
    "words": rf"{_ADDRESS}|{_LETTERS}+(?:'{_LETTERS}+)?|\S\p{{M}}*",
    "sachan": rf"""{_ADDRESS}|[.,!?"':;()]|[^\s.,!?"':;()]+""",
    "whitespace": r"\S+",
}
_DEBRIS = r"</?(?:br|p|div|span|b|i|em|strong|li|ul|a)(?: [^<>]{0,200})?/?>|&nbsp;|[\x{200B}\x{FEFF}]"

# Model folders get shared: e-mail addresses and long numbers stay out of the vocabulary.
_PRIVATE = re.compile(r"\S@\S|\d(?:[-_./]?\d){4}")

# Text beyond `max_tokens` times this is never looked at, which bounds the cost of one huge text.
_MAX_CHARACTERS_PER_TOKEN = 32
_TEXTS_PER_CALL = 1_000


class Tokenizer:
    """Keeps the first `max_tokens` tokens of each text, and gives a blank text one unknown token."""

    def __init__(self, backend: tokenizers.Tokenizer, max_tokens: int) -> None:
        self.backend = backend
        self.max_tokens = max_tokens

    @classmethod
    def fit(cls, texts: Iterable[str], config: TextConfig) -> "Tokenizer":
        """A vocabulary of the commonest words of `texts`, most frequent first."""
        tokenizer = cls(_splitter(config), config.max_tokens)
        trainer = WordLevelTrainer(
            vocab_size=2 * config.vocabulary_size + 1_000, min_frequency=config.min_count, show_progress=False
        )
        tokenizer.backend.train_from_iterator(map(tokenizer._readable, texts), trainer)
        words = [word for word in tokenizer.words if not _PRIVATE.search(word)][: config.vocabulary_size]
        vocabulary = {word: index for index, word in enumerate(_SPECIALS + words)}
        tokenizer.backend.model = WordLevel(vocabulary, _SPECIALS[UNKNOWN_ID])
        return tokenizer

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of its ids."""
        vocabulary: dict[str, int] = self.backend.get_vocab()
        return sorted(vocabulary, key=vocabulary.__getitem__)

    def normalize(self, word: str) -> str:
        return str(self.backend.normalizer.normalize_str(word))

    def encode(self, texts: Sequence[str]) -> tuple[Sequences, int]:
        """The texts' ids, and how many of the texts were cut."""
        parts, n_cut = [], 0
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            whole = texts[start : start + _TEXTS_PER_CALL]
            read = [self._readable(text) for text in whole]
            rows = [encoding.ids for encoding in self.backend.encode_batch_fast(read)]
            n_cut += sum(
                len(ids) > self.max_tokens or len(head) < len(text)
                for ids, head, text in zip(rows, read, whole, strict=True)
            )
            parts.append(Sequences.of([ids[: self.max_tokens] or [UNKNOWN_ID] for ids in rows]))
        return Sequences.join(parts), n_cut

    def _readable(self, text: str) -> str:
        # JSON can carry half of a surrogate pair, which the backend refuses.
        return text[: self.max_tokens * _MAX_CHARACTERS_PER_TOKEN].encode(errors="replace").decode()


def _splitter(config: TextConfig) -> tokenizers.Tokenizer:
    steps: list[normalizers.Normalizer] = [normalizers.Lowercase()] if config.lowercase else []
    if config.split == "words":
        steps.insert(0, normalizers.NFKC())
    if config.split != "whitespace":
        steps += [normalizers.Replace(Regex(_DEBRIS), " "), normalizers.Replace("\u2019", "'")]
    backend = tokenizers.Tokenizer(WordLevel({}, _SPECIALS[UNKNOWN_ID]))
    backend.normalizer = normalizers.Sequence(steps)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN[config.split]), "removed", invert=True)
    return backend
