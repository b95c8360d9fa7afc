"""The scikit-learn estimators."""

import os
import warnings
from collections.abc import Mapping, Sequence, Sized
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lstmix.api.calibrate import PrecisionOptions, calibrate, precision_options
from lstmix.api.classify import classify, probabilities_of
from lstmix.api.drift import Drift, drift
from lstmix.api.evaluate import Evaluation, evaluate, headline_score
from lstmix.api.explain import Explanation, explain
from lstmix.api.export import Export, export
from lstmix.api.guessed import guessed_from, with_guessed
from lstmix.api.inputs import training_data_from, with_earlier, with_transductive
from lstmix.api.neighbors import Neighbors, neighbors
from lstmix.api.suggest import suggest
from lstmix.api.weighted_score import weighted_score
from lstmix.config.request import build_request
from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError, LstmixWarning, PredictionWarning, TrainingWarning, extra_needed
from lstmix.core.messages import quoted
from lstmix.core.progress import Monitor
from lstmix.core.terminal import Display
from lstmix.core.warning_filters import filters_restored
from lstmix.data import Dataset, Label, as_texts, dataset_from
from lstmix.data.label_names import as_label_names
from lstmix.data.memory import check_columns, frame_names
from lstmix.data.predictions import Prediction
from lstmix.data.row_ids import given_ids
from lstmix.estimators.scikit import WithSettings, whole_texts
from lstmix.model.classifier import Classifier
from lstmix.model.folder import model_files, save_model
from lstmix.model.reading import model_from
from lstmix.tasks import task_type


class TextClassifier(ClassifierMixin, WithSettings):  # type: ignore[misc]
    """Gives each text one label or several.

    By default, a small BiLSTM and a linear model answer, and an encoder joins in where they are unsure.

    `X` is a list, array or column of texts, or a data frame whose columns are joined in order.
    Parameters that are left as `None` keep the preset's value.

    Parameters
    ----------
    preset : "default", or a name that `lstmix presets` lists
    objective : "ml", "at", "em", "vat" or "mixed"
    vectors : "word2vec", "random", or the path of a word2vec, GloVe or fastText file
    encoder : the sentence encoder to learn from: "auto" (the default, which downloads one), "none", a Hugging
        Face name or a folder
    time_budget : seconds, or a duration such as "10m"
    max_steps : the most training steps to take
    class_weight : "balanced" makes every label count equally, however rare
    settings : any other settings, such as ``{"network.hidden_width": 256}``
    seed : the same seed gives the same model on one machine, unless a time budget ends the run
    device : "auto", "cpu", "cuda" or "mps"
    verbose : whether to show progress on stderr
    label_names : the labels' names, or a dictionary of their descriptions, from which to learn with no labels
    warm_start : whether `fit` goes on from the model that is fitted or loaded already
    prefer : "accuracy" (the default) may keep the encoder for second opinions, and "speed" never does

    Attributes
    ----------
    classes_ : array [n_labels], in the order of `predict_proba`'s columns
    feature_names_in_ : array of the text columns' names, if `X` was a data frame. Later frames must match
    history_ : a dictionary for each evaluation during training
    summary_ : how training went, and the held-out accuracy beside the baselines'
    warnings_ : what looked wrong with the data or the run. `fit` gives each as a `TrainingWarning` too
    calibration_ : `calibrate`'s rule, with its `precision` and the share `answered`, or else `None`

    Examples
    --------
    >>> model = TextClassifier().fit(texts, labels, unlabeled=more_texts)  # doctest: +SKIP
    >>> model.predict(["Worth every penny."])  # doctest: +SKIP
    """

    _task: ClassVar[RowKind | None] = None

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
        label_names: Sequence[str] | Mapping[str, str] | None = None,
        warm_start: bool = False,
        prefer: str | None = None,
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
        self.label_names = label_names
        self.warm_start = warm_start
        self.prefer = prefer

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        unlabeled: Any = None,
        dev: tuple[Any, Any] | None = None,
        transductive: Any = None,
        guessed: tuple[Any, Any] | None = None,
    ) -> Self:
        """Learns from texts `X` and labels `y`. A text whose label is `None` or NaN counts as unlabelled.

        For several labels, `y` has a list for each text, or is a 0/1 matrix. With `label_names`, `y` may be
        left out. `sample_weight` says how much each label counts beside the others, and 0 leaves it out.

        `dev` is a pair of texts and labels on which to choose and calibrate the model. Without it, some rows
        are held out. `transductive` has the texts that the model is to label, which it then learns from too.
        It and `unlabeled` may be functions that return the texts, which cross-validation never cuts up.

        `guessed` is a pair of texts and labels that a program or a language model gave. The labels in `y`
        decide how far to believe them.
        """
        with extra_needed():
            from lstmix.api.train import train

        request = build_request(
            self.preset,
            None,
            self.settings,
            self.objective,
            vectors=self.vectors and os.fspath(self.vectors),
            encoder=self.encoder and os.fspath(self.encoder),
            time_budget=self.time_budget,
            max_steps=self.max_steps,
            class_weight=self.class_weight,
            prefer=self.prefer,
            seed=self.seed,
        )
        earlier = getattr(self, "_model", None) if self.warm_start else None
        # Names are only a way to begin.
        names = None if earlier or self.label_names is None else as_label_names(self.label_names)
        if names and y is None:
            X = X if frame_names(X) else as_texts(X)
            y = [None] * len(X)
        data = dataset_from(X, y, task=self._task, sample_weight=sample_weight)
        if task_type(data).has_entities and not self._task:
            raise LstmixError("These texts mark two entities with <e1> and <e2>. Use RelationClassifier.")
        with filters_restored(), Display() if self.verbose else nullcontext(Monitor()) as monitor:
            unlabeled = whole_texts(unlabeled, "unlabeled", X, monitor)
            transductive = whole_texts(transductive, "transductive", X, monitor)
            inputs = replace(training_data_from(data, unlabeled, dev, request, monitor), names=names)
            if transductive is not None:
                inputs = with_transductive(inputs, transductive)
            if guessed is not None:
                inputs = with_guessed(inputs, [guessed_from(guessed, data, monitor)], monitor)
            if earlier:
                inputs = with_earlier(inputs, earlier)
            training = train(inputs, request, device=self.device, monitor=monitor)
        n_shown = len(monitor.warnings) if self.verbose else 0
        self._adopt(training.model, training.warnings)
        _warn(training.warnings[n_shown:], TrainingWarning)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, [n_texts, n_labels]."""
        probabilities, problems = probabilities_of(self._fitted(), self._texts(X))
        _warn(problems, PredictionWarning)
        wide: np.ndarray = probabilities.astype(np.float64)
        return wide / wide.sum(1, keepdims=True) if self._model.task.is_exclusive else wide

    def _is_multi_label(self) -> bool:
        return not self._fitted().task.is_exclusive

    @available_if(_is_multi_label)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> np.ndarray:
        """For several labels, each label's log-odds, [n_texts, n_labels].

        scikit-learn's ranking scores need it: they take two columns of probabilities for two classes.
        """
        probabilities, problems = probabilities_of(self._fitted(), self._texts(X))
        _warn(problems, PredictionWarning)
        return self._model.task.logits(probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Each text's label. For several labels, a list for each text, or a 0/1 matrix if `fit` had one.

        After `calibrate`, a text that should go to a person gets `None`.
        """
        probabilities, problems = probabilities_of(self._fitted(), self._texts(X))
        _warn(problems, PredictionWarning)
        chosen = self._model.chosen(probabilities)
        if self._model.rule:
            answered = self._model.answered(probabilities)
            return np.where(answered, self.classes_[chosen.argmax(1)].astype(object), np.array(None))
        if self._model.task.is_exclusive:
            return np.asarray(self.classes_[chosen.argmax(1)])
        if self._model.record.indicators:
            return chosen.astype(int)
        return np.fromiter((self.classes_[row].tolist() for row in chosen), object, len(chosen))

    def classify(
        self, X: Any, top_k: int | None = None, min_confidence: float | None = None
    ) -> list[Prediction]:
        """Each text's `label` and `score`, or its `labels` and `scores`, as `lstmix predict` gives them.

        `top_k` adds that many of the likeliest labels as `top`. No label below `min_confidence` is given.
        """
        texts = self._texts(X)
        predictions, problems = classify(self._fitted(), texts, top_k=top_k, min_confidence=min_confidence)
        _warn(problems, PredictionWarning)
        return predictions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy; for several labels, micro F1; for relations, the official F1, which takes no weights."""
        model = self._fitted()
        if sample_weight is None:
            score, problems = headline_score(model, self._labeled(X, y))
        else:
            X = X if isinstance(X, Sized) else as_texts(X)
            score, problems = weighted_score(model, self._labeled(X, y), sample_weight, len(X))
        _warn(problems, PredictionWarning)
        return score

    def evaluate(self, X: Any, y: Any, *, ids: Any = None) -> Evaluation:
        """Every score on labelled texts that the model was not trained on.

        `save_report` writes a page, whose mistakes have their `ids`, if there is one for each row.
        """
        X = X if isinstance(X, Sized) else as_texts(X)
        row_ids = None if ids is None else given_ids(ids, len(X))
        return evaluate(self._fitted(), self._labeled(X, y), ids=row_ids)

    def explain(self, text: str, label: Label | None = None) -> Explanation:
        """What each word of one text adds to the likeliest label, or to `label`."""
        if not isinstance(text, str):
            raise LstmixError(f"explain takes one text, and not {quoted(text)}. Call it for each.")
        return explain(self._fitted(), text, label)

    def suggest(self, pool: Any, count: int = 100) -> list[int]:
        """The positions in `pool` of the `count` unlabelled texts most worth labelling next.

        Before `fit`, they are a varied first batch.
        """
        texts = self._texts(pool, "pool")
        positions, problems = suggest(getattr(self, "_model", None), texts, count)
        _warn(problems, LstmixWarning)
        return positions

    def calibrate(
        self,
        X: Any,
        y: Any,
        precision: float = 0.95,
        reject_label: Label | None = None,
        *,
        per_label: bool = False,
    ) -> Self:
        """From now on, the model answers only where `precision` holds, with 95% confidence.

        The rows are a random sample that it was not trained on. Those with `reject_label` belong to no class.
        With `per_label` the promise holds for each label, and a label that cannot keep it is never given.
        """
        result = calibrate(self._fitted(), self._labeled(X, y), precision, reject_label, per_label=per_label)
        self._model = result.model
        _warn(result.warnings, LstmixWarning)
        return self

    def precision_options(
        self, X: Any, y: Any, reject_label: Label | None = None, *, per_label: bool = False
    ) -> PrecisionOptions:
        """Each `precision` that `calibrate` could promise on these rows, and the share then `answered`."""
        return precision_options(self._fitted(), self._labeled(X, y), reject_label, per_label=per_label)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not (names := self._fitted().record.columns.text):
            raise AttributeError("The model was not trained on named columns.")
        return np.array(names, dtype=object)

    @property
    def calibration_(self) -> dict[str, Any] | None:
        rule = self._fitted().rule
        return rule.to_dict() if rule else None

    def drift(self, X: Any) -> Drift:
        """Whether these new texts differ from those that the model saw, and groups of unfamiliar ones."""
        return drift(self._fitted(), self._texts(X))

    def neighbors(self, word: str, count: int = 10) -> Neighbors:
        """The words nearest to `word`, `before` and `after` training."""
        return neighbors(self._fitted(), word, count)

    def export(
        self, path: str | os.PathLike[str], int8: bool = False, *, check: Any = None, overwrite: bool = False
    ) -> Export:
        """Writes a model folder that runs in ONNX Runtime.

        `int8` rounds the weights. The export is compared with this model on the texts of `check`, or else on
        made-up ones.
        """
        texts = None if check is None else self._texts(check, "check")
        result = export(self._fitted(), Path(path), int8=int8, overwrite=overwrite, check=texts)
        _warn(result.warnings, LstmixWarning)
        return result

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the model folder. `overwrite` replaces an earlier model, and never anything else."""
        save_model(self._fitted(), Path(path), overwrite=overwrite)

    def _fitted(self) -> Classifier:
        check_is_fitted(self)
        return self._model

    def _texts(self, X: Any, name: str = "texts") -> list[str]:
        check_columns(X, list(getattr(self, "feature_names_in_", ())))
        return as_texts(X, name, self._task)

    def _labeled(self, X: Any, y: Any) -> Dataset:
        check_columns(X, self._model.record.columns.text)
        return dataset_from(X, y, task=self._model.task.rows)

    def _adopt(self, model: Classifier, problems: list[str]) -> Self:
        self._model = model
        is_mixed = len({type(label) for label in model.labels}) > 1
        self.classes_ = np.array(
            model.labels, dtype=object if is_mixed or isinstance(model.labels[0], str) else None
        )
        self.history_ = model.history
        self.summary_ = model.record.summary.to_dict()
        self.warnings_ = problems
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

    _task: ClassVar[RowKind | None] = "relation"


def _warn(problems: list[str], category: type[LstmixWarning]) -> None:
    for problem in problems:
        warnings.warn(problem, category, stacklevel=3)  # At the line that called the estimator.
