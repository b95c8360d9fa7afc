"""The names of the labels, each perhaps with a description, from a file or from Python."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lstmix.config.schema import MAX_LABELS
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.labels import label_key, to_label
from lstmix.data.memory import as_texts
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source

# Each name's description, which may be empty.
LabelNames = dict[str, str]


def read_label_names(path: Path, options: ReadOptions) -> LabelNames:
    """A name on each line, then optionally a tab and a description. Empty lines are passed over."""
    with Source(path, options, needs_labels=False) as source:
        lines = ((number, line.partition("\t")) for number, line in source.numbered_lines() if line.strip())
        return _checked(((f"line {number}", name, rest) for number, (name, _, rest) in lines), source.name)


def as_label_names(names: Any) -> LabelNames:
    """`names` is a list of them, or a mapping from each to its description."""
    given = names if isinstance(names, Mapping) else None
    keys = as_texts(names if given is None else list(given), "label_names")
    descriptions = as_texts(list(given.values()), "label_names") if given else [""] * len(keys)
    places = (f"item {index}" for index in range(len(keys)))
    return _checked(zip(places, keys, descriptions, strict=True), "label_names")


def _checked(entries: Iterable[tuple[str, str, str]], origin: str) -> LabelNames:
    names: LabelNames = {}
    places: dict[str, str] = {}
    for place, name, description in entries:
        try:
            key = label_key(to_label(name) or "")
        except LstmixError:
            raise LstmixError(
                f"{origin}, {place}: {quoted(name)} cannot be a name. Shorten or retype it."
            ) from None
        if not key:
            raise LstmixError(f"{origin}, {place}: the name is empty. Give it one, or remove it.")
        if key in places:
            raise LstmixError(f"{origin}, {place}: {quoted(name)} repeats {places[key]}. Remove one.")
        if len(names) == MAX_LABELS:
            raise LstmixError(f"{origin} has more than the limit of {MAX_LABELS:,} names.")
        places[key] = place
        names[name.strip()] = description.strip()
    if len(names) < 2:
        raise LstmixError(f"A classifier needs two or more names, and {origin} has {len(names)}.")
    return names
