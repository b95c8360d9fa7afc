"""What each way of beginning hands to the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from lstmix.config.schema import Config
from lstmix.data import Dataset
from lstmix.model.classifier import Model
from lstmix.model.record import Record
from lstmix.training.pipeline import Ready


@dataclass(frozen=True)
class Start:
    """`data` and `dev` may have rows that are not the user's. `finish` then puts the model's record right."""

    data: Dataset
    dev: Dataset | None
    config: Config
    ready: Ready = field(default_factory=Ready)
    finish: Callable[[Model], Record] = lambda model: model.record


def with_summary(record: Record, **changes: Any) -> Record:
    return replace(record, summary=replace(record.summary, **changes))
