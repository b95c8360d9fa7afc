"""Expands `~` and wildcards in paths, which Windows leaves to each program.

Typer would expand every argument, and so turn `--text "*"` into the names of files.
"""

import functools
import glob
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def with_expanded_paths(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def expanding(**arguments: Any) -> None:
        if sys.platform == "win32":
            arguments = {name: _expanded(value) for name, value in arguments.items()}
        command(**arguments)

    return expanding


def _expanded(value: object) -> object:
    if isinstance(value, Path):
        matches = _matches(value)
        return matches[0] if len(matches) == 1 else value
    if isinstance(value, list) and all(isinstance(each, Path) for each in value):
        return [match for path in value for match in _matches(path)]
    return value


def _matches(path: Path) -> list[Path]:
    """The files that `path` stands for, or else the path itself."""
    name = os.path.expanduser(path)  # noqa: PTH111, as `Path`'s raises an error for a name like `~$book.xlsx`
    pattern = name.replace("[", "[[]")  # Unlike * and ?, a bracket may be part of a name on Windows.
    return list(map(Path, sorted(glob.glob(pattern, recursive=True)) or [name]))  # noqa: PTH207
