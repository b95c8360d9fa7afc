"""An encoder in int8, as a saved model holds it. It needs ONNX Runtime, and no PyTorch."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import tokenizers

from lstmix.core.arrays import Floats, Ints
from lstmix.core.cores import n_threads

# Text beyond this is never looked at. The tokenizer keeps far fewer pieces than it could hold.
MAX_CHARACTERS = 4_096


class OnnxEncoder:
    """`tokenizer` is the text of a `tokenizer.json` that also adds the prompt and cuts the text.

    Neither it nor the `graph` is opened until a text needs them. Threads may share one.
    """

    def __init__(self, graph: bytes, tokenizer: str) -> None:
        self.graph = graph
        self.tokenizer = tokenizer
        self._opening = threading.Lock()
        self._parts: tuple[Any, Any] | None = None

    def vectors(self, texts: Sequence[str]) -> Floats:
        """[n_texts, n_layers, width], each at unit length.

        The graph rounds its states by the largest in a call, so every text gets a call of its own.
        """
        return self.read([np.array([ids]) for ids in self.ids(texts)])

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer, _ = self._opened()
        # JSON can carry half of a surrogate pair, which the tokenizer refuses.
        heads = (text[:MAX_CHARACTERS].encode(errors="replace").decode() for text in texts)
        return [tokenizer.encode(head).ids for head in heads]

    def read(self, batches: Sequence[Ints]) -> Floats:
        """The vectors of all their rows. A batch is [n_rows, n_pieces], with no padding."""
        _, session = self._opened()

        def read_one(ids: Ints) -> Floats:
            vectors: Floats = session.run(["vectors"], {"ids": ids})[0]
            return vectors

        if len(batches) == 1:
            return read_one(batches[0])
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(n_threads()) as pool:
            return np.concatenate(list(pool.map(read_one, batches)))

    def _opened(self) -> tuple[Any, Any]:
        with self._opening:
            if not self._parts:
                self._parts = tokenizers.Tokenizer.from_str(self.tokenizer), open_graph(self.graph)
            return self._parts


def open_graph(graph: bytes) -> Any:
    """Each call then runs on its caller's thread alone, and several threads may call at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every shape of batch.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
