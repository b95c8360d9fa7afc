"""The two operations that take a network's time, in compiled code and in NumPy.

An engine is handed weights once, lays them out as it likes, and returns a function.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lstmix.core.arrays import Floats, Ints, aligned_empty
from lstmix.kernel import IS_COMPILED, native

_NARROWEST_PANEL = 32
_STATE_STEPS = 2**14  # As in `kernel.h`.


class Affine(Protocol):
    def __call__(self, inputs: Floats) -> Floats:
        """[n_rows, depth], contiguous -> [n_rows, width]."""


class Recurrence(Protocol):
    def __call__(self, gates: Floats, rows: np.ndarray, lengths: Ints, *, is_pooled: bool) -> Floats:
        """The states [n_tokens, n_directions * n_units] or, if `is_pooled`, each text's maxima of them.

        `gates` [any number, n_directions * n_gates] has the inputs' share of the gates, and `rows` [n_tokens]
        says which of its rows is each token's. The texts, of `lengths`, lie end to end.
        """


class Engine(Protocol):
    def affine(self, weight: Floats, bias: Floats) -> Affine:
        """`weight` is [width, depth]."""

    def recurrence(self, weights: Floats) -> Recurrence:
        """`weights` is [n_directions, n_gates, n_units]. Each of the four gates is padded: see `padded`."""


def fastest_engine(*, may_round: bool = False) -> Engine:
    if not IS_COMPILED:
        return Numpy()
    width = native.panel_widths()[0]
    # Only x86's wide instruction sets multiply pairs of integers faster than floats.
    return Compiled(width, is_rounded=may_round and width > _NARROWEST_PANEL)


def padded(gates: Floats) -> Floats:
    """[4 * n_units, ...] -> [n_gates, ...]. Each gate gets zeros, up to a whole number of vectors."""
    by_gate = gates.reshape(4, len(gates) // 4, -1)
    return np.pad(by_gate, [(0, 0), (0, -by_gate.shape[1] % 32), (0, 0)]).reshape(-1, *gates.shape[1:])


@dataclass(frozen=True)
class Compiled:
    """`panel_width` chooses the instruction set.

    If `is_rounded`, the recurrent product is in 16-bit integers. Its weights then fit the nearest cache.
    """

    panel_width: int
    is_rounded: bool = False

    def affine(self, weight: Floats, bias: Floats) -> Affine:
        n_more = -len(bias) % self.panel_width
        panels = self._panels(np.pad(weight, [(0, n_more), (0, 0)]))
        whole_bias = np.pad(bias, (0, n_more))

        def apply(inputs: Floats) -> Floats:
            out = np.empty((len(inputs), len(whole_bias)), np.float32)
            native.affine(inputs, panels, whole_bias, out)
            return out[:, : len(bias)]

        return apply

    def recurrence(self, weights: Floats) -> Recurrence:
        is_paired = self.is_rounded and weights.shape[2] % 2 == 0
        numbers, scales = _in_pairs(weights) if is_paired else (weights, None)
        panels = self._panels(numbers)
        width = len(weights) * weights.shape[2]

        def apply(gates: Floats, rows: np.ndarray, lengths: Ints, *, is_pooled: bool) -> Floats:
            out = np.empty((len(lengths if is_pooled else rows), width), np.float32)
            native.lstm(gates, rows, lengths, panels, scales, is_pooled, out)
            return out

        return apply

    def _panels(self, weight: np.ndarray) -> np.ndarray:
        """[..., width, depth] -> [..., n_panels, depth, panel_width]."""
        panels = weight.reshape(*weight.shape[:-2], -1, self.panel_width, weight.shape[-1]).swapaxes(-1, -2)
        result = aligned_empty(panels.shape).view(weight.dtype)
        result[:] = panels
        return result


def _in_pairs(weights: Floats) -> tuple[np.ndarray, Floats]:
    """Pairs of int16, and each gate's scale. They are as large as can be with no sum past an int32."""
    largest_sum = 2**31 / _STATE_STEPS - weights.shape[2]
    steps = np.maximum(abs(weights).max(2) / (2**15 - 1), abs(weights).sum(2) / largest_sum).clip(1e-20)
    whole = np.ascontiguousarray((weights / steps[..., None]).round(), np.int16)
    return whole.view(np.int32), (steps / _STATE_STEPS).ravel()


class Numpy:
    def affine(self, weight: Floats, bias: Floats) -> Affine:
        return lambda inputs: inputs @ weight.T + bias

    def recurrence(self, weights: Floats) -> Recurrence:
        def apply(gates: Floats, rows: np.ndarray, lengths: Ints, *, is_pooled: bool) -> Floats:
            starts = np.cumsum(lengths) - lengths
            by_direction = gates.reshape(len(gates), *weights.shape[:2])
            states = np.empty((len(rows), len(weights), weights.shape[2]), np.float32)
            for way, (firsts, stride) in enumerate([(starts, 1), (starts + lengths - 1, -1)][: len(weights)]):
                _read(by_direction[:, way], rows, weights[way], firsts, stride, lengths, states[:, way])
            joined = states.reshape(len(rows), len(weights) * weights.shape[2])
            return np.maximum.reduceat(joined, starts) if is_pooled else joined

        return apply


def _read(
    gates: Floats, rows: np.ndarray, weight: Floats, firsts: Ints, stride: int, lengths: Ints, out: Floats
) -> None:
    """One direction, from each text's token `firsts`. The longest texts come first, and so end last."""
    n_units = weight.shape[1]
    order = np.argsort(-lengths)
    firsts = firsts[order]
    state = cell = np.zeros((len(lengths), n_units), np.float32)
    for step, n_texts in enumerate(np.searchsorted(-lengths[order], -np.arange(lengths.max(initial=0)))):
        tokens = firsts[:n_texts] + stride * step
        sums = (gates[rows[tokens]] + state[:n_texts] @ weight.T).reshape(n_texts, 4, -1)[..., :n_units]
        entering, kept, _, shown = (0.5 + 0.5 * np.tanh(0.5 * sums)).swapaxes(0, 1)  # The sigmoid.
        cell = kept * cell[:n_texts] + entering * np.tanh(sums[:, 2])
        state = out[tokens] = shown * np.tanh(cell)
