"""Arrays are C-contiguous: float32, but for int32 ids and int64 lengths. A misfit is a `ValueError`."""

import numpy as np

def panel_widths() -> list[int]:
    """One for each instruction set that this processor has, the fastest first."""

def affine(inputs: np.ndarray, panels: np.ndarray, bias: np.ndarray, out: np.ndarray, /) -> None:
    """out [n_rows, width] = inputs [n_rows, depth] x panels [n_panels, depth, panel_width] + bias [width]."""

def lstm(
    gates: np.ndarray,
    rows: np.ndarray,
    lengths: np.ndarray,
    panels: np.ndarray,
    scales: np.ndarray | None,
    is_pooled: bool,
    out: np.ndarray,
    /,
) -> None:
    """See `Recurrence` in `runtime/engines.py`. `panels` is [n_directions, n_panels, depth, width].

    With `scales` [n_directions * n_gates], it is int32: see `Matrix` in `kernel.h`.
    """

def bert(
    states: np.ndarray,
    lengths: np.ndarray,
    panels: np.ndarray,
    columns: np.ndarray,
    panel_width: int,
    inner_width: int,
    n_heads: int,
    epsilon: float,
    /,
) -> None:
    """See `Bert` in `kernel.h`. `panels`, viewed as int32, and `columns` have a row for each layer."""

def add_ngrams(
    ids: np.ndarray,
    lengths: np.ndarray,
    n_lead_tokens: int,
    word_idf: np.ndarray,
    pair_starts: np.ndarray,
    second_words: np.ndarray,
    pair_idf: np.ndarray,
    weights: np.ndarray,
    logits: np.ndarray,
    /,
) -> None:
    """See `Ngrams` in `kernel.h`."""

def softmax(logits: np.ndarray, /) -> None:
    """In place, on [n_texts, n_labels]."""

def damp(
    ids: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    usual_rest: float,
    least: float,
    limit: float,
    logits: np.ndarray,
    damping: np.ndarray,
    is_novel: np.ndarray,
    /,
) -> None:
    """See `damp` in `model/novelty.py`. `usual_rest` is 1 less the usual novelty. It fills the last two."""

def familiarity(probabilities: np.ndarray, out: np.ndarray, /) -> None:
    """Fills `out` [n_texts], in float64, from a softmax's `probabilities` [n_texts, n_labels]."""

def vocabulary(
    tokens: tuple[str, ...], ids: np.ndarray, alphabet: np.ndarray, max_word_length: int, /
) -> object:
    """See `Vocabulary` in `kernel.h`."""

def encode(
    vocabulary: object, texts: tuple[str, ...], max_characters: int, max_ids: int, /
) -> tuple[bytearray, bytearray, bytearray]:
    """Ids, lengths, and whether each text was cut. A text that is for the backend has the length 0."""
