"""The exceptions that lstmix raises on purpose, and its categories of warnings."""

from collections.abc import Iterator
from contextlib import contextmanager


class LstmixError(ValueError):
    """A problem that the user can put right. The message gives the cause and the next step."""


class WriteError(LstmixError):
    """A full disk or the like: the work so far is sound, and can go on once there is room."""


@contextmanager
def extra_needed(extra: str | None = None) -> Iterator[None]:
    """Around the imports that `extra` brings; with none, those that a deployment of an export leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = f"'lstmix[{extra}]'" if extra else "lstmix"
        raise LstmixError(
            f"This needs {error.name}, which is missing. Install it: pip install {package}"
        ) from None


class LstmixWarning(UserWarning):
    """The base of the warnings that Python calls give."""


class TrainingWarning(LstmixWarning):
    """Something looks wrong with the training data, or with the model that came of it."""


class PredictionWarning(LstmixWarning):
    """Some texts were blank, or were cut."""
