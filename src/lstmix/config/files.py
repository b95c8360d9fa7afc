"""Reads the TOML files of settings: lstmix's own recipes, the papers' presets, and a user's."""

import tomllib
from itertools import takewhile
from pathlib import Path
from typing import Any

from lstmix.config.dotted import flatten
from lstmix.core.errors import LstmixError

DEFAULT_PRESET = "default"

_PRESETS = Path(__file__).parent / "presets"
_RECIPES = Path(__file__).parent / "recipes"


def preset_names() -> list[str]:
    return [DEFAULT_PRESET, *sorted(path.stem for path in _PRESETS.glob("*.toml"))]


def preset_notes(name: str) -> list[str]:
    """The comments with which the preset's file opens."""
    if name == DEFAULT_PRESET:
        return ["lstmix's own recipes, of which it chooses one to suit the data."]
    lines = (_PRESETS / f"{name}.toml").read_text(encoding="utf-8").splitlines()
    return [line.removeprefix("# ") for line in takewhile(lambda line: line.startswith("#"), lines)]


def read_preset(name: str) -> dict[str, Any]:
    """By dotted key, over the settings of the preset that it extends."""
    settings = flatten(read_toml(_PRESETS / f"{name}.toml"))
    return read_preset(settings.pop("extends")) | settings if "extends" in settings else settings


def read_recipe(name: str) -> dict[str, Any]:
    return read_toml(_RECIPES / f"{name}.toml")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise LstmixError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise LstmixError(f"{path} is not a UTF-8 TOML file: {error}. Correct it and run again.") from None
