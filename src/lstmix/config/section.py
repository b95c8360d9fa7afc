"""The base of the settings and of a model's record: a frozen dataclass that pydantic can check.

It is no pydantic model, as importing pydantic would be a third of a prediction's start-up.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin

_ADAPTERS: dict[type, Any] = {}


class InvalidFieldError(ValueError):
    """`key` is dotted. `value` is what was given for it, and `rule` what is wrong with that."""

    def __init__(self, key: str, value: Any, rule: str) -> None:
        super().__init__(f"{key}: {rule}")
        self.key = key
        self.value = value
        self.rule = rule


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Section:
    """The constructor checks no type or range. Values from outside come through `checked`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    def __init_subclass__(cls) -> None:
        # To write the next three methods anew for every section would slow a prediction's start-up.
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._items() == other._items()

    def __hash__(self) -> int:
        return hash(self._items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._items())})"

    def _items(self) -> tuple[tuple[str, Any], ...]:
        return tuple((field.name, getattr(self, field.name)) for field in fields(self))

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        from pydantic import ValidationError

        try:
            section: Self = _adapter(cls).validate_python(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise InvalidFieldError(key, problem["input"], problem["msg"]) from None
        return section

    @classmethod
    def trusted(cls, values: Mapping[str, Any]) -> Self:
        """From what `to_json` gave, if nothing has changed it since."""
        kinds = {field.name: field.type for field in fields(cls)}
        return cls(**{name: _restored(kinds[name], value) for name, value in values.items()})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> dict[str, Any]:
        """Checked values, of JSON's types."""
        return dict(_adapter(type(self)).dump_python(self.checked(self.to_dict()), mode="json"))


@dataclass(frozen=True)
class Parsed:
    """Annotates a field whose value `parse` turns into its type before it is checked."""

    parse: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        from pydantic import BeforeValidator

        return BeforeValidator(self.parse).__get_pydantic_core_schema__(kind, handler)


class Interval:
    """`annotated_types.Interval`, but that slow import is put off until pydantic validates a value."""

    __is_annotated_types_grouped_metadata__ = True

    def __init__(self, *limits: int, **bounds: float) -> None:
        self._limits = limits
        self._bounds = bounds

    def __iter__(self) -> Iterator[object]:
        import annotated_types

        yield from getattr(annotated_types, type(self).__name__)(*self._limits, **self._bounds)


class Len(Interval):
    """The least and the greatest length, in the same way."""


def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    if kind not in _ADAPTERS:
        _ADAPTERS[kind] = TypeAdapter(kind)
    return _ADAPTERS[kind]


def _restored(kind: Any, value: Any) -> Any:
    for option in (kind, *get_args(kind)):
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, Section):
            return option.trusted(value)
        if isinstance(value, list) and get_origin(option) is tuple:
            return tuple(value)
    return value
