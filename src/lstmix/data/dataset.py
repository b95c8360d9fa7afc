"""Texts and labels in memory, whatever they were read from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lstmix.data.labels import Label, LabelColumn
from lstmix.data.messages import Notes, Place


@dataclass(frozen=True)
class Dataset:
    """`texts` and `labels` are the labelled rows. `warnings` tell what reading skipped or changed."""

    texts: list[str]
    labels: list[Label]
    unlabeled: list[str] = field(default_factory=list)
    description: str = ""
    warnings: list[str] = field(default_factory=list)
    # Where each labelled text was, as a row, line or file (`unit`). Empty means numbered from 1.
    places: Sequence[Place] = ()
    unit: str = "row"


class DatasetBuilder:
    """Sorts rows into labelled and unlabelled ones."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._texts: list[str] = []
        self._labels = LabelColumn()
        self._places: list[Place] = []
        self._unlabeled: list[str] = []

    def add(self, place: Place, text: str, label: Label | None) -> None:
        if label is not None:
            self._labels.append(label)
            self._texts.append(text)
            self._places.append(place)
        elif text.strip():
            self._unlabeled.append(text)
        else:
            self._notes.count("Skipped {}: no text and no label.", place)

    def build(self, description: str, unit: str) -> Dataset:
        labels, merges = self._labels.merged(self._places, unit)
        warnings = self._notes.sentences(unit) + merges
        return Dataset(self._texts, labels, self._unlabeled, description, warnings, self._places, unit)
