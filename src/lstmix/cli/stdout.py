"""Makes the command's standard output safe for any text, and for a full disk."""

import codecs
import io
import sys


def prepare_stdout() -> None:
    """Only the command may call this: a library does not own its process's streams."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):
        return
    # On Windows a pipe is seldom UTF-8. A character that its encoding lacks is printed as an escape.
    is_utf8 = codecs.lookup(stream.encoding).name == "utf-8"
    if stream.errors == "strict" or (stream.errors == "surrogateescape" and not is_utf8):
        stream.reconfigure(errors="backslashreplace")
    # Under PYTHONUNBUFFERED, a write that fills the disk loses its end with no error.
    if stream is sys.__stdout__ and isinstance(stream.buffer, io.FileIO):
        file = io.BufferedWriter(io.FileIO(stream.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(file, stream.encoding, stream.errors, line_buffering=True)
