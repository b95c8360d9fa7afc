"""What a study keeps of each run, in place of its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from lstmix.core.errors import LstmixError
from lstmix.core.files import write_file
from lstmix.experiments.grid import Variant
from lstmix.model.record import Record


class RunResult(BaseModel):
    """`dev` is the headline score on the held-out rows, and `test` has every score on the test rows."""

    seed: int
    metric: str
    dev: float | None
    test: dict[str, float]
    seconds: float = 0.0
    steps: int = 0
    history: list[dict[str, Any]] = []
    record: Record | None = None
    is_transductive: bool = False

    @property
    def score(self) -> float:
        return self.test[self.metric]

    def save(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        """The JSON file comes last: it marks the run as done."""
        if arrays:
            write_file(path.with_suffix(".safetensors"), safetensors.numpy.save(arrays))
        write_file(path, self.model_dump_json().encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValueError) as error:
            raise _damaged(path) from error


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(path.with_suffix(".safetensors").read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> LstmixError:
    return LstmixError(f"The run {path} is damaged. Delete that file, and the study will train it again.")


@dataclass(frozen=True)
class Line:
    """A row, and its result for each seed that is done."""

    row: Variant
    results: list[RunResult]

    @property
    def test(self) -> tuple[float | None, float | None]:
        return _mean_and_spread([result.score for result in self.results])

    @property
    def dev(self) -> tuple[float | None, float | None]:
        return _mean_and_spread([result.dev for result in self.results if result.dev is not None])


def _mean_and_spread(values: Sequence[float]) -> tuple[float | None, float | None]:
    return fmean(values) if values else None, stdev(values) if len(values) > 1 else None
