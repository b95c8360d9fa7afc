"""What each word adds to a second opinion's logits, found by reading the text without it."""

from collections.abc import Sequence

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.model.second_opinion import SecondOpinion, VectorCache
from lstmix.pretrained.onnx_encoder import OnnxEncoder
from lstmix.text.cutting import end_length

# A pass of the encoder is slow. A longer text loses a span at a time, and then only the words of the
# spans that mattered most one by one.
_N_SPANS = 16
_N_SINGLE_WORDS = 32


def occlusion_effects(second: SecondOpinion, words: list[str], cache: VectorCache | None) -> Floats:
    """[n_words, n_labels]. Words that the encoder does not read add nothing."""
    places_read = _places_read(second.encoder, words)
    read = [words[place] for place in places_read]
    whole = second.logits([" ".join(read)], cache)

    def effects_of(spans: Sequence[np.ndarray]) -> Floats:
        texts = [" ".join(read[: span[0]] + read[span[-1] + 1 :]) for span in spans]
        return np.asarray(whole - second.logits(texts, cache))

    effects = np.zeros((len(words), whole.shape[1]), np.float32)
    places = np.arange(len(read))
    if len(read) > _N_SPANS + _N_SINGLE_WORDS:
        spans = np.array_split(places, _N_SPANS)
        by_span = effects_of(spans)
        for span, effect in zip(spans, by_span, strict=True):
            effects[places_read[span]] = effect / len(span)
        weightiest_first = np.argsort(-np.linalg.norm(by_span, axis=1), kind="stable")
        places = np.concatenate([spans[index] for index in weightiest_first])[:_N_SINGLE_WORDS]
    effects[places_read[places]] = effects_of(list(places[:, None]))
    return effects


def _places_read(encoder: OnnxEncoder, words: list[str]) -> Ints:
    """Even a blank text has some pieces, which stand around every text. One of them ends it."""
    n_around, n_whole, *n_each = map(len, encoder.ids(["", " ".join(words), *words]))
    lengths = np.subtract(n_each, n_around)
    n_last = end_length(n_whole) - 1 if encoder.keeps_end else 0
    n_before = np.cumsum(lengths) - lengths
    n_after = lengths.sum() - np.cumsum(lengths)
    return np.flatnonzero((n_before < max(n_whole - n_around - n_last, 1)) | (n_after < n_last))
