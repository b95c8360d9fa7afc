"""Lets a command take a dataclass of options as one parameter. Typer knows only flat parameters."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer needs it: in place of each dataclass parameter, that dataclass's fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    parameters = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    @functools.wraps(command)
    def flat(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{each.name: arguments.pop(each.name) for each in fields(group)})
        command(**arguments)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    vars(flat)["__signature__"] = inspect.Signature(keywords)
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat
