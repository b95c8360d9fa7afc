"""One label for the two entities that a text marks."""

from collections.abc import Sequence
from typing import Any, Self

from lstmix.config.schema import LabelsConfig, TextConfig
from lstmix.core.arrays import Bools
from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, quoted, setting
from lstmix.data import Label, entity_pair, match_labels
from lstmix.tasks.relation_scores import official_scores, usual_negative
from lstmix.tasks.single_label import SingleLabel
from lstmix.text.tokenizer import Tokenizer


class Relation(SingleLabel):
    name = "relation"
    rows = "relation"
    has_entities = True
    metric = "official_f1"
    shown_scores = ("official_f1", "official_precision", "official_recall", "accuracy")
    headline = (
        "Official F1 {official_f1:.2%} (precision {official_precision:.2%}, recall {official_recall:.2%})"
    )
    example = "The <e1>storm</e1> caused a <e2>flood</e2>."

    @classmethod
    def create(cls, labels: list[Label], config: LabelsConfig) -> Self:
        if config.negative is None:
            return cls(labels, negative=usual_negative(labels))
        (negative,) = match_labels([config.negative], labels)
        if negative not in labels:
            raise LstmixError(
                f"labels.negative is {quoted(config.negative)}, which no row has. "
                f"The labels are {listed(labels)}."
            )
        return cls(labels, negative=negative)

    def training_warnings(self, texts: Sequence[str], config: TextConfig, tokenizer: Tokenizer) -> list[str]:
        warnings = []
        if self.negative is None:
            warnings.append(
                "No label looks like 'no relation', so the official F1 counts every label. "
                f"If one means that, pass {setting('labels.negative', 'LABEL')}."
            )
        if config.tags == "given" and not tokenizer.tags and any(entity_pair(text).pos for text in texts):
            warnings.append("Only some texts have part-of-speech and entity tags, so the model uses none.")
        return warnings

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        def names(marks: Bools) -> list[Any]:
            """A row with no label has no relation."""
            return [self.labels[row.argmax()] if row.any() else self.negative for row in marks]

        official = official_scores(names(targets), names(chosen), self.negative, self.labels)
        return super().scores(chosen, targets) | {
            "official_f1": official.f1,
            "official_precision": official.precision,
            "official_recall": official.recall,
        }
