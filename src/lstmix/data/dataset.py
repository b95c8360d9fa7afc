"""Texts and labels in memory, whatever they were read from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Notes, Place, quoted
from lstmix.data.entities import entity_pair, mostly_marked
from lstmix.data.indicators import declared_labels, vector_width
from lstmix.data.labels import Answer, Label, LabelColumn, LabeledRow, labels_in
from lstmix.data.options import ReadOptions

# Makes the error for a problem at a place, in its "texts" or its "labels".
Blame = Callable[[str, Place, str], LstmixError]
# Given the labelled rows' places, texts and answers, gives the rows as they are meant.
Settle = Callable[[list[Place], list[str], list[Answer]], Iterable[LabeledRow]]


@dataclass(frozen=True)
class Dataset:
    """`texts` and `labels` are the labelled rows. `warnings` tell what reading skipped or changed.

    In multi-label data every answer is a tuple without repeats, and `()` is a text that has no labels.
    """

    texts: list[str]
    labels: list[Answer]
    unlabeled: list[str] = field(default_factory=list)
    description: str = ""
    warnings: list[str] = field(default_factory=list)
    # Where each labelled text was, as a row, line or file (`unit`). Empty means numbered from 1.
    places: Sequence[Place] = ()
    unit: str = "row"
    task: RowKind = "single-label"
    # The labels in column order, where the input has a 0 or a 1 for each. Some may be in no answer.
    declared: list[Label] = field(default_factory=list)
    # Whether Python was given an indicator matrix.
    from_indicators: bool = False
    # Of several files: the rows whose label a later file changed.
    n_overridden: int = 0
    # Whether `unlabeled` has the very texts that the model is to label, or be scored on.
    is_transductive: bool = False
    # Where the file has its labels as numbers with names: every name, in the order of the numbers.
    class_names: Sequence[str] = ()
    # The label separator and the columns that the user gave, the latter by their names in the file.
    given: ReadOptions = field(default_factory=ReadOptions)
    # Where the file had its unlabelled texts, which come first in `unlabeled`.
    unlabeled_places: Sequence[Place] = ()
    # How much each labelled row counts, above 0, if the user said.
    weights: list[float] | None = None

    @property
    def all_texts(self) -> list[str]:
        return [*self.texts, *self.unlabeled]

    @property
    def n_characters(self) -> int:
        return sum(map(len, self.texts)) + sum(map(len, self.unlabeled))


class DatasetBuilder:
    """Sorts rows into labelled and unlabelled ones, and finds the task that they pose."""

    def __init__(self, notes: Notes, blame: Blame, declared: Sequence[Label] = ()) -> None:
        self._notes = notes
        self._blame = blame
        self._declared = list(declared)
        self._texts: list[str] = []
        self._labels = LabelColumn()
        self._places: list[Place] = []
        self._unlabeled: list[str] = []
        self._unlabeled_places: list[Place] = []

    def add(self, place: Place, text: str, answer: Answer | None) -> None:
        if answer is not None:
            try:
                self._labels.append(answer)
            except LstmixError as error:
                raise self._blame(str(error), place, "labels") from None
            self._texts.append(text)
            self._places.append(place)
        elif text.strip():
            self._unlabeled.append(text)
            self._unlabeled_places.append(place)
        else:
            self._notes.count("Skipped {}: no text and no label.", place)

    def build(
        self,
        description: str,
        unit: str,
        task: RowKind | None,
        *,
        empty_as_unlabeled: bool = False,
        settle: Settle | None = None,
    ) -> Dataset:
        """Without `task`, it follows from the rows.

        With `empty_as_unlabeled`, lists make the task multi-label only if one has two labels.
        """
        answers, merges = self._labels.merged(self._places, unit)
        if settle:
            answers = self._keep(settle(self._places, self._texts, answers))
        declared = self._declared
        if not declared and (width := vector_width(answers)):
            declared = declared_labels(range(width))
            answers = [tuple(i for i, mark in enumerate(labels_in([row])) if mark) for row in answers]
        if empty_as_unlabeled or task == "single-label":
            answers = self._without_empty(answers, is_asked=empty_as_unlabeled)
        if empty_as_unlabeled and all(len(set(labels_in([answer]))) == 1 for answer in answers):
            answers = [next(labels_in([answer])) for answer in answers]
            self._declared = []
        task = task or self._task(answers)
        if task == "relation":
            self._check_entities()
        answers = [self._shaped(*row, task) for row in zip(answers, self._places, strict=True)]
        warnings = self._notes.sentences(unit) + merges
        declared = declared if task == "multi-label" else []
        dataset = Dataset(
            self._texts, answers, self._unlabeled, description, warnings, self._places, unit, task, declared
        )
        return replace(dataset, unlabeled_places=self._unlabeled_places)

    def _without_empty(self, answers: list[Answer], *, is_asked: bool) -> list[Answer]:
        """Moves the rows whose list is empty to the unlabelled ones."""
        for place, answer in zip(self._places, answers, strict=True):
            if answer == () and not is_asked:
                self._notes.count("An empty list of labels in {}: read as unlabelled.", place)
        known = (None if answer == () else answer for answer in answers)
        return self._keep(zip(self._places, self._texts, known, strict=True))

    def _keep(self, rows: Iterable[LabeledRow]) -> list[Answer]:
        """Puts `rows` in place of the labelled rows, and returns their answers."""
        self._places = []
        self._texts = []
        answers = []
        for place, text, answer in rows:
            if answer is None:
                self.add(place, text, None)
            else:
                self._places.append(place)
                self._texts.append(text)
                answers.append(answer)
        return answers

    def _task(self, answers: list[Answer]) -> RowKind:
        if mostly_marked(self._texts or self._unlabeled):
            return "relation"
        has_lists = self._declared or any(isinstance(answer, tuple) for answer in answers)
        return "multi-label" if has_lists else "single-label"

    def _check_entities(self) -> None:
        for place, text in zip(
            self._places + self._unlabeled_places, self._texts + self._unlabeled, strict=True
        ):
            try:
                entity_pair(text)
            except LstmixError as error:
                raise self._blame(str(error), place, "texts") from None

    def _shaped(self, answer: Answer, place: Place, task: RowKind) -> Answer:
        if not isinstance(answer, tuple):
            return (answer,) if task == "multi-label" else answer
        labels = tuple(dict.fromkeys(answer))
        if task == "multi-label":
            if len(labels) < len(answer):
                self._notes.count("A label is repeated in {}: counted once.", place)
            return labels
        if task == "single-label" and len(labels) == 1:
            return labels[0]
        rule = "two marked entities have one relation" if task == "relation" else "the task is single-label"
        problem = f"the label {quoted(list(answer))} is a list, but {rule}. Give each row a single label."
        raise self._blame(problem, place, "labels")
