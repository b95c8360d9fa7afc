"""Tokens of a text with two marked entities: each has its distance from both, and perhaps its tags."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import ClassVar, NamedTuple, Self

import numpy as np

from lstmix.config.schema import TextConfig
from lstmix.core.errors import LstmixError
from lstmix.core.messages import setting
from lstmix.data import EntityPair, entity_pair
from lstmix.text.sequences import MAX_DISTANCE, N_DISTANCES, UNKNOWN_ID, Sequences
from lstmix.text.tagger import tagged
from lstmix.text.tokenizer import Encoded, Words
from lstmix.text.words import MAX_CHARACTERS_PER_TOKEN, WordTokenizer

# The markers' entries in the vocabulary, and how a pretrained encoder is shown them.
MARKERS = (("[ e1 ]", "[ /e1 ]"), ("[ e2 ]", "[ /e2 ]"))
_SHOWN = ("@", "#")
_MAX_TAGS = 500


class _Token(NamedTuple):
    """`entry` is looked up in the vocabulary. `entity` is 0 or 1, or None outside both.

    `piece` is a place in `EntityPair.pieces`. A token that `continues` is a later part of `word`.
    """

    entry: str
    word: str
    piece: int
    entity: int | None
    continues: bool = False


class EntityTokenizer(WordTokenizer):
    """An entity with a type is masked by it. A long text loses the tokens furthest from the entities."""

    reads_entities: ClassVar[bool] = True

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
        tokenizer = cls(splitting, config, spells=spells)
        pairs = [entity_pair(text) for text in texts]
        if config.tags == "given" and all(pair.pos and pair.ner for pair in pairs):
            tokenizer.tags = _tag_lists(pairs)
        elif config.tags not in (None, "given"):
            tokenizer.tags = _tag_lists(tagged(pairs, str(config.tags)))
        masks = Counter(_mask(i, kind) for pair in pairs for i, kind in enumerate(pair.types) if kind)
        specials = [*chain(*MARKERS), *(mask for mask, _ in masks.most_common(_MAX_TAGS))]
        return tokenizer._learned(map(_unmasked, pairs), specials, spare)

    def plain_text(self, text: str) -> str:
        return _unmasked(entity_pair(text))

    def words(self, text: str) -> Words:
        """The words that `encode` keeps, with the markers as they are written."""
        tokens = self._kept(self._with_tags([entity_pair(text)])[0])[0]
        is_first = [place == 0 or not token.continues for place, token in enumerate(tokens)]
        firsts = compress(tokens, is_first)
        words = [f"<{t.entry[2:-2]}>" if t.entry in chain(*MARKERS) else t.word for t in firsts]
        return Words(words, np.cumsum(is_first) - 1)

    def _encode(self, texts: Sequence[str]) -> Encoded:
        pairs = self._with_tags([entity_pair(text) for text in texts])
        tag_ids = {name: {tag: i for i, tag in enumerate(tags, 1)} for name, tags in self.tags.items()}
        rows = []
        words = []
        cuts = []
        columns = [np.empty((0, N_DISTANCES + len(tag_ids)), np.int16)]
        for pair in pairs:
            tokens, distances, is_cut = self._kept(pair)
            cuts.append(is_cut)
            rows.append([self._id(token) for token in tokens])
            words += [token.word for token in tokens]
            tags = [
                [ids.get(getattr(pair, name)[t.piece], 0) for t in tokens] for name, ids in tag_ids.items()
            ]
            columns.append(np.array([*distances.clip(-MAX_DISTANCE, MAX_DISTANCE), *tags], np.int16).T)
        spelled = np.array(words, object) if self.spells else None
        sequences = replace(Sequences.of(rows), tags=np.concatenate(columns), words=spelled)
        return Encoded(sequences, np.array(cuts, bool))

    def _id(self, token: _Token) -> int:
        """A type that training never saw masks nothing."""
        return self.ids.get(token.entry) or self.ids.get(token.word, UNKNOWN_ID)

    def _with_tags(self, pairs: list[EntityPair]) -> list[EntityPair]:
        if self.tags and self.config.tags != "given":
            return tagged(pairs, str(self.config.tags))
        if self.tags and not all(pair.pos and pair.ner for pair in pairs):
            raise LstmixError(
                "This model learned from part-of-speech and entity tags, and some of these texts have none. "
                f"Give it TACRED JSON, or train again with {setting('text.tags', 'none')}."
            )
        return pairs

    def _kept(self, pair: EntityPair) -> tuple[list[_Token], np.ndarray, bool]:
        """The tokens, their distances [2, n_tokens], and whether any were cut."""
        tokens = list(self._all_tokens(pair))
        places = np.arange(len(tokens))
        spans = [[i for i, token in enumerate(tokens) if token.entity == entity] for entity in (0, 1)]
        distances = np.array([places - places.clip(span[0], span[-1]) for span in spans])
        n_kept = max(self.max_tokens, sum(map(len, spans)))
        kept = np.sort(np.argsort(abs(distances).min(0), kind="stable")[:n_kept])
        return [tokens[i] for i in kept], distances[:, kept], len(kept) < len(tokens)

    def _all_tokens(self, pair: EntityPair) -> Iterator[_Token]:
        entities = {piece: entity for entity, span in enumerate((pair.e1, pair.e2)) for piece in span}
        reach = self.max_tokens * MAX_CHARACTERS_PER_TOKEN
        for piece, text in enumerate(pair.pieces):
            words = self.split(text) + (self.split(text[reach:][-reach:]) if len(text) > reach else [])
            if (entity := entities.get(piece)) is None:
                yield from (token for word in words for token in self._spelled(word, piece, None))
                continue
            span = (pair.e1, pair.e2)[entity]
            kind = pair.types[entity]
            if self.config.entity_markers and piece == span[0]:
                yield _Token(MARKERS[entity][0], _SHOWN[entity], piece, entity)
            for word in words[: self.max_tokens] or ["."]:
                yield from (
                    [_Token(_mask(entity, kind), word, piece, entity)]
                    if kind
                    else self._spelled(word, piece, entity)
                )
            if self.config.entity_markers and piece == span[-1]:
                yield _Token(MARKERS[entity][1], _SHOWN[entity], piece, entity)

    def _spelled(self, word: str, piece: int, entity: int | None) -> list[_Token]:
        entries = [self.vocabulary[index] for index in self.pieces(word)]
        return [_Token(entry, word, piece, entity, place > 0) for place, entry in enumerate(entries)]


def _mask(entity: int, kind: str) -> str:
    return f"[ e{entity + 1} {kind} ]"


def _unmasked(pair: EntityPair) -> str:
    masked = [span for span, kind in zip((pair.e1, pair.e2), pair.types, strict=True) if kind]
    return " ".join(text for piece, text in enumerate(pair.pieces) if not any(piece in s for s in masked))


def _tag_lists(pairs: Iterable[EntityPair]) -> dict[str, list[str]]:
    counts: dict[str, Counter[str]] = {"pos": Counter(), "ner": Counter()}
    for pair in pairs:
        for name, seen in counts.items():
            seen.update(getattr(pair, name))
    return {name: [tag for tag, _ in seen.most_common(_MAX_TAGS)] for name, seen in counts.items()}
