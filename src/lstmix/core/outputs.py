"""The one rule for replacing a file that the user names: never lose what a person put there.

Only an output of ours that nobody has edited is replaced unasked. A CSV file has no room for a checksum, and
a second file would be litter. So the checksum is the fraction of a second in the file's modification time.
Saving the file again changes both, and they then agree once in ten million times. A disk or a copy that
loses the fraction only makes lstmix ask for `overwrite`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lstmix.core.errors import LstmixError
from lstmix.core.files import check_writable, explained, replacing, write_file
from lstmix.core.messages import option

_SECOND_NS = 1_000_000_000
# Windows keeps no finer time.
_TICK_NS = 100


def check_output(path: Path, name: str, *, overwrite: bool) -> None:
    """Call it before the work. `name` is what the caller calls the path."""
    check_writable(path, name)
    with explained(path):
        if not (overwrite or _is_replaceable(path)):
            raise LstmixError(
                f"{path} exists, and may hold someone's work: it is not an unedited output of lstmix. "
                f"Give {name} another name, or pass {option('overwrite', True)} to replace it."
            )


@contextmanager
def output_file(path: Path, name: str, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only once it is whole."""
    with replacing(path) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())  # A write that is still under way would set the time again.
        _stamp(Path(file.name))
        # Someone may have saved the earlier file while this one was being written.
        check_output(path, name, overwrite=overwrite)


def write_output(path: Path, content: bytes) -> None:
    """For a file that a run renews as it goes. The run calls `copy_if_edited` once, before it starts."""
    with output_file(path, "", overwrite=True) as file:
        file.write(content)


def copy_if_edited(path: Path) -> Path | None:
    """Returns the copy, if it is new. It is named after its content, so that no copy replaces another."""
    import hashlib

    with explained(path):
        if _is_replaceable(path):
            return None
        content = path.read_bytes()
        copy = path.with_stem(f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}")
        if copy.exists():
            return None
    write_file(copy, content)
    return copy


def _is_replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    status = path.stat()
    return status.st_size == 0 or status.st_mtime_ns % _SECOND_NS == _checksum_ns(path)


def _stamp(path: Path) -> None:
    """Moves the modification time back, by under a second, to where it ends in the checksum."""
    status = path.stat()
    excess = (status.st_mtime_ns - _checksum_ns(path)) % _SECOND_NS
    with suppress(OSError):  # Some network disks let nobody set a time.
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - excess))


def _checksum_ns(path: Path) -> int:
    import hashlib

    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return int.from_bytes(digest) * _TICK_NS % _SECOND_NS
