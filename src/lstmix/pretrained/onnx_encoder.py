"""An encoder in int8, as a saved model holds it. It needs ONNX Runtime, and no PyTorch."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from lstmix.core.arrays import Floats, Ints
from lstmix.core.cores import n_threads
from lstmix.text.cutting import both_ends

# Text beyond this is never looked at. The tokenizer keeps far fewer pieces than it could hold.
MAX_CHARACTERS = 4_096


class _Parts(NamedTuple):
    tokenizer: Any
    max_pieces: int
    session: Any


class OnnxEncoder:
    """`tokenizer` is the text of a `tokenizer.json` that also adds the prompt and cuts the text.

    Neither it nor the `graph` is opened until a text needs them. Threads may share one. With `keeps_end`, a
    long text loses its middle, and not its end. `graph` may be a function that reads it.
    """

    def __init__(
        self, graph: bytes | Callable[[], bytes], tokenizer: str, *, keeps_end: bool = False
    ) -> None:
        self._graph = graph
        self.tokenizer = tokenizer
        self.keeps_end = keeps_end
        self._opening = threading.Lock()
        self._parts: _Parts | None = None

    @cached_property
    def graph(self) -> bytes:
        return self._graph() if callable(self._graph) else self._graph

    def vectors(self, texts: Sequence[str]) -> Floats:
        """[n_texts, n_layers, width], each at unit length.

        The graph rounds its states by the largest in a call, so every text gets a call of its own.
        """
        return self.read([np.array([ids]) for ids in self.ids(texts)])

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer, max_pieces, _ = self._opened()
        rows = (tokenizer.encode(readable(text, keeps_end=self.keeps_end)).ids for text in texts)
        return [both_ends(ids, max_pieces) for ids in rows]

    def read(self, batches: Sequence[Ints]) -> Floats:
        """The vectors of all their rows. A batch is [n_rows, n_pieces], with no padding."""
        session = self._opened().session

        def read_one(ids: Ints) -> Floats:
            vectors: Floats = session.run(["vectors"], {"ids": ids})[0]
            return vectors

        if len(batches) == 1:
            return read_one(batches[0])
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(n_threads()) as pool:
            return np.concatenate(list(pool.map(read_one, batches)))

    def _opened(self) -> _Parts:
        with self._opening:
            if not self._parts:
                tokenizer: Any = tokenizers.Tokenizer.from_str(self.tokenizer)
                max_pieces = tokenizer.truncation["max_length"]
                if self.keeps_end:
                    tokenizer.no_truncation()
                self._parts = _Parts(tokenizer, max_pieces, open_graph(self.graph))
            return self._parts


def readable(text: str, *, keeps_end: bool) -> str:
    text = both_ends(text, MAX_CHARACTERS) if keeps_end else text[:MAX_CHARACTERS]
    # JSON can carry half of a surrogate pair, which a tokenizer refuses.
    return text.encode(errors="replace").decode()


def open_graph(graph: bytes) -> Any:
    """Each call then runs on its caller's thread alone, and several threads may call at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every shape of batch.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
