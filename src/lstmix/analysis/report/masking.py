"""Which of a text's words a report may show. Reports get passed on, and no pattern finds every secret."""

import unicodedata

from lstmix.analysis.explanation import WordWeights
from lstmix.model.classifier import Model

MASK = "•••"

_ENTITY_MARKERS = {"<e1>", "</e1>", "<e2>", "</e2>"}
# ASCII's other signs are as likely to be a password's.
_PROSE_SIGNS = set(".,:;!?'\"()-")


def masked(found: WordWeights, text: str, model: Model) -> WordWeights:
    """Each stretch that may not be shown becomes one `MASK`, so that not even its length or shape is left."""
    safe = _safe_words(text, model) | _ENTITY_MARKERS
    tokens: list[str] = []
    weights: list[float] = []
    for token, weight in zip(found.tokens, found.weights, strict=True):
        is_after_mask = tokens[-1:] == [MASK]
        if token in safe or (_is_safe_sign(token, model) and not is_after_mask):
            tokens.append(token)
            weights.append(weight)
        elif is_after_mask:
            weights[-1] += weight
        else:
            tokens.append(MASK)
            weights.append(weight)
    return found._replace(tokens=tokens, weights=weights)


def _safe_words(text: str, model: Model) -> set[str]:
    """The words that the vocabulary holds whole, less those from which a secret could be pieced together."""
    tokenizer = model.tokenizer
    common = set(model.record.profile.common_words if model.record.profile else ())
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


def _is_safe_sign(token: str, model: Model) -> bool:
    is_usual = token in _PROSE_SIGNS or not (token.isascii() or _is_word(token))
    return is_usual and token in model.tokenizer.ids


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def _n_letters(word: str) -> int:
    return sum(map(str.isalpha, word))


def _is_of_unspaced_script(word: str) -> bool:
    """Chinese or Thai is read a letter at a time. Lo is for letters that have no case."""
    return _n_letters(word) == 1 and unicodedata.category(word[0]) == "Lo"
