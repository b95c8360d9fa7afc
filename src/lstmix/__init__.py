"""Small BiLSTM text classifiers from a few labels and plenty of unlabelled text."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from lstmix.core.errors import LstmixError, LstmixWarning, PredictionWarning, TrainingWarning, extra_needed
from lstmix.core.version import VERSION

if TYPE_CHECKING:
    from lstmix.api.audit import audit
    from lstmix.api.inspect import inspect
    from lstmix.api.merge import merge
    from lstmix.estimators import RelationClassifier, TextClassifier, compare, load
    from lstmix.predictor import Predictor
    from lstmix.text.cleaning import clean_text

__version__ = VERSION
__all__ = [
    "LstmixError",
    "LstmixWarning",
    "PredictionWarning",
    "Predictor",
    "RelationClassifier",
    "TextClassifier",
    "TrainingWarning",
    "audit",
    "clean_text",
    "compare",
    "inspect",
    "load",
    "merge",
]

# These take seconds to import, and the command's help needs none of them.
_HOMES = {
    "Predictor": "lstmix.predictor",
    "RelationClassifier": "lstmix.estimators",
    "TextClassifier": "lstmix.estimators",
    "audit": "lstmix.api.audit",
    "clean_text": "lstmix.text.cleaning",
    "compare": "lstmix.estimators",
    "inspect": "lstmix.api.inspect",
    "load": "lstmix.estimators",
    "merge": "lstmix.api.merge",
}

if not find_spec("sklearn"):  # The light install. Asking for one of the others says what to install.
    __all__ = [name for name in __all__ if name in ("Predictor", "clean_text") or name not in _HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        with extra_needed():
            return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'lstmix' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
