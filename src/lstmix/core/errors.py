"""The exceptions that lstmix raises on purpose, and its categories of warnings."""

from collections.abc import Iterator
from contextlib import contextmanager

_LIGHT_EXTRAS = ("formats", "serve")


class LstmixError(ValueError):
    """A problem that the user can put right. The message gives the cause and the next step."""


class WriteError(LstmixError):
    """A full disk or the like: the work so far is sound, and can go on once there is room."""


@contextmanager
def extra_needed(extra: str | None = None) -> Iterator[None]:
    """Around the imports that `extra` brings; with none, those that the light install leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LstmixError(f"This needs {error.name}, which is missing. {_how_to_install(extra)}") from None


def _how_to_install(extra: str | None) -> str:
    """lstmix is on no package index, so its name alone would find nothing, or a stranger's package."""
    from importlib.metadata import distributions

    is_light = any(distributions(name="lstmix-runtime"))
    if is_light and extra in _LIGHT_EXTRAS:
        return f'Install lstmix-runtime[{extra}]. In a clone: pip install "./runtime[{extra}]"'
    # The full install reads every format without an extra.
    extras = "" if extra in (None, "formats") else f"[{extra}]"
    steps = "pip uninstall lstmix-runtime, then " * is_light
    return f'Install lstmix{extras}. In a clone: {steps}pip install ".{extras}"'


class LstmixWarning(UserWarning):
    """The base of the warnings that Python calls give."""


class TrainingWarning(LstmixWarning):
    """Something looks wrong with the training data, or with the model that came of it."""


class PredictionWarning(LstmixWarning):
    """Some texts were blank, or were cut."""
