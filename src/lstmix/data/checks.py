"""What looks wrong with labelled data. Nothing here changes it."""

from collections import Counter
from typing import NamedTuple

from lstmix.core.messages import listed, located, quoted, setting
from lstmix.data.dataset import Dataset
from lstmix.data.entities import MARKER
from lstmix.data.label_checks import TINY_CLASS_ROWS, list_warnings, missing_warnings, spelling_warnings
from lstmix.data.labels import Label, labels_in

_DOMINANT_SHARE = 0.9


class TextProblems(NamedTuple):
    """Indices of texts. A conflict is a text's first row, and a later one with another label."""

    blank: list[int]
    duplicates: list[int]
    conflicts: list[tuple[int, int]]


def check_dataset(dataset: Dataset, *, is_balanced: bool = False) -> list[str]:
    """One counted warning for each kind of problem. Those from reading stay in `dataset.warnings`.

    A run that `is_balanced` weighs its classes already, and is not advised to.
    """
    counts = count_labels(dataset)
    labels = missing_warnings(counts) if dataset.unit == "item" else []
    if dataset.task == "single-label" and not dataset.given.kept_labels:
        labels += list_warnings(list(map(str, counts)))
    labels += spelling_warnings(counts)
    return _text_warnings(dataset) + labels + _class_warnings(dataset, counts, is_balanced)


def count_labels(dataset: Dataset) -> Counter[Label]:
    """How many rows have each label. A declared label may have none."""
    counts = Counter(dict.fromkeys(dataset.declared, 0))
    counts.update(labels_in(dataset.labels))
    return counts


def find_text_problems(dataset: Dataset) -> TextProblems:
    problems = TextProblems([], [], [])
    first_with: dict[str, int] = {}
    for index, text in enumerate(dataset.texts):
        if not (text := text.strip()):
            problems.blank.append(index)
        elif (first := first_with.setdefault(text, index)) == index:
            continue
        elif set(labels_in([dataset.labels[first]])) == set(labels_in([dataset.labels[index]])):
            problems.duplicates.append(index)
        else:
            problems.conflicts.append((first, index))
    return problems


def _text_warnings(dataset: Dataset) -> list[str]:
    places = dataset.places or range(1, len(dataset.texts) + 1)
    problems = find_text_problems(dataset)
    blank = [places[index] for index in problems.blank]
    repeats = [places[index] for index in problems.duplicates]
    conflicts = problems.conflicts
    unit = dataset.unit
    warnings = []
    if blank:
        warnings.append(f"Blank text in {located(blank, unit)}: kept, but with nothing to learn from.")
    if repeats:
        warnings.append(f"Duplicate text and label in {located(repeats, unit)}: each copy is kept.")
    if conflicts:
        example = " but ".join(
            f"{quoted(dataset.labels[index])} in {unit} {quoted(places[index])}" for index in conflicts[0]
        )
        where = located([places[index] for _, index in conflicts], unit)
        text = quoted(dataset.texts[conflicts[0][0]])
        warnings.append(f"Conflicting labels for the same text in {where}: {text} is {example}.")
    marked = [place for place, text in zip(places, dataset.texts, strict=True) if MARKER.search(text)]
    if marked and dataset.task != "relation":
        warnings.append(
            f"Entity markers such as <e1> in {located(marked, unit)}: read as ordinary text. To learn "
            "relations, mark two entities in every row."
        )
    return warnings


def _class_warnings(dataset: Dataset, counts: Counter[Label], is_balanced: bool) -> list[str]:
    if not counts.total():
        return ["No row has a label."]
    (commonest, n_commonest), *others = counts.most_common()
    if not others and dataset.task == "multi-label":
        return [f"The only label is {quoted(commonest)}: training needs two or more."]
    if not others:
        return [f"Every labelled row has the label {quoted(commonest)}: training needs two or more."]
    warnings = []
    if tiny := [label for label, count in reversed(counts.most_common()) if count < TINY_CLASS_ROWS]:
        warnings.append(
            f"Fewer than {TINY_CLASS_ROWS} rows for {len(tiny):,} of the {len(counts):,} labels "
            f"({listed(tiny)}): check for typos, add examples, or merge them into other labels."
        )
    if dataset.task != "multi-label" and (share := n_commonest / counts.total()) > _DOMINANT_SHARE:
        advice = "" if is_balanced else f", and consider {setting('training.class_weight', 'balanced')}"
        warnings.append(
            f"{share:.1%} of the rows have the label {quoted(commonest)}, so accuracy will flatter a model. "
            f"Judge it by macro F1{advice}."
        )
    return warnings


def duplicate_key(text: str) -> str:
    """The same for copies of a text that differ only in case and spacing."""
    return " ".join(text.casefold().split())
