"""Every setting, with its range and its default. `docs/settings.md` is the user's view of this file.

The files in `recipes/` and `presets/` lay their values over these defaults. `None` always means that there is
no such thing, such as no limit, and never that the value is still to be decided.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from lstmix.config.section import Interval, Len, Parsed, Section

Objective = Literal["ml", "at", "em", "vat", "mixed"]
RowKind = Literal["single-label", "multi-label", "relation"]
Device = Literal["auto", "cpu", "cuda", "mps"]

MAX_VOCABULARY = 2_000_000
MAX_WIDTH = 4_096
MAX_LABELS = 2_000
ENCODER_SOURCES = ("encoder", "encoder+word2vec")

_DURATION = re.compile(r"(?:([\d.]+) ?h)? ?(?:([\d.]+) ?m(?:in)?)? ?(?:([\d.]+) ?s?)?")


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := _DURATION.fullmatch(value.strip().lower())):
        raise ValueError("write a duration such as 90s, 10m or 1h30m")
    return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))


Count = Annotated[int, Interval(ge=1)]
Width = Annotated[int, Interval(ge=1, le=MAX_WIDTH)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
Rate = Annotated[float, Interval(gt=0, le=1)]
Name = Annotated[str, Len(1)]
Weight = Annotated[float, Interval(ge=0)]
Positive = Annotated[float, Interval(gt=0)]
Seconds = Annotated[float, Interval(gt=0), Parsed(_seconds)]


class TextConfig(Section):
    lowercase: bool = True
    split: Name = "words"
    pieces: bool = False
    # Read a mail's own message, and both ends of a long text. Off here, as it is in earlier models.
    clean: bool = False
    max_tokens: Annotated[int, Interval(ge=1, le=100_000)] = 1_000
    vocabulary_size: Annotated[int, Interval(ge=1, le=MAX_VOCABULARY)] = 40_000
    # With none, `text/privacy.py` chooses the words.
    min_count: Count | None = None
    unlabeled_characters: Annotated[int, Interval(ge=1)] | None = None
    entity_markers: bool = True
    tags: Name | None = "given"


class LabelsConfig(Section):
    tune_thresholds: bool = True
    at_least_one: bool = False
    negative: str | int | None = None


class VectorsConfig(Section):
    source: Name = "word2vec"
    width: Width = 128
    extend: bool = True
    frozen: bool = False
    standardize: bool = True
    scale: Positive = 1.0
    windows: Annotated[tuple[Count, ...], Len(1, 8)] = (4, 15)
    contextual: Name | None = None

    @property
    def file(self) -> Path | None:
        is_named = self.source == "random" or self.has_encoder or self.has_word2vec
        return None if is_named else Path(self.source)

    @property
    def has_encoder(self) -> bool:
        return self.source in ENCODER_SOURCES

    @property
    def has_word2vec(self) -> bool:
        return self.source in ("word2vec", "encoder+word2vec")


class NetworkConfig(Section):
    pooling: Literal["max", "attention"] = "max"
    bidirectional: bool = True
    hidden_width: Width = 64
    n_layers: Annotated[int, Interval(ge=1, le=8)] = 1
    unknown_word_prob: Share = 0.1
    input_dropout_prob: Share = 0.3
    output_dropout_prob: Share = 0.0
    row_dropout_prob: Fraction = 0.0
    row_dropout_share: Fraction = 1.0
    weight_dropout_prob: Share = 0.0
    pooled_dropout_prob: Share = 0.0
    relu: bool = False
    prior_bias: bool = True
    tag_width: Width = 30

    def __post_init__(self) -> None:
        if self.row_dropout_prob * self.row_dropout_share == 1:
            raise ValueError("row_dropout_prob and row_dropout_share cannot both be 1")


class TeacherConfig(Section):
    weight: Weight = 1.0
    final_weight: Weight = 0.0
    sharpness: Positive = 2.0
    blend: bool = True
    encoder: Name | None = None
    made_up_tokens: Annotated[int, Interval(ge=0, le=10_000_000)] = 0

    @property
    def has_weight(self) -> bool:
        """Whether the network learns from the teachers' labels at any time."""
        return bool(self.weight or self.final_weight)


class Term(Section):
    """One loss: its weight, and the batches over which it is averaged."""

    weight: Weight = 1.0
    on: Literal["labeled", "unlabeled", "both"]


class ObjectiveConfig(Section):
    ml: Term = Term(on="labeled")
    at: Term = Term(on="labeled")
    em: Term = Term(on="unlabeled", weight=0.3)
    vat: Term = Term(on="unlabeled")
    epsilon: Positive = 0.2
    xi: Positive = 0.01
    relative: bool = True
    shared_mask: bool = True
    balance: Weight = 1.0
    warmup: Share = 0.2
    ramp: Share = 0.2

    @property
    def losses(self) -> dict[str, Term]:
        """Those that are switched on."""
        terms = {"ml": self.ml, "at": self.at, "em": self.em, "vat": self.vat}
        return {name: term for name, term in terms.items() if term.weight}


class OptimizerConfig(Section):
    kind: Literal["adam", "sgd"] = "adam"
    learning_rate: Positive = 0.003
    beta1: Share = 0.0
    beta2: Annotated[float, Interval(gt=0, lt=1)] = 0.98
    clip_norm: Positive | None = 1.0
    decay: Annotated[float, Interval(gt=0, le=1)] = 1.0
    plateau_decay: Annotated[float, Interval(gt=0, le=1)] = 1.0
    plateau_patience: Count | None = None
    plateau_after: Fraction = 0.0
    anneal: Fraction = 0.5
    average_decay: Annotated[float, Interval(gt=0, lt=1)] | None = 0.99


class TrainingConfig(Section):
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0
    batch_texts: Count | None = None
    epochs: Positive | None = None
    max_steps: Count | None = None
    time_budget: Seconds | None = None
    dev_share: Share = 0.1
    refit: bool = False
    patience: Count | None = None
    tolerance: Weight = 1.0
    class_weight: Literal["balanced"] | None = None
    prefer: Literal["accuracy", "speed"] = "accuracy"
    precision: Literal["fp32", "bf16"] = "fp32"


class Config(Section):
    """Every setting that can be chosen before the texts have been tokenized."""

    text: TextConfig = TextConfig()
    labels: LabelsConfig = LabelsConfig()
    vectors: VectorsConfig = VectorsConfig()
    network: NetworkConfig = NetworkConfig()
    teacher: TeacherConfig = TeacherConfig()
    objective: ObjectiveConfig = ObjectiveConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    training: TrainingConfig = TrainingConfig()

    @property
    def wants_second_opinion(self) -> bool:
        return bool(self.teacher.encoder) and self.training.prefer == "accuracy"


class SizedVectorsConfig(VectorsConfig):
    epochs: Positive


class SizedTrainingConfig(TrainingConfig):
    batch_tokens: Count
    labeled_rate: Rate
    unlabeled_rate: Rate
    steps: Count
    eval_every: Count


class SizedConfig(Config):
    """Every setting. The six that `Config` lacks follow from the lengths of the texts."""

    vectors: SizedVectorsConfig
    training: SizedTrainingConfig
