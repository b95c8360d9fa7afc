"""Builds a `Config` in layers: the defaults, a preset, a file, then single settings."""

import difflib
import json
import tomllib
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, get_args

from lstmix.config.schema import Config, Objective
from lstmix.config.section import InvalidFieldError
from lstmix.core.errors import LstmixError

_FOLDER = Path(__file__).parent / "presets"
# The settings that have a flag, or a parameter, of their own.
_SHORTCUTS = {
    "vectors": "vectors.source",
    "encoder": "teacher.encoder",
    "time_budget": "training.time_budget",
    "max_steps": "training.max_steps",
    "class_weight": "training.class_weight",
    "seed": "training.seed",
}


def preset_names() -> list[str]:
    return ["default", *sorted(path.stem for path in _FOLDER.glob("*.toml"))]


def preset_notes(name: str) -> list[str]:
    """The comments with which the preset's file opens."""
    if name == "default":
        return ["lstmix's own recipe, which sizes itself to the data."]
    lines = (_FOLDER / f"{name}.toml").read_text(encoding="utf-8").splitlines()
    return [line.removeprefix("# ") for line in takewhile(lambda line: line.startswith("#"), lines)]


def as_toml(settings: Mapping[str, Any]) -> str:
    """A file that `build_config` reads, from settings by dotted key."""
    sections: dict[str, list[str]] = {}
    for key, value in settings.items():
        section, name = key.split(".", 1)
        # These values are spelled alike in JSON and in TOML.
        spelled = json.dumps("none" if value is None else value, ensure_ascii=False)
        sections.setdefault(section, []).append(f"{name} = {spelled}\n")
    return "\n".join(f"[{section}]\n{''.join(lines)}" for section, lines in sections.items())


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as (dotted key, value) pairs."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def updated(config: Config, settings: Mapping[str, Any]) -> Config:
    """A validated copy of `config` with `settings`, dotted or nested, laid over it."""
    tree = config.to_dict()
    known = [key for key, _ in flatten(tree)]
    for key, value in flatten(settings):
        if key not in known:
            raise _unknown_setting(key, known)
        *sections, name = key.split(".")
        table = tree
        for section in sections:
            table = table[section]
        # Neither TOML nor a command line has a null of its own.
        table[name] = None if isinstance(value, str) and value.lower() == "none" else value
    try:
        return Config.checked(tree)
    except InvalidFieldError as error:
        rule = error.rule.removeprefix("Value error, ")
        if isinstance(error.value, dict):
            raise LstmixError(f"In {error.key}, {rule}.") from None
        raise LstmixError(f"{error.key} cannot be {error.value!r}: {rule[0].lower()}{rule[1:]}.") from None


def changes(old: Config, new: Config) -> dict[str, Any]:
    """The settings, by dotted key, that turn `old` into `new`."""
    before = dict(flatten(old.to_json()))
    return {key: value for key, value in flatten(new.to_json()) if value != before[key]}


def build_config(
    preset: str | None = None,
    file: Path | None = None,
    settings: Mapping[str, Any] | None = None,
    objective: str | None = None,
    **shortcuts: Any,
) -> Config:
    """`shortcuts` are named in `_SHORTCUTS`, and one that is `None` changes nothing.

    `objective` keeps cross-entropy and the loss that it names, or all four if it is "mixed".
    """
    if preset not in (None, *preset_names()):
        raise LstmixError(f"There is no preset {preset!r}. Choose one of: {', '.join(preset_names())}.")
    if objective not in (None, *get_args(Objective)):
        raise LstmixError(f"There is no objective {objective!r}. Choose one of: ml, at, em, vat, mixed.")
    config = Config() if preset in (None, "default") else _preset(str(preset))
    if file is not None:
        config = updated(config, _read_toml(file))
    chosen = loss_weights(config, objective, fallback=Config()) if objective else {}
    given = {_SHORTCUTS[name]: value for name, value in shortcuts.items() if value is not None}
    # A setting may change the weight of a loss that was chosen, but cannot bring back one that was not.
    config = updated(config, chosen | dict(flatten(settings or {})) | given)
    return updated(config, {key: 0 for key, weight in chosen.items() if not weight})


def loss_weights(config: Config, objective: str, fallback: Config | None = None) -> dict[str, float]:
    """Settings that leave on, beside cross-entropy, just the losses in `objective`, such as "em+vat".

    One that `config` has switched off gets its weight in `fallback`, or else 1.
    """
    weights = {}
    for loss in ("at", "em", "vat"):
        usual = getattr(fallback.objective, loss).weight if fallback else 1.0
        is_wanted = objective == "mixed" or loss in objective.split("+")
        weights[f"objective.{loss}.weight"] = (
            (getattr(config.objective, loss).weight or usual) if is_wanted else 0.0
        )
    return weights


def _preset(name: str) -> Config:
    settings = _read_toml(_FOLDER / f"{name}.toml")
    return updated(_preset(settings.pop("extends")) if "extends" in settings else Config(), settings)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise LstmixError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise LstmixError(f"{path} is not a UTF-8 TOML file: {error}. Correct it and run again.") from None


def _unknown_setting(key: str, known: list[str]) -> LstmixError:
    near = [name for name in known if key in name] or difflib.get_close_matches(key, known)
    if near:
        return LstmixError(f"There is no setting {key!r}. Did you mean {' or '.join(near[:4])}?")
    return LstmixError(f"There is no setting {key!r}. The settings are: {', '.join(known)}.")
