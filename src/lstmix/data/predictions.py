"""A model's answer for one text, as it is returned, written and served."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from lstmix.core.results import Result
from lstmix.data.labels import Label

SCORE_DECIMALS = 6
BEST_GUESS = "best_guess"
UNFAMILIAR = "unfamiliar"
BLANK_TEXT = "Blank text in {}: the prediction there means nothing."


class Score(NamedTuple):
    label: Label
    score: float


@dataclass(frozen=True, init=False, repr=False)
class Prediction(Result):
    """`labels` are those given, best first, with their `scores`. There are none where the model abstains.

    `score` is the likeliest label's, given or not. `top` has the `top_k` likeliest, if that was asked for.
    `best_guess` is the label, or list of labels, that the model would give if it withheld none. The text is
    `unfamiliar` if it is unlike nearly all that the model saw.
    """

    labels: list[Label]
    scores: list[float]
    score: float
    top: list[Score]
    is_multi_label: bool
    best_guess: Label | list[Label]
    unfamiliar: bool = False

    def __init__(
        self,
        labels: list[Label],
        scores: list[float],
        score: float,
        top: list[Score],
        is_multi_label: bool,
        best_guess: Label | list[Label],
        unfamiliar: bool = False,
        *,
        warnings: list[str] | None = None,
    ) -> None:
        # A frozen dataclass's own way, a call for each field, takes a twentieth of a prediction's time.
        own = self.__dict__
        own["labels"] = labels
        own["scores"] = scores
        own["score"] = score
        own["top"] = top
        own["is_multi_label"] = is_multi_label
        own["best_guess"] = best_guess
        own["unfamiliar"] = unfamiliar
        own["warnings"] = warnings or []

    @property
    def label(self) -> Label | None:
        """The best of `labels`."""
        return self.labels[0] if self.labels else None

    @property
    def answer(self) -> tuple[Any, Any]:
        """The values for `answer_keys`."""
        return (self.labels, self.scores) if self.is_multi_label else (self.label, self.score)

    def to_dict(self) -> dict[str, Any]:
        record = dict(zip(answer_keys(self.is_multi_label), self.answer, strict=True))
        if self.best_guess != self.answer[0]:
            record[BEST_GUESS] = self.best_guess
        if self.unfamiliar:
            record[UNFAMILIAR] = True
        if self.top:
            record["top"] = [each._asdict() for each in self.top]
        return record

    def __repr__(self) -> str:
        return f"Prediction({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


def answer_keys(is_multi_label: bool) -> tuple[str, str]:
    return ("labels", "scores") if is_multi_label else ("label", "score")
