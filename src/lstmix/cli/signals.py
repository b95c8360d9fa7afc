"""SIGTERM, which job schedulers and `kill` send, stops a command as tidily as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def terminating_tidily() -> Iterator[None]:
    """The process still ends by the signal, once its checkpoint is saved and its drafts are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    was_sent = False

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal was_sent
        was_sent = True
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
        if was_sent:
            signal.raise_signal(signal.SIGTERM)
