"""Settings by dotted key, such as `network.hidden_width`, which is how users write them."""

import json
from collections.abc import Mapping
from typing import Any

Settings = Mapping[str, Any]


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, Mapping):
            settings |= flatten(value, f"{prefix}{key}.")
        else:
            settings[f"{prefix}{key}"] = value
    return settings


def nested(settings: Settings) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        table = tables
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return tables


def changes(old: Settings, new: Settings) -> dict[str, Any]:
    """The settings of `new` that `old` has otherwise, or lacks."""
    return {key: value for key, value in new.items() if key not in old or value != old[key]}


def as_toml(settings: Settings) -> str:
    """A file that `--config` reads."""
    sections: dict[str, list[str]] = {}
    for key, value in settings.items():
        section, name = key.split(".", 1)
        # These values are spelled alike in JSON and in TOML.
        spelled = json.dumps("none" if value is None else value, ensure_ascii=False)
        sections.setdefault(section, []).append(f"{name} = {spelled}\n")
    return "\n".join(f"[{section}]\n{''.join(lines)}" for section, lines in sections.items())
