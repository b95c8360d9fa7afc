"""What the estimators need so that scikit-learn's searches and cross-validation treat them rightly."""

import traceback
from collections.abc import Iterator, Mapping, Sized
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.preprocessing import LabelEncoder

from lstmix.config.dotted import flatten
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.data import as_labels

_SETTING = "settings__"


class WithSettings(BaseEstimator):  # type: ignore[misc]
    """An estimator each of whose `settings` can be searched as a parameter."""

    settings: Mapping[str, Any] | None

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. A name such as `settings__network.hidden_width` changes that one setting."""
        changed = {
            name.removeprefix(_SETTING).replace("__", "."): params.pop(name)
            for name in list(params)
            if name.startswith(_SETTING)
        }
        super().set_params(**params)
        if changed:
            self.settings = flatten(self.settings or {}) | changed
        return self

    def __sklearn_clone__(self) -> Any:
        _check_numbered_labels()
        return super().__sklearn_clone__()


def _check_numbered_labels() -> None:
    """For probabilities, `cross_val_predict` numbers the labels, and a missing one gets a number too.

    `fit` sees only the numbers, perhaps in another process. So this looks at the caller of `clone`.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name != "cross_val_predict":
            continue
        for encoder in frame.f_locals.values():
            # NumPy spells a NaN among strings as "nan".
            if isinstance(encoder, LabelEncoder) and {None, "nan"} & set(as_labels(encoder.classes_)):
                raise LstmixError(
                    "cross_val_predict would make the missing labels a class of their own. Give it the "
                    'labelled rows, and the other texts as params={"unlabeled": lambda: texts}.'
                )


def whole_texts(texts: Any, name: str, X: Any, monitor: Monitor) -> Any:
    """The texts in `fit`'s argument `name`, which may be a function that returns them.

    Cross-validation cuts any argument that is as long as `X` into folds, and hands a function on whole.
    """
    if callable(texts):
        return texts()
    advice = f"Pass a function that returns the texts, as in {name}=lambda: texts."
    if isinstance(texts, Iterator) and _is_cross_validating():
        monitor.warn(f"{name} is an iterator, so only the first fold gets its texts. {advice}")
    elif (
        isinstance(texts, Sized) and isinstance(X, Sized) and len(texts) == len(X) and _is_cross_validating()
    ):
        monitor.warn(f"{name} is as long as X, so scikit-learn gives each fold only a part of it. {advice}")
    return texts


def _is_cross_validating() -> bool:
    """scikit-learn does not tell an estimator, so this looks at the callers."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("sklearn.model_selection.") for module in modules)
