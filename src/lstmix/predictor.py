"""The Python interface of the light install. It needs none of PyTorch, scikit-learn and SciPy."""

import os
import warnings
from pathlib import Path
from typing import Any

from lstmix.api.classify import classify
from lstmix.core.errors import PredictionWarning
from lstmix.data import Label, as_texts
from lstmix.data.memory import check_columns
from lstmix.data.predictions import Prediction
from lstmix.model.folder import load_model, model_files
from lstmix.model.reading import model_from


class Predictor:
    """Labels texts with a saved model or an export, on the CPU.

    Threads may share one. Its pickle carries the whole model, and so needs no folder.

    Examples
    --------
    >>> Predictor("model").classify(["My parcel still hasn't arrived."])  # doctest: +SKIP
    [Prediction(label='delivery', score=0.97)]
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._model = load_model(Path(path), "cpu")
        for problem in self._model.speed_warnings:
            warnings.warn(problem, PredictionWarning, stacklevel=2)

    @property
    def labels(self) -> list[Label]:
        """Every label that the model can give."""
        return list(self._model.labels)

    def classify(
        self, texts: Any, top_k: int | None = None, min_confidence: float | None = None
    ) -> list[Prediction]:
        """Each text's `label` and `score`, or its `labels` and `scores`, as `lstmix predict` gives them.

        `texts` is a list, array or column, or a data frame with the columns that the model learned from.
        `top_k` adds that many of the likeliest labels as `top`. No label below `min_confidence` is given.
        """
        if not isinstance(texts, list):
            check_columns(texts, self._model.record.columns.text)
        texts = as_texts(texts, task=self._model.task.rows)
        predictions, problems = classify(self._model, texts, top_k=top_k, min_confidence=min_confidence)
        for problem in problems:
            warnings.warn(problem, PredictionWarning, stacklevel=2)
        return predictions

    def __getstate__(self) -> dict[str, bytes]:
        return dict(model_files(self._model))

    def __setstate__(self, files: dict[str, bytes]) -> None:
        self._model = model_from(files.get, "cpu", "in the pickle")
