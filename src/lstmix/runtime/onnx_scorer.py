"""An exported network, in ONNX Runtime."""

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.pretrained.onnx_encoder import open_graph
from lstmix.text.sequences import Sequences

# Small enough that a batch's states stay in the processor's cache.
_BATCH_TOKENS = 4_000
_BATCH_TEXTS = 16


class OnnxScorer:
    """Each call runs on its caller's thread alone, and several threads may call at once."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._session = open_graph(graph)
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._n_labels = self._session.get_outputs()[0].shape[1]

    def score(self, texts: Sequences) -> Floats:
        return self._output("logits", texts)

    def probabilities(self, texts: Sequences) -> Floats:
        """The whole model's, as another language would get them. The first release's graphs have none."""
        return self._output("probabilities", texts)

    def trace(self, text: Sequences) -> tuple[Floats, Floats]:
        states, weights = self._session.run(["states", "output_weights"], self._feed(text, np.arange(1)))
        return states.reshape(len(states), -1), weights

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def _output(self, name: str, texts: Sequences) -> Floats:
        result = np.empty((len(texts), self._n_labels), np.float32)
        for rows in texts.batches(np.arange(len(texts)), _BATCH_TOKENS, _BATCH_TEXTS):
            (result[rows],) = self._session.run([name], self._feed(texts, rows))
        return result

    def _feed(self, texts: Sequences, rows: Ints) -> dict[str, np.ndarray | None]:
        tags = {"tags": texts.padded_tags(rows)} if "tags" in self._inputs else {}
        return {"ids": texts.padded(rows), "lengths": texts.lengths[rows].astype(np.int32), **tags}
