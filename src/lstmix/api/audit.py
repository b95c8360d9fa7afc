"""Lists the rows whose label is probably wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lstmix.analysis.audit import find_doubts, find_guess_doubts
from lstmix.api.guessed import guessed_from, with_guessed
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, check_range, counted
from lstmix.core.progress import Monitor
from lstmix.core.results import Result, html_table
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Answer, Dataset, dataset_from
from lstmix.data.merging import text_key
from lstmix.data.predictions import SCORE_DECIMALS, Prediction
from lstmix.tasks.base import Task


class DoubtfulRow(NamedTuple):
    """`doubt` runs from 0 to 1, and is above one half where `prediction` is not `label`."""

    row: Place
    label: Answer
    text: str
    doubt: float
    prediction: Prediction

    def to_dict(self) -> dict[str, Any]:
        predicted = {f"predicted_{key}": value for key, value in self.prediction.to_dict().items()}
        given = {"labels": list(self.label)} if isinstance(self.label, tuple) else {"label": self.label}
        return predicted | {"row": self.row, **given, "text": self.text, "doubt": self.doubt}


@dataclass(frozen=True)
class Audit(Result):
    """`rows` are the most doubtful first. Of the `checked` rows, a model would label `disputed` otherwise."""

    rows: list[DoubtfulRow]
    checked: int
    disputed: int
    task: Task = field(repr=False)

    def __str__(self) -> str:
        return f"Models that did not see them dispute {self.disputed:,} of {counted(self.checked, 'row')}."

    def _html(self) -> str:
        rows = [
            (row, label, likely.answer[0], f"{doubt:.2f}", text)
            for row, label, text, doubt, likely in self.rows
        ]
        return f"<p>{self}</p>" + html_table(["Row", "Given", "Likely", "Doubt", "Text"], rows)


def audit(
    X: Any, y: Any, *, count: int | None = None, seed: int = 0, guessed: tuple[Any, Any] | None = None
) -> Audit:
    """The rows of texts `X` whose label in `y` is disputed, or else the `count` most doubtful.

    Each is judged by a linear model that did not see it. `seed` chooses the folds. Rows count from 0.
    With `guessed`, a pair of texts and labels, those rows are checked, and `y` is trusted.
    """
    data = dataset_from(X, y)
    monitor = Monitor()
    monitor.warn_all(data.warnings)
    sources = [] if guessed is None else [guessed_from(guessed, data, monitor)]
    return audit_dataset(data, sources, count=count, seed=seed, monitor=monitor)


def audit_dataset(
    data: Dataset,
    guessed: Sequence[Dataset] = (),
    *,
    count: int | None,
    seed: int,
    monitor: Monitor,
    with_copies: bool = True,
) -> Audit:
    """With sources of `guessed` labels, those are checked in place of `data`.

    Without copies, as for a worksheet, a text's most doubtful row stands for all its rows.
    """
    if count is not None:
        check_range("count", count, 1)
    check_range("seed", seed, 0, 2**32 - 1)
    if guessed:
        inputs = with_guessed(TrainingData(data), guessed, monitor)
        data = _open_guesses(inputs)
        found = find_guess_doubts(inputs, data, seed, monitor)
    else:
        found = find_doubts(data, seed, monitor)
    n_disputed = int((found.doubts > 0.5).sum())
    ranking = found.ranking[: None if count else n_disputed].tolist()
    picked = (ranking if with_copies else _without_copies(ranking, data.texts))[:count]
    doubts = found.doubts[picked].astype(float).round(SCORE_DECIMALS).tolist()
    predictions = found.task.predictions(found.probabilities[picked])
    rows = [
        DoubtfulRow(data.places[index], data.labels[index], data.texts[index], doubt, prediction)
        for index, doubt, prediction in zip(picked, doubts, predictions, strict=True)
    ]
    return Audit(rows, len(data.texts), n_disputed, found.task, warnings=list(monitor.warnings))


def _open_guesses(inputs: TrainingData) -> Dataset:
    """A text with a trusted label needs no review."""
    settled = {"", *map(text_key, inputs.data.texts)}
    rows = [
        row
        for source in inputs.guessed
        for row in zip(source.texts, source.labels, source.places, strict=True)
        if text_key(row[0]) not in settled
    ]
    if not rows:
        raise LstmixError("Every guessed text has a trusted label already, so no guess needs a review.")
    texts, labels, places = map(list, zip(*rows, strict=True))
    return Dataset(texts, labels, places=places, task=inputs.data.task)


def _without_copies(rows: list[int], texts: list[str]) -> list[int]:
    firsts: dict[str | int, int] = {}
    for row in rows:
        firsts.setdefault(text_key(texts[row]) or row, row)
    return list(firsts.values())
