"""A step on the way from the defaults to a run's settings."""

from typing import NamedTuple

from lstmix.config.dotted import Settings


class Decision(NamedTuple):
    """`reason` is a sentence for the user. One that `is_forced` overrides even what the user said."""

    reason: str
    settings: Settings
    is_forced: bool = False
