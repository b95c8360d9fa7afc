"""An encoder in int8, as a saved model holds it. The kernel runs it if it can, and otherwise ONNX Runtime."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from lstmix.core.arrays import Floats, Ints
from lstmix.core.chunks import chunks_of, map_in_threads
from lstmix.pretrained.compiled_bert import CompiledBert, compiled_bert
from lstmix.text.cutting import both_ends
from lstmix.text.sequences import Sequences

# Text beyond this is never looked at. The tokenizer keeps far fewer pieces than it could hold.
MAX_CHARACTERS = 4_096
# Enough pieces to pay for fetching the weights, and few enough for their states to stay in the cache.
_CHUNK_CHARACTERS = 600


class _Parts(NamedTuple):
    tokenizer: Any
    max_pieces: int
    runner: Any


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
        """[n_texts, n_layers, width], each at unit length. A text's do not depend on the other texts."""

        def read_chunk(chunk: Sequence[str]) -> Floats:
            return self.read([np.array(ids) for ids in self.ids(chunk)])

        return np.concatenate(map_in_threads(read_chunk, chunks_of(texts, _CHUNK_CHARACTERS)))

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer, max_pieces, _ = self._opened()
        rows = (tokenizer.encode(readable(text, keeps_end=self.keeps_end)).ids for text in texts)
        return [both_ends(ids, max_pieces) for ids in rows]

    def read(self, texts: Sequence[Ints]) -> Floats:
        """The vectors of a few texts, from their ids."""
        runner = self._opened().runner
        if isinstance(runner, CompiledBert):
            return runner.vectors(Sequences.of(texts))
        # The graph rounds its states by the largest in a call, so every text gets a call of its own.
        return np.concatenate([runner.run(["vectors"], {"ids": ids[None]})[0] for ids in texts])

    def _opened(self) -> _Parts:
        with self._opening:
            if not self._parts:
                tokenizer: Any = tokenizers.Tokenizer.from_str(self.tokenizer)
                max_pieces = tokenizer.truncation["max_length"]
                if self.keeps_end:
                    tokenizer.no_truncation()
                runner = compiled_bert(self.graph) or open_graph(self.graph)
                self._parts = _Parts(tokenizer, max_pieces, runner)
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
