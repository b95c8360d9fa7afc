"""The encoders that `auto` chooses between. `docs/results.md` has the comparison that chose them."""

import numpy as np

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_N_SAMPLES = 20
_TEXTS_PER_SAMPLE = 10
_CHARACTERS_PER_TEXT = 200
_LEAST_ENGLISH_SHARE = 0.9


def default_encoder(texts: list[str]) -> str:
    """One short text often passes for another language, so several are judged together."""
    import py3langid

    rows = np.random.default_rng(0).permutation(len(texts))[: _N_SAMPLES * _TEXTS_PER_SAMPLE]
    heads = [texts[row][:_CHARACTERS_PER_TEXT].encode(errors="replace").decode() for row in rows]
    starts = range(0, len(heads), _TEXTS_PER_SAMPLE)
    samples = [" ".join(heads[start : start + _TEXTS_PER_SAMPLE]) for start in starts]
    n_english = sum(py3langid.classify(sample)[0] == "en" for sample in samples)
    return ENGLISH if n_english >= _LEAST_ENGLISH_SHARE * len(samples) else MULTILINGUAL
