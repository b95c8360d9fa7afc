"""Runs the two directions of a BiLSTM side by side.

One LSTM gains little from a second thread, as its threads meet after every token. Two LSTMs on a thread
each never meet, and so run at twice the rate, forwards and backwards.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

# Past this, the threads inside one LSTM mostly wait for one another.
_MAX_THREADS_PER_WORKER = 4

_counting = threading.Lock()
_local = threading.local()


def _set_own_threads(count: int) -> None:
    """Sets this thread's count alone.

    PyTorch's call also sets the count that new threads begin with. So a helper, which is a new thread,
    reads that count first, and puts it back afterwards.
    """
    with _counting:
        if torch.get_num_threads() == count:  # A thread's first call resets its count, so it comes first.
            return
        with ThreadPoolExecutor(1) as helper:
            usual = helper.submit(torch.get_num_threads).result()
            torch.set_num_threads(count)
            helper.submit(torch.set_num_threads, usual).result()


@cache
def _workers(n_threads: int) -> ThreadPoolExecutor:
    """Two threads that share `n_threads` cores."""
    n_workers = min(n_threads, 2)
    started = threading.Barrier(n_workers)

    def prepare(_: int) -> None:
        _set_own_threads(min(n_threads // n_workers, _MAX_THREADS_PER_WORKER))
        torch.set_flush_denormal(True)  # Gradients fade along a text, and denormal arithmetic is slow.
        started.wait()

    pool = ThreadPoolExecutor(n_workers, "lstmix")
    list(pool.map(prepare, range(n_workers)))
    return pool


def _forget_threads() -> None:
    """A fork copies no thread. OpenMP does not know that, and would wait for its own for ever."""
    _workers.cache_clear()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
    os.register_at_fork(
        before=_counting.acquire, after_in_parent=_counting.release, after_in_child=_counting.release
    )


@contextmanager
def cores_for_workers() -> Iterator[None]:
    """Keeps this thread's own operations on one core: its idle helpers would spin on the workers' cores."""
    with _counting:
        n_threads = torch.get_num_threads()
    outer = getattr(_local, "pool", None)
    _local.pool = outer or _workers(n_threads)
    try:
        _set_own_threads(1)
        yield
    finally:
        _local.pool = outer
        _set_own_threads(n_threads)


def run_all(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The results of `jobs`, run on the workers. A job starts with gradients enabled."""
    pool = getattr(_local, "pool", None) or _workers(torch.get_num_threads())
    return [future.result() for future in [pool.submit(job) for job in jobs]]


Branch = tuple[Callable[..., Tensor], Sequence[Tensor]]


def side_by_side(branches: Sequence[Branch]) -> Sequence[Tensor]:
    """`function(*inputs)` for each branch. On a CPU they run at once, and so do their backward passes."""
    tensors = [tensor for _, inputs in branches for tensor in inputs]
    if tensors[0].device.type != "cpu":
        return [function(*inputs) for function, inputs in branches]
    if not torch.is_grad_enabled():
        return run_all([partial(torch.no_grad()(function), *inputs) for function, inputs in branches])
    outputs: Sequence[Tensor] = _SideBySide.apply(branches, *tensors)  # type: ignore[no-untyped-call]
    return outputs


class _SideBySide(torch.autograd.Function):
    """Autograd walks a CPU graph on one thread, so each branch gets a graph of its own."""

    @staticmethod
    def forward(ctx: Any, branches: Sequence[Branch], *_: Tensor) -> tuple[Tensor, ...]:
        ctx.leaves = [[tensor.detach().requires_grad_() for tensor in inputs] for _, inputs in branches]
        ctx.outputs = run_all(
            [partial(function, *leaves) for (function, _), leaves in zip(branches, ctx.leaves, strict=True)]
        )
        return tuple(output.detach() for output in ctx.outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        branches = zip(ctx.outputs, ctx.leaves, gradients, strict=True)
        results = run_all([partial(torch.autograd.grad, *branch) for branch in branches])
        return None, *(gradient for result in results for gradient in result)
