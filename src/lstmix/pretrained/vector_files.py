"""Reads the vectors of a vocabulary from a word2vec, GloVe or fastText file."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from lstmix.config.schema import MAX_WIDTH
from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.text.tokenizer import Tokenizer

MAX_FILE_NUMBERS = 2_000_000_000
_MAX_LINE_BYTES = 32 * MAX_WIDTH
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
# The width, the kind of model, the number of n-gram buckets, and the number of words.
_FASTTEXT_HEADER = struct.Struct("<8x i 24x i i 24x i")
_SUPERVISED = 3


def read_vectors(path: Path, tokenizer: Tokenizer) -> tuple[Floats, np.ndarray]:
    """[n_words, the file's width], and a mask of the words that were found.

    A word spelled as ours comes first; failing that, the first that our tokenizer would spell so.
    """
    ids = tokenizer.ids
    chosen: dict[int, Floats] = {}
    with _reading(path):
        for word, numbers in _entries(path, tokenizer.vocabulary[tokenizer.n_special :]):
            index = ids.get(word) or ids.get(tokenizer.normalize(word))
            if index and (word in ids or index not in chosen):
                chosen[index] = np.array(
                    numbers.split() if isinstance(numbers, bytes) else numbers, np.float32
                )
        found = np.stack(list(chosen.values())) if chosen else np.empty((0, 0))
    if not np.isfinite(found).all():
        raise LstmixError(f"{path} holds numbers that are not finite. Use another file of vectors.")
    vectors = np.zeros((len(ids), found.shape[1]), np.float32)
    mask = np.zeros(len(ids), bool)
    vectors[list(chosen)] = found
    mask[list(chosen)] = True
    return vectors, mask


def first_words(path: Path, count: int) -> list[str]:
    """Published files list their commonest words first."""
    with _reading(path):
        return [word for word, _ in islice(_entries(path, None, count), count)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zlib.error, AssertionError, struct.error) as error:
        raise LstmixError(
            f"Cannot read word vectors from {path}: {getattr(error, 'strerror', None) or error}. "
            f"{option('vectors')} takes word2vec, random, or a word2vec, GloVe or fastText file."
        ) from error


def _entries(
    path: Path, words: list[str] | None, limit: int | None = None
) -> Iterator[tuple[str, Floats | bytes]]:
    """A fastText model has a vector for any word, so it gives those of `words`, or else its own."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        first = file.readline(_MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf")
        if first.startswith(_FASTTEXT_MAGIC):
            file.seek(0)
            _check_fasttext(file.read(_FASTTEXT_HEADER.size), path)
            subwords = load_facebook_vectors(str(path))
            yield from ((word, subwords[word]) for word in words or subwords.index_to_key)
            return
        fields = first.split()
        if len(fields) != 2 or not all(field.isdigit() for field in fields):
            yield from _lines(first, file, len(fields) - 1, None)
            return
        n_words, width = map(int, fields)
        _check_size(n_words, width)
        if ".bin" in path.suffixes:
            binary = KeyedVectors.load_word2vec_format(
                str(path), binary=True, unicode_errors="replace", limit=limit
            )
            yield from zip(binary.index_to_key, binary.vectors, strict=True)
        else:
            yield from _lines(b"", file, width, n_words)


def _lines(
    first: bytes, file: "IO[bytes] | gzip.GzipFile", width: int, n_words: int | None
) -> Iterator[tuple[str, bytes]]:
    """Streamed, and parsed only where wanted: gensim would load every word, and trips on spaces in one."""
    _check_size(1, width)
    number = 0
    lines = chain([first], iter(lambda: file.readline(_MAX_LINE_BYTES), b""))
    for number, line in enumerate(filter(None, map(bytes.rstrip, lines)), 1):
        n_spaces = line.count(b" ")
        if n_spaces < width:
            raise ValueError(
                f"word {number:,} has fewer than {width} numbers (a binary file's name must end in .bin)"
            )
        if n_spaces == width:
            word, _, numbers = line.partition(b" ")
            yield word.decode(errors="replace"), numbers
    if n_words is not None and number < n_words:
        raise ValueError(f"it declares {n_words:,} words but ends after {number:,}")


def _check_fasttext(header: bytes, path: Path) -> None:
    """gensim would load a file of any size, and never returns from one that ends inside a word."""
    width, kind, n_buckets, n_words = _FASTTEXT_HEADER.unpack(header)
    if kind == _SUPERVISED:
        raise ValueError("it is a fastText classifier, and only unsupervised models can be read")
    _check_size(n_words + n_buckets, width)
    if path.suffix != ".gz" and path.stat().st_size < 4 * width * (n_words + n_buckets):
        raise ValueError("it is cut short")


def _check_size(n_words: int, width: int) -> None:
    if not 1 <= width <= MAX_WIDTH:
        raise ValueError(f"its vectors are {max(width, 0):,} wide, and must be from 1 to {MAX_WIDTH:,}")
    if n_words * width > MAX_FILE_NUMBERS:
        raise ValueError(f"it declares more than the limit of {MAX_FILE_NUMBERS:,} numbers")
