"""The encoders that `auto` chooses between. `docs/results.md` has the comparison that chose them."""

import numpy as np

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE_TEXTS = 200
_CHARACTERS_PER_TEXT = 200
# A short English text often passes for another language, but seldom by this much log-likelihood.
_CLEAR_LEAD = 5
_LEAST_FOREIGN_SHARE = 0.1


def default_encoder(texts: list[str]) -> str:
    """The multilingual one, if a tenth of the texts are clearly not English."""
    import py3langid

    def is_foreign(text: str) -> bool:
        scores = dict(py3langid.rank(text[:_CHARACTERS_PER_TEXT].encode(errors="replace").decode()))
        return bool(max(scores.values()) - scores["en"] > _CLEAR_LEAD)

    rows = np.random.default_rng(0).permutation(len(texts))[:_SAMPLE_TEXTS]
    n_foreign = sum(is_foreign(texts[row]) for row in rows)
    return MULTILINGUAL if n_foreign > _LEAST_FOREIGN_SHARE * len(rows) else ENGLISH
