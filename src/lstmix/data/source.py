"""A file, a folder or standard input, read once from start to end, so that pipes work as files do."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import Notes, Place, option, quoted
from lstmix.data import limits
from lstmix.data.options import ReadOptions

STDIN = Path("-")

_BOM = "\ufeff"
_HEAD_LINES = 200
_BLOCK_SIZE = 1 << 16


@dataclass
class Findings:
    """What has been settled about a table. It holds for all of its files, however few rows one has."""

    separator: str | None = None
    has_header: bool | None = None
    # Whether every row is read before any is used, so that a reader may as well look ahead.
    is_loaded: bool = False
    # The columns that will be looked at, or `None` for all. A reader may leave the others blank.
    wanted: set[str] | None = None

    def is_wanted(self, column: str) -> bool:
        return self.wanted is None or column in self.wanted


class Source:
    """What a format reads from. `needs_labels` is false where only the text is wanted."""

    def __init__(self, path: Path, options: ReadOptions, *, needs_labels: bool) -> None:
        self.path = path
        self.options = options
        self.needs_labels = needs_labels
        self.name = "standard input" if path == STDIN else str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.notes = Notes()
        self.findings = Findings()
        self._is_packed = path.suffix.lower() == ".gz"
        self._open_files = ExitStack()

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_files.close()

    def error(self, problem: str, unit: str = "", place: Place = "") -> LstmixError:
        where = f", {unit} {quoted(place)}" if unit else ""
        return LstmixError(f"{self.name}{where}: {problem}")

    def related(self, path: Path) -> "Source":
        """Another file of the same data set."""
        return Source(path, self.options, needs_labels=self.needs_labels)

    def part(self, path: Path) -> "Source":
        """One of the files of this table."""
        part = self.related(path)
        part.findings = self.findings
        return part

    @cached_property
    def is_folder(self) -> bool:
        with self._explained():
            return self.path != STDIN and self.path.is_dir()

    @property
    def share_read(self) -> float | None:
        """How much of the file has been read, from 0 to 1, if its size is known."""
        return self._file.tell() / max(self.path.stat().st_size, 1) if self.is_file else None

    def starts_with(self, magic: bytes) -> bool:
        return self._first_bytes.startswith(magic)

    def opening(self) -> str:
        """The first few characters, for a format whose lines may be too long for `head`."""
        with self._explained():
            return self._first_bytes.decode(self.options.encoding, errors="replace").removeprefix(_BOM)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, from which to tell the format. `lines` yields them again."""
        head = []
        size = 0
        for line in islice(self._lines, _HEAD_LINES):
            head.append(line)
            if (size := size + len(line)) > limits.MAX_TEXT_CHARACTERS:
                break
        return head

    def lines(self) -> Iterator[str]:
        """Each line, with its line end."""
        return chain(self.head, self._lines)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number from 1, and its text without the line end."""
        for number, line in enumerate(self._whole(self.lines()), 1):
            if "\r" in (text := line.rstrip("\r\n")):
                self.notes.count("A lone carriage return in {}: read as part of the line.", number)
            yield number, text

    @property
    def first_lines(self) -> list[str]:
        """Those of `head` that are not blank, divided as `numbered_lines` divides them."""
        return [line for line in self._whole(self.head) if line.strip()]

    def _whole(self, lines: Iterable[str]) -> Iterator[str]:
        """A carriage return ends a line only in a file that has no line feed between its first lines."""
        if not any(line.endswith("\n") for line in self.head[:-1]):
            yield from lines
            return
        pieces = []
        for line in lines:
            pieces.append(line)
            if not line.endswith("\r"):
                yield "".join(pieces)
                pieces.clear()
        if pieces:
            yield "".join(pieces)

    def check_size(self, advice: str) -> None:
        """Before a file is loaded whole. A pipe is measured only as it is read."""
        with self._explained():
            size = self.path.stat().st_size if self.is_file else 0
            if size and self._is_packed:
                with gzip.open(self.path) as file:
                    size = file.seek(limits.MAX_LOADED_BYTES + 1)
        if size > limits.MAX_LOADED_BYTES:
            raise self.error(f"it is larger than the limit of {limits.MAX_LOADED_BYTES:,} bytes. {advice}")

    def text(self, limit: int) -> str:
        """All of the file, however long its lines. Use it in place of `head` and `lines`."""
        with self._explained():
            return "".join(self._blocks(self._decoded, limit)).removeprefix(_BOM)

    def seekable(self) -> IO[bytes]:
        """The bytes, for formats that keep their index at the end. A pipe or a gzipped file is loaded."""
        with self._explained():
            if self.is_file and not self._is_packed:
                return self._open_files.enter_context(self.path.open("rb"))
            self.check_size("Unpack it.")
            return io.BytesIO(b"".join(self._blocks(self._bytes, limits.MAX_LOADED_BYTES)))

    def _blocks(self, stream: IO[Any], limit: int) -> Iterator[Any]:
        size = 0
        while block := stream.read(_BLOCK_SIZE):
            if (size := size + len(block)) > limit:
                raise self.error(f"it is longer than the limit of {limit:,} characters. Split it up.")
            yield block

    @property
    def is_file(self) -> bool:
        return self.path != STDIN and self.path.is_file()

    @cached_property
    def _file(self) -> IO[bytes]:
        return (
            sys.stdin.buffer if self.path == STDIN else self._open_files.enter_context(self.path.open("rb"))
        )

    @cached_property
    def _bytes(self) -> "io.BufferedReader[Any]":
        # A buffer of our own fills up even from a slow pipe, so `peek` sees enough to tell the format.
        file: Any = gzip.GzipFile(fileobj=self._file) if self._is_packed else self._file
        stream = io.BufferedReader(file, _BLOCK_SIZE)
        # A wrapper would otherwise close standard input.
        self._open_files.callback(stream.detach)
        return stream

    @cached_property
    def _first_bytes(self) -> bytes:
        with self._explained():
            return self._bytes.peek()

    @cached_property
    def _decoded(self) -> IO[str]:
        stream = io.TextIOWrapper(self._bytes, self.options.encoding, newline="")
        self._open_files.callback(stream.detach)
        return stream

    @cached_property
    def _lines(self) -> Iterator[str]:
        return self._read_lines()

    def _read_lines(self) -> Iterator[str]:
        number = 1
        with self._explained():
            try:
                while line := self._decoded.readline(limits.MAX_TEXT_CHARACTERS + 1):
                    if len(line) > limits.MAX_TEXT_CHARACTERS:
                        problem = f"it is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
                        raise self.error(f"{problem} Shorten or split it.", "line", number)
                    # Without a byte-order mark, UTF-16 passes for UTF-8 with a NUL beside each Latin letter.
                    if number == 1 and line.count("\0") > len(line) / 3:
                        raise self.error(
                            "it is full of NUL characters. If it is text, name its encoding, such as "
                            f"{option('encoding', 'utf-16-le')} or {option('encoding', 'utf-16-be')}, "
                            "or save it as UTF-8."
                        )
                    # Files joined with `cat` keep a mark at the start of each part.
                    yield line.removeprefix(_BOM)
                    number += 1
            except UnicodeDecodeError as error:
                number += error.object.count(b"\n", 0, error.start)
                raise self.error(self._undecodable(), "line", number) from error

    def _undecodable(self) -> str:
        return (
            f"it is not {self.options.encoding} text. Name its encoding, such as "
            f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}, or save it as UTF-8."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise self.error("there is no such file or folder. Check the path.") from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.error(f"the gzip data is damaged or cut short ({error}). Copy it again.") from error
        except OSError as error:
            raise self.error(f"cannot read it: {error.strerror or error}.") from error
        except UnicodeError as error:
            raise self.error(self._undecodable()) from error
        except LookupError as error:
            problem = f"{quoted(self.options.encoding)} is not a text encoding."
            advice = f"{option('encoding')} takes names such as utf-8, cp1252 and utf-16."
            raise LstmixError(f"{problem} {advice}") from error
