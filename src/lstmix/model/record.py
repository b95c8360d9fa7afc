"""The contents of `config.json`: all that a model knows besides its arrays and its tokenizer."""

from dataclasses import field, replace
from typing import Annotated, Any, Literal, Self

from lstmix.config.dotted import flatten
from lstmix.config.schema import (
    MAX_LABELS,
    Count,
    Fraction,
    Name,
    Positive,
    SizedConfig,
    Weight,
)
from lstmix.config.section import Interval, Len, Section
from lstmix.data import Label, ReadOptions
from lstmix.tasks import task_named
from lstmix.tasks.base import Task, metric_name

FORMAT_VERSION = 3
MAX_MEMBERS = 32
COMMON_SHARE = 0.01
# As a rule's threshold: no text is this certain. JSON has no infinity.
NEVER = 1e9
# Formats 1 and 2 stored this `text.min_count` whether or not the user had asked for it.
EARLIER_MIN_COUNT = 2
TRANSDUCTIVE = (
    "The model is transductive: it trained on the texts that it was to label, without their labels. "
    "Its scores on those overstate what it will do on new texts."
)

_Label = bool | int | float | str


class Shortcut(Section):
    """Where the linear path's top logit is `lead` above the next, a model's are `scale` times the path's."""

    lead: Weight
    scale: Weight


class Calibration(Section):
    """A model's logits are `network` times the LSTM's plus `linear` times the linear path's: the blend."""

    network: Weight = 1.0
    linear: Weight = 0.0
    shortcut: Shortcut | None = None


class Comparison(Section):
    """The headline score on the held-out rows. `verdict` says in a sentence what the figures show.

    `interval` is the 95% confidence interval of `model`.
    """

    rows: int
    metric: str
    model: float
    majority: float
    linear: float | None
    verdict: str
    interval: tuple[float, float] | None = None

    @property
    def title(self) -> str:
        return f"{metric_name(self.metric)} on {self.rows:,} held-out rows"

    @property
    def uncertainty(self) -> str:
        """A sentence, or nothing for a model of format 1."""
        if not self.interval:
            return ""
        low, high = self.interval
        return f"The model's 95% interval is {low:.1%} to {high:.1%}."

    @property
    def scores(self) -> dict[str, float]:
        named = {"This model": self.model, "Linear baseline": self.linear, "Commonest label": self.majority}
        return {name: value for name, value in named.items() if value is not None}


class Rule(Section):
    """A model answers only where a text's certainty is `threshold` or more. See `model/certainty.py`.

    With probability `confidence`, at least `precision` of its answers are right on texts like the `rows` that
    set it, of which it answered the share `answered`. Rows with `reject_label` belong to no class.

    With `label_thresholds`, a text must reach that of its likeliest label, and the promise is for each label.
    `threshold` then keeps that same promise, for a program that knows of no other.
    """

    precision: Fraction
    confidence: Fraction
    familiarity_weight: Weight
    threshold: float
    label_thresholds: list[float] | None = None
    reject_label: _Label | None
    rows: int
    answered: Fraction

    @property
    def promise(self) -> str:
        return f"a precision of {100 * self.precision:g}%{' for each label' if self.label_thresholds else ''}"

    def withheld(self, labels: list[Label]) -> list[Label]:
        """Those of the model's `labels` that it never gives."""
        thresholds = self.label_thresholds or [self.threshold] * len(labels)
        return [label for label, threshold in zip(labels, thresholds, strict=True) if threshold >= NEVER]


class Pairing(Section):
    """A text gets a second opinion if the small model's margin for it is below `margin`. See `Task.margins`.

    Its logits are then `small` times the small model's plus `encoder` times the head's. `thresholds` and
    `rule` take the place of the record's own, which are for the small model alone.
    """

    small: Weight
    encoder: Weight
    margin: Weight
    thresholds: list[Fraction] | None = None
    rule: Rule | None = None


class NoveltyLimits(Section):
    """See `model/novelty.py`. With no `usual` novelty, no score is damped."""

    usual: Fraction | None
    unfamiliar: Fraction


class Profile(Section):
    """What `drift` knows of the texts that a model saw: counts, and never a text.

    Of `rows` texts, `label_counts` got each label. Of `held_out_rows` that it had not learned from,
    `unfamiliar_rows` had a familiarity below `least_familiar`. `common_words` are in `COMMON_SHARE` of the
    texts or more, and in two at least.
    """

    rows: Count
    label_counts: list[Annotated[int, Interval(ge=0)]]
    held_out_rows: Count
    unfamiliar_rows: Annotated[int, Interval(ge=0)]
    least_familiar: float
    common_words: list[str]


class Columns(Section):
    """How the user said to read the training file."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    label_separator: Name | None = None


class SecondOpinionSummary(Section):
    """The `share` of the held-out rows that got one, and the small model's score on them all without it."""

    share: Fraction
    small_score: float


class Summary(Section):
    """`unmeasured` says why there is no `comparison`, where that is not for want of held-out rows.

    A `transductive` run had, as unlabelled text, the texts that the model was to label.
    """

    n_labeled: int
    n_unlabeled: int
    n_steps: int
    kept_step: int
    seconds: float
    device: str
    ended_by: str
    comparison: Comparison | None
    unmeasured: str | None = None
    transductive: bool = False
    encoder: str | None = None
    second_opinion: SecondOpinionSummary | None = None


class Record(Section):
    """`indicators` is set if the labels came as a 0/1 matrix, which is then what Python gets back.

    `tags` lists the tags that the model needs, and `contextual` is a hash of the encoder that it needs.
    `asked` has the settings that the run decided or overruled, as the user left them.
    An ensemble has the weights of its `members`, and the settings of the first. Of its `second_opinion`,
    only the thresholds and the rule are used.
    `commonest` is the answer that most of its labelled rows had, as a list of labels.
    `shows_rare_words` is set if words and pairs were kept by their counts, and not by `text/privacy.py`.
    """

    format_version: int = FORMAT_VERSION
    lstmix_version: str
    task: str
    labels: Annotated[list[_Label], Len(1, MAX_LABELS)]
    thresholds: list[Fraction] | None = None
    negative: _Label | None = None
    indicators: bool = False
    tags: dict[str, list[str]] = field(default_factory=dict)
    contextual: str | None = None
    export: Literal["fp32", "int8"] | None = None
    members: Annotated[list[Positive], Len(0, MAX_MEMBERS)] = field(default_factory=list)
    calibration: Calibration
    settings: SizedConfig
    asked: dict[str, _Label | None] = field(default_factory=dict)
    summary: Summary
    rule: Rule | None = None
    second_opinion: Pairing | None = None
    novelty: NoveltyLimits | None = None
    profile: Profile | None = None
    commonest: list[_Label] | None = None
    columns: Columns = Columns()
    shows_rare_words: bool = True

    def __post_init__(self) -> None:
        task_named(self.task)
        for part in (self, self.second_opinion or self):
            for thresholds in (part.thresholds, part.rule and part.rule.label_thresholds):
                if thresholds and len(thresholds) != len(self.labels):
                    raise ValueError("there must be one threshold for each label")
        if not self.tags.keys() <= {"pos", "ner"}:
            raise ValueError("the tags must be pos and ner")
        if self.profile and len(self.profile.label_counts) != len(self.labels):
            raise ValueError("there must be one count for each label")

    @property
    def request(self) -> dict[str, Any]:
        """The settings, by dotted key, that ask another run for the same thing."""
        return flatten(self.settings.to_dict()) | self.asked

    def completed(self, options: ReadOptions) -> ReadOptions:
        """So that a file like the training file is read alike, with no need to say how again."""
        return replace(
            options,
            usual_text_columns=self.columns.text,
            usual_label_columns=self.columns.label,
            model_labels=tuple(self.labels),
            label_separator=options.label_separator or self.columns.label_separator,
        )

    def with_more_care(self, margin: float) -> Self:
        if pairing := self.second_opinion:
            return replace(self, second_opinion=replace(pairing, margin=max(pairing.margin, margin)))
        if self.export:  # Its graph has any shortcut built in, and must give the same scores.
            return self
        return replace(self, calibration=replace(self.calibration, shortcut=None))

    def make_task(self) -> Task:
        labels: list[Label] = self.labels
        return task_named(self.task)(
            labels, self.thresholds, self.settings.labels.at_least_one, self.negative
        )
