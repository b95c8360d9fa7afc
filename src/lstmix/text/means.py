"""A text's vector as a weighted mean of its tokens'."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from lstmix.core.arrays import Floats
from lstmix.text.sequences import Sequences


def mean_vectors(texts: Sequences, table: Floats) -> Floats:
    """[n_texts, width], at unit length, with the tokens weighed by TF-IDF."""
    ones = np.ones(len(texts.ids), np.float32)
    counts = sparse.csr_matrix((ones, (texts.rows, texts.ids)), (len(texts), len(table)))
    return np.asarray(
        normalize(TfidfTransformer(sublinear_tf=True).fit_transform(counts) @ table), np.float32
    )
