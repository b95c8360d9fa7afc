"""Which of a text's words a report may show. Reports get passed on, and no pattern finds every secret."""

import unicodedata
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lstmix.analysis.explanation import WordWeights
from lstmix.linear.ngrams import PAIR_BASE, pairs_in
from lstmix.model.classifier import Model
from lstmix.text.privacy import recurring
from lstmix.text.tokenizer import Tokenizer

MASK = "•••"

_ENTITY_MARKERS = {"<e1>", "</e1>", "<e2>", "</e2>"}
# ASCII's other signs are as likely to be a password's.
_PROSE_SIGNS = set(".,:;!?'\"()-")
_SAMPLE_TOKENS = 300_000


class Wording(NamedTuple):
    """The `common` words, and the `pairs` of words that several texts have. A passphrase is in neither."""

    tokenizer: Tokenizer
    common: Collection[str]
    pairs: Collection[tuple[str, str]]


def usual_wording(model: Model, texts: Sequence[str]) -> Wording:
    """Of the model's training texts, and of the `texts` that it is scored on."""
    tokenizer = model.tokenizer
    vocabulary = tokenizer.vocabulary
    sequences = tokenizer.encode(texts).sequences
    sample = sequences.take(sequences.sample(_SAMPLE_TOKENS, 0))
    places, keys = pairs_in(sample, tokenizer.reads_entities)
    keys, numbers = np.unique(keys, return_inverse=True)
    keys = keys[recurring(numbers, places, sample, vocabulary)]

    record = model.record
    common = record.profile.common_words if record.profile and not record.shows_rare_words else []
    if model.linear and not record.shows_rare_words:
        keys = np.union1d(keys, model.linear.ngrams.pairs)
    pairs = (divmod(key, PAIR_BASE) for key in keys.tolist())
    return Wording(tokenizer, set(common), {(vocabulary[one], vocabulary[other]) for one, other in pairs})


def masked(found: WordWeights, text: str, usual: Wording) -> WordWeights:
    """Each stretch that may not be shown becomes one `MASK`, so that not even its length or shape is left."""
    safe = _safe_words(text, usual)
    tokens: list[str] = []
    weights: list[float] = []
    for place, (token, weight) in enumerate(zip(found.tokens, found.weights, strict=True)):
        is_after_mask = tokens[-1:] == [MASK]
        is_shown_word = token in safe and _is_usual_at(place, found.tokens, usual)
        is_shown_sign = _is_safe_sign(token, usual.tokenizer) and not is_after_mask
        if is_shown_word or is_shown_sign or token in _ENTITY_MARKERS:
            tokens.append(token)
            weights.append(weight)
        elif is_after_mask:
            weights[-1] += weight
        else:
            tokens.append(MASK)
            weights.append(weight)
    return found._replace(tokens=tokens, weights=weights)


def _is_usual_at(place: int, tokens: list[str], usual: Wording) -> bool:
    """A large vocabulary has every word of a passphrase, but not beside the words that it has there."""
    word = tokens[place]
    pairs = pairwise(tokens[max(place - 1, 0) : place + 2])
    return word in usual.common or any(pair in usual.pairs and all(map(_is_word, pair)) for pair in pairs)


def _safe_words(text: str, usual: Wording) -> set[str]:
    """The words that the vocabulary holds whole, less those from which a secret could be pieced together."""
    tokenizer, common, _ = usual
    safe: set[str] = set()
    unsafe: set[str] = set()
    for written in set(tokenizer.plain_text(text).split()):
        words = list(filter(_is_word, tokenizer.split(written)))
        # Such as a key or a web address, which the tokenizer splits at its punctuation.
        is_joined = sum(not _is_of_unspaced_script(word) for word in words) > 1
        has_capital = written != written.lower()
        for word in words:
            is_piece = is_joined and not _is_of_unspaced_script(word)
            # An encoder's vocabulary has years, names, places and every letter.
            has_digit = any(map(str.isnumeric, word))
            may_be_name = word not in common and (has_capital or _n_letters(word) == 1)
            is_unsafe = word not in tokenizer.ids or is_piece or has_digit or may_be_name
            (unsafe if is_unsafe else safe).add(word)
    return safe - unsafe


def _is_safe_sign(token: str, tokenizer: Tokenizer) -> bool:
    is_usual = token in _PROSE_SIGNS or not (token.isascii() or _is_word(token))
    return is_usual and token in tokenizer.ids


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def _n_letters(word: str) -> int:
    return sum(map(str.isalpha, word))


def _is_of_unspaced_script(word: str) -> bool:
    """Chinese or Thai is read a letter at a time. Lo is for letters that have no case."""
    return _n_letters(word) == 1 and unicodedata.category(word[0]) == "Lo"
