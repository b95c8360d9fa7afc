"""What looks wrong with labelled data. Nothing here changes it."""

from collections import Counter

from lstmix.data.dataset import Dataset
from lstmix.data.labels import Label
from lstmix.data.messages import Place, listed, located, quoted

_TINY_CLASS_ROWS = 5
_DOMINANT_SHARE = 0.9


def check_dataset(dataset: Dataset) -> list[str]:
    """One counted warning for each kind of problem. Those from reading stay in `dataset.warnings`."""
    return _text_warnings(dataset) + _class_warnings(Counter(dataset.labels))


def _text_warnings(dataset: Dataset) -> list[str]:
    places = dataset.places or range(1, len(dataset.texts) + 1)
    blank: list[Place] = []
    repeats: list[Place] = []
    conflicts: list[tuple[int, int]] = []
    first_with: dict[str, int] = {}
    for index, text in enumerate(dataset.texts):
        if not (text := text.strip()):
            blank.append(places[index])
        elif (first := first_with.setdefault(text, index)) == index:
            continue
        elif dataset.labels[first] == dataset.labels[index]:
            repeats.append(places[index])
        else:
            conflicts.append((first, index))

    unit, warnings = dataset.unit, []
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
    return warnings


def _class_warnings(counts: Counter[Label]) -> list[str]:
    if not counts:
        return ["No row has a label."]
    (commonest, n_commonest), *others = counts.most_common()
    if not others:
        return [f"Every labelled row has the label {quoted(commonest)}: training needs two or more."]
    warnings = []
    if tiny := [label for label, count in reversed(counts.most_common()) if count < _TINY_CLASS_ROWS]:
        warnings.append(
            f"Fewer than {_TINY_CLASS_ROWS} rows for {len(tiny):,} of the {len(counts):,} labels "
            f"({listed(tiny)}): check for typos, add examples, or merge them into other labels."
        )
    if (share := n_commonest / counts.total()) > _DOMINANT_SHARE:
        warnings.append(
            f"{share:.1%} of the rows have the label {quoted(commonest)}, so accuracy will flatter a model. "
            "Judge it by macro F1, and consider --set training.class_weight=balanced."
        )
    return warnings
