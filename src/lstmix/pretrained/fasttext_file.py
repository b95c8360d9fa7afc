"""Reads word vectors from a fastText model, which has one for any word: the mean of its n-grams' rows."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from lstmix.core.arrays import Floats

MAGIC = (793712314).to_bytes(4, "little")
_HEADER = struct.Struct("<8x i 24x i i i i 12x i 16x q")
_AFTER_WORD = struct.Struct("<q b")
_MATRIX = struct.Struct("<? q q")
_SUPERVISED = 3
_MAX_WORD_BYTES = 100_000
_MAX_NGRAM = 64


class Header(NamedTuple):
    width: int
    kind: int
    n_buckets: int
    min_ngram: int
    max_ngram: int
    n_words: int
    n_pruned: int


def read_header(file: IO[bytes]) -> Header:
    header = Header(*_HEADER.unpack(file.read(_HEADER.size)))
    if header.kind == _SUPERVISED:
        raise ValueError("it is a fastText classifier, and only unsupervised models can be read")
    if min(header.n_buckets, header.n_words, header.min_ngram) < 0 or header.max_ngram > _MAX_NGRAM:
        raise ValueError("its header is damaged")
    return header


def read_words(file: IO[bytes], header: Header) -> Iterator[str]:
    """They follow the header."""
    for _ in range(header.n_words):
        yield read_until(file, b"\0").decode(errors="replace")
        _AFTER_WORD.unpack(file.read(_AFTER_WORD.size))


def read_word_vectors(file: IO[bytes], header: Header, words: list[str]) -> Floats:
    """[len(words), width], from just after the header. The file's gigabytes are never held in memory."""
    own_rows = {word: row for row, word in enumerate(read_words(file, header))}
    file.seek(8 * max(header.n_pruned, 0), 1)
    is_quantized, *shape = _MATRIX.unpack(file.read(_MATRIX.size))
    if is_quantized or shape != [header.n_words + header.n_buckets, header.width]:
        raise ValueError("its matrix does not fit its header")

    readers: defaultdict[int, list[int]] = defaultdict(list)
    counts = np.zeros((len(words), 1), np.float32)
    for index, word in enumerate(words):
        rows = [header.n_words + bucket for bucket in _buckets(word, header)]
        rows += [own_rows[word]] if word in own_rows else []
        counts[index] = len(rows)
        for row in rows:
            readers[row].append(index)

    sums = np.zeros((len(words), header.width), np.float32)
    start = file.tell()
    row_bytes = 4 * header.width
    # The last row too, to find a file that is cut short.
    for row in sorted({*readers, shape[0] - 1}):
        file.seek(start + row * row_bytes)
        np.add.at(sums, readers[row], read_floats(file, header.width))
    return np.asarray(sums / counts.clip(1))


def _buckets(word: str, header: Header) -> Iterator[int]:
    marked = f"<{word}>"
    for start in range(len(marked) if header.n_buckets else 0):
        number = 2166136261
        for length, character in enumerate(marked[start : start + header.max_ngram], 1):
            for byte in character.encode():  # FNV-1a, but of signed bytes.
                number = ((number ^ (byte - 256 * (byte > 127))) * 16777619) % 2**32
            is_lone_mark = length == 1 and start in (0, len(marked) - 1)
            if length >= header.min_ngram and not is_lone_mark:
                yield number % header.n_buckets


def read_until(file: IO[bytes], end: bytes) -> bytes:
    word = bytearray()
    while (byte := file.read(1)) != end:
        if not byte or len(word) > _MAX_WORD_BYTES:
            raise ValueError("it is cut short")
        word += byte
    return bytes(word)


def read_floats(file: IO[bytes], count: int) -> Floats:
    if len(content := file.read(4 * count)) < 4 * count:
        raise ValueError("it is cut short")
    return np.frombuffer(content, "<f4")
