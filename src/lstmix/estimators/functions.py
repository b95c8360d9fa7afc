"""Opens a model folder as an estimator, and compares two."""

import os
from pathlib import Path
from typing import Any

from lstmix.api import compare as comparing
from lstmix.config.dotted import nested
from lstmix.core.errors import LstmixError
from lstmix.estimators.classifiers import RelationClassifier, TextClassifier
from lstmix.model.folder import load_model


def load(path: str | os.PathLike[str], *, device: str = "auto") -> TextClassifier:
    """The model in a folder that `lstmix train` or `TextClassifier.save` wrote."""
    model = load_model(Path(path), device, whole=True)
    kind = RelationClassifier if model.task.has_entities else TextClassifier
    return kind(settings=nested(model.record.request), device=device)._adopt(model, [])


def compare(old: TextClassifier, new: TextClassifier, X: Any, y: Any) -> comparing.ModelComparison:
    """What `new` fixes and breaks on labelled texts that neither was trained on, and whether it is chance."""
    if not (isinstance(old, TextClassifier) and isinstance(new, TextClassifier)):
        raise LstmixError("compare takes two models. `lstmix.load` opens a model folder.")
    comparing.check_comparable(old._fitted(), new._fitted())
    return comparing.compare(old._fitted(), new._fitted(), new._labeled(X, y))
