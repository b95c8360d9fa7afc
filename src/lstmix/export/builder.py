"""The graph of a small model, whose inputs are texts' token ids."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto

from lstmix.core.graphs import Graph


class TextsGraph(Graph):
    @cached_property
    def steps(self) -> str:
        """[n_steps, 1]: each token's place in its text."""
        return self("Unsqueeze", self.counting(axis=0), np.array([1]))

    @cached_property
    def is_token(self) -> str:
        """[n_steps, n_texts]: false at padding."""
        return self("Less", self.steps, self("Cast", "lengths", to=TensorProto.INT64))

    def counting(self, axis: int) -> str:
        """0, 1, 2 and so on, along an axis of `ids`."""
        size = self("Gather", self("Shape", "ids"), np.int64(axis))
        return self("Range", np.int64(0), size, np.int64(1))

    def finished(self, outputs: Mapping[str, tuple[str, Any]]) -> bytes:
        inputs = {"ids": (TensorProto.INT64, ["steps", "texts"]), "lengths": (TensorProto.INT32, ["texts"])}
        if self.uses("tags"):
            inputs["tags"] = (TensorProto.INT64, ["steps", "texts", "columns"])
        return self.serialized(inputs, outputs)
