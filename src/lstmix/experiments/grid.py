"""The terms in which a study is declared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lstmix.config.dotted import changes
from lstmix.config.request import Request
from lstmix.config.schema import Config, SizedTrainingConfig
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option, quoted


@dataclass(frozen=True)
class Variant:
    """A line of the table, trained once for each seed. With an `axis`, it is the point `x` of a curve.

    `settings` are laid over the recipe. The two counts, where given, take a sample of the data.
    """

    series: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    axis: str | None = None
    x: float | None = None
    n_labeled: int | None = None
    n_unlabeled: int | None = None

    @property
    def name(self) -> str:
        return f"{self.series}/{self.axis}={self.x:.10g}" if self.axis else self.series

    def differences(self, request: Request) -> dict[str, Any]:
        return changes(request.spelled_out, request.with_settings(self.settings).spelled_out)


@dataclass(frozen=True)
class Setup:
    """What a study's rows may depend on. `values` are the user's points on its first axis, if any.

    `settings` are what `request` comes to. `sized` gives a run's sizes, with some settings laid over those.
    """

    request: Request
    settings: Config
    sized: Callable[[Mapping[str, Any]], SizedTrainingConfig]
    n_labeled: int
    n_unlabeled: int
    values: Sequence[float] = ()


@dataclass(frozen=True)
class Study:
    """`compared` names the rows whose predictions are compared, and `ensembled` those that are joined."""

    name: str
    question: str
    rows: Callable[[Setup], Iterable[Variant]]
    note: str = ""
    compared: tuple[str, ...] = ()
    ensembled: tuple[str, ...] = ()

    def grid(self, setup: Setup) -> list[Variant]:
        rows = list({row.name: row for row in self.rows(setup)}.values())
        if setup.values and not any(row.axis for row in rows):
            raise LstmixError(
                f"{self.name} draws no curve, so it takes no {option('values')}. "
                f"Pick rows with {option('only')}."
            )
        for row in rows:
            row.differences(setup.request)  # A value out of range is refused before any training.
        return rows


def picked(rows: Sequence[Variant], names: Sequence[str]) -> list[Variant]:
    """The rows that `names` give by their whole name, their series or their axis. No name picks them all."""
    for name in names:
        if not any(name in (row.name, row.series, row.axis) for row in rows):
            raise LstmixError(
                f"This study has no row {quoted(name)}. "
                f"{option('only')} takes a row, or its name up to the slash: "
                f"{', '.join(row.name for row in rows)}."
            )
    return [row for row in rows if not names or {row.name, row.series, row.axis} & set(names)]
