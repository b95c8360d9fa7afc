"""A saved network, run from its arrays. It is the function that `nn/network.py` defines, without PyTorch."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from lstmix.config.schema import Config, NetworkConfig
from lstmix.core.arrays import Arrays, Floats
from lstmix.core.packing import EXPONENTS, rows_of, unpacked
from lstmix.runtime.engines import Affine, Engine, Recurrence, fastest_engine, padded
from lstmix.runtime.word_gates import WordGates
from lstmix.text.sequences import MAX_DISTANCE, N_DISTANCES, Sequences

# Bounds the memory of one call, as the product of its tokens and its gates.
_MAX_NUMBERS = 16_000_000


class _Layer(NamedTuple):
    """`n_gates` counts both directions'."""

    product: Affine
    recurrence: Recurrence
    n_gates: int


class ArrayScorer:
    """Several threads may call at once. `check_shapes` says whether arrays are fit for it.

    The table may be packed, and then only the rows that are met are ever unpacked.
    """

    def __init__(self, config: NetworkConfig, arrays: Arrays, engine: Engine) -> None:
        self._engine = engine
        self._config = config
        self._arrays = arrays
        self._layers = [_layer(config, arrays, index, engine) for index in range(config.n_layers)]
        self._output = engine.affine(arrays["output_weight"], arrays["output_bias"])
        self._tag_tables = [array for name, array in sorted(arrays.items()) if name.startswith("extras.tags")]
        first = self._layers[0]
        self._words = None
        if not self._tag_tables:
            n_words = len(arrays["table"])
            self._words = WordGates(
                n_words, first.n_gates, lambda ids: first.product(rows_of(arrays, "table", ids))
            )
        self._attention = _Attention(arrays, engine) if config.pooling == "attention" else None

    @classmethod
    def of(cls, settings: Config, arrays: Arrays) -> Self:
        """A model of word pieces has rounded tables already. One of whole words keeps every digit."""
        return cls(settings.network, arrays, fastest_engine(may_round=bool(settings.text.pieces)))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._config, self._arrays, self._engine)

    def score(self, texts: Sequences) -> Floats:
        max_tokens = _MAX_NUMBERS // self._layers[0].n_gates
        if len(texts.ids) > max_tokens and len(texts) > 1:
            return np.concatenate([self.score(half) for half in texts.chunks((len(texts) + 1) // 2)])
        if self._attention:
            pooled = np.add.reduceat(self._weighted_states(texts), texts.starts)
        else:
            pooled = self._states(texts, is_pooled=True)
        return self._output(pooled.clip(0) if self._config.relu else pooled)

    def trace(self, text: Sequences) -> tuple[Floats, Floats]:
        return self._weighted_states(text), self._arrays["output_weight"]

    def arrays(self) -> Arrays:
        return unpacked(self._arrays)

    def _weighted_states(self, texts: Sequences) -> Floats:
        states = self._states(texts, is_pooled=False)
        return states * self._attention.weights(states, texts) if self._attention else states

    def _states(self, texts: Sequences, *, is_pooled: bool) -> Floats:
        gates, rows = self._first_gates(texts)
        for layer, following in pairwise(self._layers):
            gates = following.product(layer.recurrence(gates, rows, texts.lengths, is_pooled=False))
            rows = np.arange(len(gates), dtype=np.int32)
        return self._layers[-1].recurrence(gates, rows, texts.lengths, is_pooled=is_pooled)

    def _first_gates(self, texts: Sequences) -> tuple[Floats, np.ndarray]:
        if self._words:
            return self._words.look_up(texts.ids)
        tags = [table[_tags(texts)[:, column]] for column, table in enumerate(self._tag_tables, N_DISTANCES)]
        inputs = np.hstack([rows_of(self._arrays, "table", texts.ids), *tags])
        return self._layers[0].product(inputs), np.arange(len(inputs), dtype=np.int32)


def _layer(config: NetworkConfig, arrays: Arrays, index: int, engine: Engine) -> _Layer:
    def each_way(name: str) -> list[Floats]:
        return [padded(arrays[f"lstm.{way}.{index}.{name}"]) for way in _ways(config)]

    bias = np.concatenate(each_way("bias_ih")) + np.concatenate(each_way("bias_hh"))
    product = engine.affine(np.concatenate(each_way("weight_ih")), bias)
    return _Layer(product, engine.recurrence(np.stack(each_way("weight_hh"))), len(bias))


class _Attention:
    """See `nn/attention.py`."""

    def __init__(self, arrays: Arrays, engine: Engine) -> None:
        bias = arrays["attention.bias"]
        self._n_units = len(bias)
        self._positions = arrays["attention.positions"]
        self._of_tokens = engine.affine(
            np.hstack([arrays["attention.weight_h"], arrays["attention.weight_p"]]), bias
        )
        self._of_last = engine.affine(arrays["attention.weight_q"], np.zeros_like(bias))
        self._score = engine.affine(arrays["attention.v"][None], np.zeros(1, np.float32))

    def weights(self, states: Floats, texts: Sequences) -> Floats:
        """[n_tokens, 1]. Those of a text sum to 1."""
        starts = texts.starts
        owners = texts.rows
        ends = starts + texts.lengths - 1
        last = np.hstack([states[ends, : self._n_units], states[starts, self._n_units :]])
        positions = [self._positions[distances + MAX_DISTANCE] for distances in texts.distances.T]
        energy = self._of_tokens(np.hstack([states, *positions])) + self._of_last(last)[owners]
        scores = self._score(np.tanh(energy))
        powers = np.exp(scores - np.maximum.reduceat(scores, starts)[owners])
        return np.asarray(powers / np.add.reduceat(powers, starts)[owners])


def _tags(texts: Sequences) -> np.ndarray:
    if texts.tags is None:
        raise ValueError("these texts have no tags")
    return texts.tags


def _ways(config: NetworkConfig) -> tuple[str, ...]:
    return ("forwards", "backwards") if config.bidirectional else ("forwards",)


def check_shapes(
    config: NetworkConfig, arrays: Arrays, table: tuple[int, int], n_tags: list[int], n_labels: int
) -> None:
    """`table` is the shape of the word vectors, and `n_tags` counts each kind of tag."""
    n_units = config.hidden_width
    width = n_units * len(_ways(config))
    shapes: dict[str, tuple[int, ...]] = {
        "table": table,
        "output_weight": (n_labels, width),
        "output_bias": (n_labels,),
    }
    if "table" + EXPONENTS in arrays:
        shapes["table" + EXPONENTS] = (table[0], 1)
    for index, n in enumerate(n_tags):
        shapes[f"extras.tags.{index}"] = (n + 1, config.tag_width)
    for index in range(config.n_layers):
        depth = width if index else table[1] + len(n_tags) * config.tag_width
        for way in _ways(config):
            ends = {"weight_ih": (depth,), "weight_hh": (n_units,), "bias_ih": (), "bias_hh": ()}
            shapes |= {f"lstm.{way}.{index}.{name}": (4 * n_units, *end) for name, end in ends.items()}
    if config.pooling == "attention":
        shapes |= {
            "attention.positions": (2 * MAX_DISTANCE + 1, config.tag_width),
            "attention.weight_h": (n_units, width),
            "attention.weight_q": (n_units, width),
            "attention.weight_p": (n_units, N_DISTANCES * config.tag_width),
            "attention.bias": (n_units,),
            "attention.v": (n_units,),
        }
    if {name: array.shape for name, array in arrays.items()} != shapes:
        raise ValueError("its arrays do not fit config.json and tokenizer.json")
