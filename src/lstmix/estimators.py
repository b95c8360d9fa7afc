"""The Python interface: a scikit-learn estimator over the same functions as the command line."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lstmix.analysis.metrics import Outcome
from lstmix.config.loading import build_config, flatten, updated
from lstmix.config.schema import TaskName
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.progress import Monitor
from lstmix.data import as_texts, dataset_from, labels_in
from lstmix.model.classifier import Classifier
from lstmix.model.destination import check_destination
from lstmix.model.folder import load_model, model_files, model_from, save_model


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A BiLSTM that gives each text one label or several, trained with the mixed objective.

    Parameters that are left as `None` keep the preset's value.

    Parameters
    ----------
    preset : "default", or a name that `lstmix presets` lists
    objective : "ml", "at", "em", "vat" or "mixed"
    vectors : "word2vec", "random", or the path of a word2vec, GloVe or fastText file
    encoder : a Hugging Face sentence encoder, by name or folder, that helps to label the unlabelled text
    time_budget : seconds, or a duration such as "10m"
    max_steps : the most training steps to take
    class_weight : "balanced" makes every label count equally, however rare
    settings : any other settings, such as ``{"network.hidden_width": 256}``
    seed : the same seed gives the same model on one machine, unless a time budget ends the run
    device : "auto", "cpu", "cuda" or "mps"
    verbose : whether to show progress on stderr

    Attributes
    ----------
    classes_ : array [n_labels], in the order of `predict_proba`'s columns
    history_ : a dictionary for each evaluation during training
    summary_ : how training went, and the held-out accuracy beside the baselines'
    warnings_ : what looked wrong with the data or the run

    Examples
    --------
    >>> model = TextClassifier().fit(texts, labels, unlabeled=more_texts)  # doctest: +SKIP
    >>> model.predict(["Worth every penny."])  # doctest: +SKIP
    """

    _task: ClassVar[TaskName | None] = None

    def __init__(
        self,
        *,
        preset: str = "default",
        objective: str | None = None,
        vectors: str | os.PathLike[str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
        time_budget: float | str | None = None,
        max_steps: int | None = None,
        class_weight: str | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        device: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.objective = objective
        self.vectors = vectors
        self.encoder = encoder
        self.time_budget = time_budget
        self.max_steps = max_steps
        self.class_weight = class_weight
        self.settings = settings
        self.seed = seed
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, unlabeled: Any = None, dev: tuple[Any, Any] | None = None) -> Self:  # noqa: N803
        """Learns from texts `X` and labels `y`. A text whose label is `None` or NaN counts as unlabelled.

        For several labels, `y` has a list for each text, or is a 0/1 matrix.

        `dev` is a pair of texts and labels on which to choose and calibrate the model. Without it, some rows
        are held out.
        """
        with extra_needed():
            from lstmix.core.terminal import Display
            from lstmix.training.pipeline import train

        named = {
            "vectors.source": self.vectors and os.fspath(self.vectors),
            "teacher.encoder": self.encoder and os.fspath(self.encoder),
            "training.time_budget": self.time_budget,
            "training.max_steps": self.max_steps,
            "training.class_weight": self.class_weight,
            "training.seed": self.seed,
        }
        settings = dict(flatten(self.settings or {})) | {k: v for k, v in named.items() if v is not None}
        config = build_config(self.preset, None, settings, self.objective)
        if dev is not None and not (isinstance(dev, tuple | list) and len(dev) == 2):
            raise LstmixError("dev must be a pair: pass dev=(texts, labels).")
        data = dataset_from(X, y, unlabeled, task=self._task)
        if data.task == "relation" and not self._task:
            raise LstmixError("These texts mark two entities with <e1> and <e2>. Use RelationClassifier.")
        held_out = None if dev is None else dataset_from(*dev, task=data.task)
        with Display() if self.verbose else nullcontext(Monitor()) as monitor:
            for warning in data.warnings + (held_out.warnings if held_out else []):
                monitor.warn(warning)
            model = train(data, held_out, config, device=self.device, monitor=monitor)
        return self._adopt(model, monitor.warnings)

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        """Calibrated probabilities, [n_texts, n_labels]."""
        check_is_fitted(self)
        probabilities = self._model.probabilities(as_texts(X, task=self._task)).astype(np.float64)
        return (
            probabilities / probabilities.sum(1, keepdims=True)
            if self._model.task.is_exclusive
            else probabilities
        )

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """Each text's label. For several labels, a list for each text, or a 0/1 matrix if `fit` had one."""
        check_is_fitted(self)
        chosen = self._model.chosen(self._model.probabilities(as_texts(X, task=self._task)))
        if self._model.task.is_exclusive:
            return np.asarray(self.classes_[chosen.argmax(1)])
        if self._model.record.indicators:
            return chosen.astype(int)
        return np.fromiter((self.classes_[row].tolist() for row in chosen), object, len(chosen))

    def score(self, X: Any, y: Any) -> float:  # noqa: N803
        """Accuracy; for several labels, micro F1; for relations, the official F1."""
        check_is_fitted(self)
        data, task = dataset_from(X, y, task=self._model.task.name), self._model.task
        if not data.texts:
            raise LstmixError("No row has a label, so there is nothing to score.")
        truth = data.labels
        if data.from_indicators and data.declared == list(range(len(task.labels))):  # Columns go by position.
            truth = [tuple(task.labels[int(column)] for column in labels_in([row])) for row in truth]
        outcome = Outcome.of(task, self._model.probabilities(data.texts), truth)
        return outcome.task.scores(outcome.chosen, outcome.targets)[task.metric]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the model folder. `overwrite` replaces an earlier model, and never anything else."""
        check_is_fitted(self)
        check_destination(Path(path), overwrite=overwrite, option="overwrite=True")
        save_model(self._model, Path(path))

    def _adopt(self, model: Classifier, warnings: list[str]) -> Self:
        self._model = model
        is_mixed = len({type(label) for label in model.labels}) > 1
        self.classes_ = np.array(
            model.labels, dtype=object if is_mixed or isinstance(model.labels[0], str) else None
        )
        self.history_ = model.history
        self.summary_ = model.record.summary.model_dump()
        self.warnings_ = warnings
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A pickle carries the model folder's files, and so outlives PyTorch's and our own internals.
        state = dict(vars(self))
        if "_model" in state:
            state["_model"] = dict(model_files(self._model))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(type(self)()) | state)
        if "_model" in state:
            self._model = model_from(
                state["_model"].get, "cpu" if self.device == "cpu" else "auto", "in the pickle"
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


class RelationClassifier(TextClassifier):
    """Names the relation between the two entities that a text marks as `<e1>...</e1>` and `<e2>...</e2>`.

    It has `TextClassifier`'s parameters and attributes. ``settings={"labels.negative": "unrelated"}`` names
    the label that means no relation, if that is not a usual one such as "Other" or "no_relation".
    """

    _task: ClassVar[TaskName | None] = "relation"


def load(path: str | os.PathLike[str], *, device: str = "auto") -> TextClassifier:
    """The model in a folder that `lstmix train` or `TextClassifier.save` wrote."""
    model = load_model(Path(path), device, whole=True)
    kind = RelationClassifier if model.record.task == "relation" else TextClassifier
    settings = updated(model.record.settings, model.record.asked)
    return kind(settings=settings.model_dump(), device=device)._adopt(model, [])
