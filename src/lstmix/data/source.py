"""A file, a folder or standard input, read once from start to end, so that pipes work as files do."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from lstmix.data import limits
from lstmix.data.messages import Notes, Place, quoted
from lstmix.data.options import ReadOptions
from lstmix.errors import LstmixError

STDIN = Path("-")

_GZIP_MAGIC = b"\x1f\x8b"
_BOM = "\ufeff"
_HEAD_LINES = 200
_BLOCK_BYTES = 1 << 16


class Source:
    """What a format reads from. `needs_labels` is false where only the text is wanted."""

    def __init__(self, path: Path, options: ReadOptions, *, needs_labels: bool) -> None:
        self.path = path
        self.options = options
        self.needs_labels = needs_labels
        self.name = "standard input" if path == STDIN else str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.notes = Notes()
        self.has_bom = False
        self._packed: _Meter | None = None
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

    @cached_property
    def is_folder(self) -> bool:
        with self._explained():
            return self.path != STDIN and self.path.is_dir()

    @property
    def share_read(self) -> float | None:
        """How much of the file has been read, from 0 to 1, if its size is known."""
        if self._packed is None or self.path == STDIN or not self.path.is_file():
            return None
        return self._packed.n_bytes / max(self.path.stat().st_size, 1)

    def starts_with(self, magic: bytes) -> bool:
        with self._explained():
            return self._first_bytes.startswith(magic)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, from which to tell the format. `lines` yields them again."""
        head, size = [], 0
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
        return enumerate((line.rstrip("\r\n") for line in self.lines()), 1)

    def text(self, limit: int) -> str:
        """All of the file, however long its lines. Use it in place of `head` and `lines`."""
        with self._explained():
            blocks, size = [], 0
            while block := self._decoded.read(_BLOCK_BYTES):
                blocks.append(block)
                if (size := size + len(block)) > limit:
                    raise self.error(f"it is longer than the limit of {limit:,} characters. Split it up.")
        return "".join(blocks).removeprefix(_BOM)

    def opening(self) -> str:
        """The first few characters, for a format whose lines may be too long for `head`."""
        with self._explained():
            return self._first_bytes.decode(self.options.encoding, errors="replace").removeprefix(_BOM)

    def seekable(self) -> IO[bytes]:
        """The bytes, for formats that keep their index at the end. A pipe or a gzipped file is loaded."""
        with self._explained():
            stream = self._bytes
            if self.path != STDIN and self.path.is_file() and stream.raw is self._packed:
                return self._open_files.enter_context(self.path.open("rb"))
            loaded = io.BytesIO()
            while block := stream.read(_BLOCK_BYTES):
                loaded.write(block)
                if loaded.tell() > limits.MAX_LOADED_BYTES:
                    raise self.error("it is too large to hold in memory. Pass the unpacked file by name.")
        loaded.seek(0)
        return loaded

    @cached_property
    def _bytes(self) -> "io.BufferedReader[_Meter]":
        file = (
            sys.stdin.buffer if self.path == STDIN else self._open_files.enter_context(self.path.open("rb"))
        )
        self._packed = _Meter(file)
        stream = io.BufferedReader(self._packed, _BLOCK_BYTES)
        if not stream.peek().startswith(_GZIP_MAGIC):
            return stream
        return io.BufferedReader(_Meter(gzip.GzipFile(fileobj=stream), self._packed), _BLOCK_BYTES)

    @cached_property
    def _first_bytes(self) -> bytes:
        return self._bytes.peek()

    @cached_property
    def _decoded(self) -> "io.TextIOWrapper[io.BufferedReader[_Meter]]":
        return io.TextIOWrapper(self._bytes, self.options.encoding, newline="")

    @cached_property
    def _lines(self) -> Iterator[str]:
        return self._read_lines()

    def _read_lines(self) -> Iterator[str]:
        number = 1
        with self._explained():
            self.has_bom = self.starts_with(_BOM.encode())
            try:
                while line := self._decoded.readline(limits.MAX_TEXT_CHARACTERS + 1):
                    if len(line) > limits.MAX_TEXT_CHARACTERS:
                        problem = f"it is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
                        raise self.error(f"{problem} Shorten or split it.", "line", number)
                    if number == 1 and line.count("\0") > len(line) // 4:
                        raise self.error(f"it is full of NUL bytes. {_ENCODING_ADVICE}")
                    # Files joined with `cat` keep a mark at the start of each part.
                    yield line.removeprefix(_BOM)
                    number += 1
            except UnicodeDecodeError as error:
                number += error.object.count(b"\n", 0, error.start)
                raise self.error(self._undecodable(error), "line", number) from error

    def _undecodable(self, error: UnicodeError) -> str:
        found = f" (byte {error.object[error.start]:#04x})" if isinstance(error, UnicodeDecodeError) else ""
        return f"it is not {self.options.encoding} text{found}. {_ENCODING_ADVICE}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise self.error("there is no such file or folder. Check the path.") from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.error(f"the gzip data is damaged or cut short ({error}). Copy it again.") from error
        except _ExpansionError as error:
            problem = f"it unpacks to over {limits.MAX_EXPANSION} times its size."
            raise self.error(f"{problem} If that is right, unpack it first.") from error
        except OSError as error:
            raise self.error(f"cannot read it: {error.strerror or error}.") from error
        except UnicodeError as error:
            raise self.error(self._undecodable(error)) from error
        except LookupError as error:
            problem = f"{quoted(self.options.encoding)} is not a text encoding."
            raise LstmixError(
                f"{problem} --encoding takes names such as utf-8, cp1252 and utf-16."
            ) from error


_ENCODING_ADVICE = "Name its encoding, such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8."


class _ExpansionError(Exception):
    pass


class _Meter(io.RawIOBase):
    """Counts the bytes of a stream, and never closes it. `packed` counts the same data before unpacking."""

    name = "data"

    def __init__(self, stream: Any, packed: "_Meter | None" = None) -> None:
        self.stream = stream
        self.packed = packed
        self.n_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.n_bytes += size
        if self.packed and limits.expands_too_far(self.packed.n_bytes, self.n_bytes):
            raise _ExpansionError
        return size
