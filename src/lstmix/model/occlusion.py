"""What each word adds to a second opinion's logits, found by reading the text without it."""

from collections.abc import Sequence

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.model.second_opinion import SecondOpinion, VectorCache
from lstmix.pretrained.onnx_encoder import OnnxEncoder

# A pass of the encoder is slow. A longer text loses a span at a time, and then only the words of the
# spans that mattered most one by one.
_N_SPANS = 16
_N_SINGLE_WORDS = 32


def occlusion_effects(second: SecondOpinion, words: list[str], cache: VectorCache | None) -> Floats:
    """[n_words, n_labels]. Words beyond those that the encoder reads add nothing."""
    read = words[: _n_words_read(second.encoder, words)]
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
            effects[span] = effect / len(span)
        weightiest_first = np.argsort(-np.linalg.norm(by_span, axis=1), kind="stable")
        places = np.concatenate([spans[index] for index in weightiest_first])[:_N_SINGLE_WORDS]
    effects[places] = effects_of(list(places[:, None]))
    return effects


def _n_words_read(encoder: OnnxEncoder, words: list[str]) -> int:
    """Even a blank text has some pieces, which stand around every text."""
    n_around, n_whole, *n_each = map(len, encoder.ids(["", " ".join(words), *words]))
    ends = np.cumsum(np.subtract(n_each, n_around))
    return min(int(np.searchsorted(ends, n_whole - n_around)) + 1, len(words))
