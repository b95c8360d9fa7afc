"""A copy of a model's tokenizer and network, with room for new words and labels."""

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.data import Label
from lstmix.model.classifier import Model
from lstmix.nn.network import Network
from lstmix.runtime.torch_scorer import load_network
from lstmix.text.words import WordTokenizer
from lstmix.training.pipeline import Ready


def grown(earlier: Model, texts: list[str], labels: list[Label], config: Config) -> Ready:
    old = earlier.tokenizer
    if not isinstance(old, WordTokenizer) or earlier.record.export:
        raise TypeError("only a trained model can grow")
    tokenizer = old.with_words_of(texts, config.text)
    # A new word starts as what the model would have read in its place.
    sources = [old.pieces(token) for token in tokenizer.vocabulary]
    is_new = np.array([token not in old.ids for token in tokenizer.vocabulary])

    def extended(table: Floats) -> Floats:
        rows = table[[ids[0] for ids in sources]].astype(np.float32)
        for row in np.flatnonzero(is_new):
            rows[row] = table[sources[row]].mean(0)
        return rows

    arrays = {name: array.copy() for name, array in earlier.network.arrays().items()}
    first_vectors = arrays["table"] if earlier.initial_vectors is None else earlier.initial_vectors
    arrays["table"] = extended(arrays["table"])
    places = {label: index for index, label in enumerate(earlier.labels)}
    for name in ("output_weight", "output_bias"):
        rows = arrays[name]
        arrays[name] = np.array(
            [rows[places[label]] if label in places else rows.mean(0) for label in labels]
        )
    features = earlier.network.extras.features if isinstance(earlier.network, Network) else None
    network = load_network(config, tokenizer, len(labels), arrays, features)
    return Ready(tokenizer, extended(first_vectors), network)
