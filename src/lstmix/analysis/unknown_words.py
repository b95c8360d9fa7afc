"""How a model from before format 3, which calls no text unfamiliar, tells that it cannot read one."""

import unicodedata

from lstmix.core.messages import listed
from lstmix.model.classifier import Model
from lstmix.text.sequences import UNKNOWN_ID


def unknown_word_warnings(model: Model, text: str) -> list[str]:
    """A warning if most words are unknown: the score may then be high, and rest on a "!" alone."""
    words, owners = model.tokenizer.words(text)
    ids = model.tokenizer.encode([text]).sequences.ids
    is_unknown = ids == UNKNOWN_ID
    # The other special tokens are entities' markers and masks.
    read = set(owners[is_unknown | (ids >= model.tokenizer.n_special)].tolist())
    # Signs count only in a text that has nothing else.
    places = {place for place in read if any(map(str.isalnum, words[place]))} or read
    unknown = places & (set(owners[is_unknown].tolist()) | _in_foreign_script(model, words))
    if 2 * len(unknown) <= len(places):
        return []
    examples = listed(dict.fromkeys(words[place] for place in sorted(unknown)))
    return [f"The model does not know most of the text's words ({examples}), so its answer may mean little."]


def _in_foreign_script(model: Model, words: list[str]) -> set[int]:
    """Word pieces from an encoder can spell scripts that training never saw."""
    profile = model.record.profile
    if not (profile and model.record.settings.text.pieces):
        return set()
    usual = _scripts("".join(profile.common_words))
    return {place for place, word in enumerate(words) if usual and _scripts(word) - usual}


def _scripts(text: str) -> set[str]:
    """Such as LATIN, CYRILLIC or CJK: the first word of a letter's Unicode name."""
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}
