"""What is kept of a text that is too long. Its start says what it is about, and its end what is wanted."""

from typing import Any, TypeVar

Cuttable = TypeVar("Cuttable", str, list[Any])


def both_ends(whole: Cuttable, limit: int) -> Cuttable:
    """At most `limit` characters or tokens: three quarters from the start, and the rest from the end."""
    if len(whole) <= limit:
        return whole
    n_last = end_length(limit)
    return whole[: limit - n_last] + whole[len(whole) - n_last :]


def end_length(limit: int) -> int:
    return limit // 4
