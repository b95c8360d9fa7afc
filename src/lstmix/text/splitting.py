"""The rules that split text into tokens: as a `tokenizers` pipeline, and as a shortcut for plain ASCII."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers
from tokenizers.models import WordLevel

from lstmix.config.schema import TextConfig
from lstmix.text.invisibles import dropping_invisibles, invisibles_below

# Scripts written without spaces are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTERS = rf"[\w&&[^{_UNSPACED}]]"
_ADDRESS = r"(?>[a-zA-Z0-9][\w.+-]{0,63})@[\w-]+(?:\.[\w-]+)+"
_ASCII_TOKEN = {
    "words": r"\w+(?:'\w+)?|\S",
    "sachan": r"""[.,!?"':;()]|[^\s.,!?"':;()]+""",
    "hedwig": r"[A-Za-z0-9(),!?'`]+",
    "whitespace": r"\S+",
}
_TOKEN = {name: f"{_ADDRESS}|{pattern}" for name, pattern in _ASCII_TOKEN.items()} | {
    "words": rf"{_ADDRESS}|{_LETTERS}+(?:'{_LETTERS}+)?|\S\p{{M}}*",
    "whitespace": r"\S+",
}
_ASCII_DEBRIS = r"</?(?:br|p|div|span|b|i|em|strong|li|ul|a)(?: [^<>]{0,200})?/?>|&nbsp;"
_DEBRIS = _ASCII_DEBRIS + r"|[\x{200B}\x{FEFF}]"
_CLEANED = ("words", "sachan")
# The shortcut leaves addresses and invisible characters to the backend.
_NOT_PLAIN = re.compile(f"[@{''.join(map(chr, invisibles_below(128)))}]")
# NFKC spells U+FDFA in 18 characters.
_MAX_EXPANSION = 18


def empty_backend(config: TextConfig, *, drops_invisibles: bool = True) -> tokenizers.Tokenizer:
    """It has the rules, and no vocabulary. Models of formats 1 and 2 do not drop invisible characters."""
    backend = tokenizers.Tokenizer(WordLevel({}, ""))
    steps: list[normalizers.Normalizer] = [normalizers.Lowercase()] if config.lowercase else []
    if config.split == "words":
        steps = [*(dropping_invisibles() if drops_invisibles else ()), normalizers.NFKC(), *steps]
    if config.split in _CLEANED:
        steps += [normalizers.Replace(Regex(_DEBRIS), " "), normalizers.Replace("\u2019", "'")]
    backend.normalizer = normalizers.Sequence(steps)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN[config.split]), "removed", invert=True)
    return backend


def has_known_rules(described: Mapping[str, Any], config: TextConfig) -> bool:
    """`described` is a `tokenizer.json`. If it has other rules, only the backend can follow them."""
    known = (json.loads(empty_backend(config, drops_invisibles=drops).to_str()) for drops in (True, False))
    return any(
        all(described.get(part) == rules[part] for part in rules.keys() - {"model", "version"})
        for rules in known
    )


def head_of(text: str, max_characters: int) -> str:
    """As much of `text` as will fit once NFKC has spelled its ligatures out."""
    text = text[:max_characters]
    if text.isascii() or _MAX_EXPANSION * len(text) <= max_characters:
        return text
    # One at a time, as a long run of accents takes Python's NFKC quadratic time.
    lengths = {character: len(unicodedata.normalize("NFKC", character)) for character in set(text)}
    if max(lengths.values()) * len(text) <= max_characters:
        return text
    return text[: bisect_right(list(accumulate(map(lengths.__getitem__, text))), max_characters)]


def shortcut(config: TextConfig) -> Callable[[str], list[str] | None]:
    """A function that gives the backend's very tokens several times faster, or `None` where it cannot."""
    find = re.compile(_ASCII_TOKEN[config.split], re.ASCII).findall
    clean = re.compile(_ASCII_DEBRIS).sub

    def split(text: str) -> list[str] | None:
        if not text.isascii() or _NOT_PLAIN.search(text):
            return None
        text = text.lower() if config.lowercase else text
        return find(clean(" ", text) if config.split in _CLEANED and ("<" in text or "&" in text) else text)

    return split
