"""Sets two models' answers side by side on the same labelled rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstmix.analysis.metrics import Outcome, score
from lstmix.api.evaluate import by_position, check_test_data, outcome_of
from lstmix.core.arrays import Bools
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, counted, listed
from lstmix.core.results import Result, html_table, html_text
from lstmix.data import Dataset, Label, labels_in, match_labels
from lstmix.data.class_numbers import with_numbers
from lstmix.data.labels import label_key
from lstmix.model.classifier import Classifier
from lstmix.tasks.base import metric_name
from lstmix.tasks.statistics import SIGNIFICANCE_LEVEL, mcnemar_p_value

_N_EXAMPLES = 20


class ChangedRow(NamedTuple):
    """A row's true `labels`, and those that each model gives it."""

    row: Place
    text: str
    labels: list[Label]
    old: list[Label]
    new: list[Label]


@dataclass(frozen=True, repr=False)
class ModelComparison(Result):
    """`old` and `new` are the models' scores in `metric`. A row is `fixed` if only the new one has it right.

    `p_value` is the chance of so uneven a split of `fixed` and `broken` between equally good models, by
    McNemar's exact test. `per_label` has each label's `support`, `fixed`, `broken`, and `old` and `new` F1.
    """

    rows: int
    metric: str
    old: float
    new: float
    fixed: int
    broken: int
    p_value: float
    per_label: dict[str, dict[str, float]]
    fixed_examples: list[ChangedRow]
    broken_examples: list[ChangedRow]

    def __str__(self) -> str:
        verdict = "That could be chance"
        if self.p_value < SIGNIFICANCE_LEVEL:
            verdict = f"The new model is {'better' if self.fixed > self.broken else 'worse'}"
        return (
            f"{metric_name(self.metric)} went from {self.old:.2%} to {self.new:.2%} on "
            f"{counted(self.rows, 'row')}: {self.fixed:,} fixed and {self.broken:,} broken. "
            f"{verdict} (p = {self.p_value:.2g})."
        )

    def __repr__(self) -> str:
        return f"<ModelComparison: {self}>"

    def _html(self) -> str:
        rows = [
            [label, f"{row['old']:.1%}", f"{row['new']:.1%}", row["fixed"], row["broken"], row["support"]]
            for label, row in self.per_label.items()
        ]
        headings = ["Label", "Old F1", "New F1", "Fixed", "Broken", "Rows"]
        return f"<p>{html_text(self)}</p>" + html_table(headings, rows)


def check_comparable(old: Classifier, new: Classifier) -> None:
    if old.task.name != new.task.name:
        raise LstmixError(
            f"The old model is {old.task.name} and the new one is {new.task.name}, so their answers cannot "
            "be compared row by row. Evaluate each."
        )


def compare(old: Classifier, new: Classifier, data: Dataset, path: Path | None = None) -> ModelComparison:
    """Each model answers under its own rule. A label that a model lacks is one that it gets wrong."""
    check_comparable(old, new)
    given = data
    data = by_position(given, new)
    warnings = _label_warnings(old, new)
    # The rows may all be of a class that only one of the two has.
    fitting = max(new, old, key=lambda model: len(_known_labels(model, data)))
    warnings += check_test_data(data, fitting, path)
    outcomes = []
    for model in (old, new):
        probabilities, is_cut, _ = model.score(data.texts)
        # One model may know a file's classes by their numbers, and the other by their names.
        own = with_numbers(given, model.labels) if given.class_names else data
        outcomes.append(outcome_of(model, probabilities, own))
        warnings += model.cut_warnings(int(is_cut.sum()))
    before, after = outcomes
    # Rows of no class are so for both models, if either was told of them.
    for rule in filter(None, (old.rule, new.rule)):
        everywhere = np.ones(len(data.texts), bool)
        if rule.reject_label is not None and not any(
            model.has_label(rule.reject_label) for model in (old, new)
        ):
            before = before.under_rule(everywhere, rule.reject_label)
            after = after.under_rule(everywhere, rule.reject_label)

    is_fixed = after.right & ~before.right
    is_broken = before.right & ~after.right
    n_fixed = int(is_fixed.sum())
    n_broken = int(is_broken.sum())
    metric = new.task.metric
    return ModelComparison(
        rows=len(data.texts),
        metric=metric,
        old=before.task.scores(before.chosen, before.targets)[metric],
        new=after.task.scores(after.chosen, after.targets)[metric],
        fixed=n_fixed,
        broken=n_broken,
        p_value=mcnemar_p_value(n_fixed, n_broken),
        per_label=_per_label(before, after, is_fixed, is_broken),
        fixed_examples=_examples(data, before, after, is_fixed),
        broken_examples=_examples(data, before, after, is_broken),
        warnings=list(dict.fromkeys(warnings)),
    )


def _known_labels(model: Classifier, data: Dataset) -> set[Label]:
    return set(labels_in(match_labels(data.labels, model.labels))) & set(model.labels)


def _label_warnings(old: Classifier, new: Classifier) -> list[str]:
    warnings = []
    for name, model, other in (("new", new, old), ("old", old, new)):
        shared = set(map(label_key, other.labels))
        if own := [label for label in model.labels if label_key(label) not in shared]:
            warnings.append(f"Only the {name} model has {listed(own)}.")
    return warnings


def _per_label(
    before: Outcome, after: Outcome, is_fixed: Bools, is_broken: Bools
) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {}
    names: dict[str, str] = {}
    for side, outcome in (("new", after), ("old", before)):
        scores = score(outcome)["per_label"]
        for label, has_label in zip(outcome.task.labels, outcome.targets.T, strict=True):
            counts = {
                "support": int(has_label.sum()),
                "fixed": int((has_label & is_fixed).sum()),
                "broken": int((has_label & is_broken).sum()),
            }
            name = names.setdefault(label_key(label), str(label))
            rows.setdefault(name, {"old": 0.0, "new": 0.0, **counts})[side] = scores[str(label)]["f1"]
    return rows


def _examples(data: Dataset, before: Outcome, after: Outcome, is_changed: Bools) -> list[ChangedRow]:
    def given(outcome: Outcome, row: int) -> list[Label]:
        return [outcome.task.labels[column] for column in np.flatnonzero(outcome.chosen[row])]

    return [
        ChangedRow(
            data.places[row],
            data.texts[row],
            list(labels_in([data.labels[row]])),
            given(before, row),
            given(after, row),
        )
        for row in np.flatnonzero(is_changed)[:_N_EXAMPLES]
    ]
