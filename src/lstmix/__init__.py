"""Small BiLSTM text classifiers from a few labels and plenty of unlabelled text."""

from typing import TYPE_CHECKING, Any

from lstmix.core.errors import LstmixError

if TYPE_CHECKING:
    from lstmix.estimators import RelationClassifier, TextClassifier, load

__all__ = ["LstmixError", "RelationClassifier", "TextClassifier", "load"]


def __getattr__(name: str) -> Any:
    # The estimators bring in torch, which takes seconds and which the command line's help does not need.
    if name in __all__:
        from lstmix import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'lstmix' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
