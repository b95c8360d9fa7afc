"""Reads the vectors of a vocabulary from a word2vec, GloVe or fastText file, plain, gzipped or zipped."""

import gzip
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import numpy as np

from lstmix.config.schema import MAX_WIDTH
from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, option
from lstmix.pretrained import fasttext_file
from lstmix.text.tokenizer import Tokenizer

MAX_FILE_NUMBERS = 2_000_000_000
_MAX_LINE_BYTES = 32 * MAX_WIDTH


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
        return [word for word, _ in islice(_entries(path, None), count)]


def vector_width(path: Path) -> int:
    with _reading(path):
        for _, numbers in _entries(path, ["a"]):
            return len(numbers.split() if isinstance(numbers, bytes) else numbers)
        raise ValueError("it holds none")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile, struct.error) as error:
        raise LstmixError(
            f"Cannot read word vectors from {path}: {getattr(error, 'strerror', None) or error}. "
            f"{option('vectors')} takes word2vec, random, or a word2vec, GloVe or fastText file."
        ) from error


def _entries(path: Path, words: list[str] | None) -> Iterator[tuple[str, Floats | bytes]]:
    """A fastText model has a vector for any word, so it gives those of `words`, or else its own."""
    with _opened(path) as (file, name):
        first = file.readline(_MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf")
        if first.startswith(fasttext_file.MAGIC):
            file.seek(0)
            yield from _fasttext(file, words)
            return
        fields = first.split()
        if len(fields) != 2 or not all(field.isdigit() for field in fields):
            yield from _lines(first, file, len(fields) - 1, None)
            return
        n_words, width = map(int, fields)
        _check_size(n_words, width)
        if ".bin" not in Path(name).suffixes:
            yield from _lines(b"", file, width, n_words)
            return
        for _ in range(n_words):
            word = fasttext_file.read_until(file, b" ").lstrip(b"\n")
            yield word.decode(errors="replace"), fasttext_file.read_floats(file, width)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The file and its name. GloVe and fastText are published in zip archives."""
    if path.suffix != ".zip":
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield cast("IO[bytes]", file), path.name
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files ({listed(names)}), so unzip it and name one")
        with archive.open(names[0]) as member:
            yield member, names[0]


def _fasttext(file: IO[bytes], words: list[str] | None) -> Iterator[tuple[str, Floats | bytes]]:
    header = fasttext_file.read_header(file)
    _check_size(header.n_words + header.n_buckets, header.width)
    if words is None:
        return ((word, b"") for word in fasttext_file.read_words(file, header))
    return zip(words, fasttext_file.read_word_vectors(file, header, words), strict=True)


def _lines(first: bytes, file: IO[bytes], width: int, n_words: int | None) -> Iterator[tuple[str, bytes]]:
    """Streamed, and parsed only where wanted. A word may hold spaces, and is then left out."""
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


def _check_size(n_words: int, width: int) -> None:
    if not 1 <= width <= MAX_WIDTH:
        raise ValueError(f"its vectors are {max(width, 0):,} wide, and must be from 1 to {MAX_WIDTH:,}")
    if n_words * width > MAX_FILE_NUMBERS:
        raise ValueError(f"it declares more than the limit of {MAX_FILE_NUMBERS:,} numbers")
