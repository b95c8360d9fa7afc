"""Part-of-speech and entity tags from a spaCy pipeline."""

from dataclasses import replace
from functools import cache
from itertools import accumulate, chain
from typing import Any

from lstmix.core.errors import LstmixError, extra_needed
from lstmix.data import EntityPair


def tagged(pairs: list[EntityPair], pipeline: str) -> list[EntityPair]:
    """`pairs` in spaCy's tokens, with its tags. `pipeline` is an installed package or a folder."""
    nlp = _load(pipeline)
    from spacy.tokens import Doc

    split = []
    for pair in pairs:
        pieces = [[t.text for t in nlp.tokenizer(piece) if not t.is_space] for piece in pair.pieces]
        starts = [0, *accumulate(map(len, pieces))]
        e1, e2 = (range(starts[span.start], starts[span.stop]) for span in (pair.e1, pair.e2))
        split.append(replace(pair, pieces=list(chain(*pieces)), e1=e1, e2=e2))
    documents = nlp.pipe(Doc(nlp.vocab, words=pair.pieces) for pair in split)
    return [
        replace(pair, pos=[t.tag_ for t in document], ner=[t.ent_type_ or "O" for t in document])
        for pair, document in zip(split, documents, strict=True)
    ]


@cache
def _load(pipeline: str) -> Any:
    with extra_needed("spacy"):
        import spacy
    try:
        return spacy.load(pipeline, exclude=["parser", "lemmatizer"])
    except (OSError, ValueError, AttributeError) as error:
        raise LstmixError(
            f"Cannot load the spaCy pipeline {pipeline!r}, which text.tags names. "
            f"Install it: python -m spacy download {pipeline}"
        ) from error
