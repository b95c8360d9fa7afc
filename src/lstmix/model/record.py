"""The contents of `config.json`: all that a model knows besides its arrays and its tokenizer."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from lstmix.config import MAX_LABELS, Config, Section, Weight

FORMAT_VERSION = 1


class Calibration(Section):
    """A model's logits are `network` times the LSTM's plus `linear` times the linear path's."""

    network: Weight = 1.0
    linear: Weight = 0.0


class Comparison(Section):
    """Accuracies on the held-out rows. `verdict` says in a sentence what they show."""

    rows: int
    model: float
    majority: float
    linear: float | None
    verdict: str

    @property
    def accuracies(self) -> dict[str, float]:
        named = {"This model": self.model, "Linear baseline": self.linear, "Commonest label": self.majority}
        return {name: value for name, value in named.items() if value is not None}


class Summary(Section):
    n_labeled: int
    n_unlabeled: int
    n_steps: int
    kept_step: int
    seconds: float
    device: str
    ended_by: str
    comparison: Comparison | None


class Record(Section):
    format_version: int = FORMAT_VERSION
    lstmix_version: str
    labels: Annotated[
        list[StrictBool | StrictInt | StrictFloat | StrictStr], Field(min_length=2, max_length=MAX_LABELS)
    ]
    # A single label is the likeliest one, and needs none.
    thresholds: None = None
    calibration: Calibration
    settings: Config
    summary: Summary
