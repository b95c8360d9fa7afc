"""Rows that are no data, and that only their labels give away once all the labels are known."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from lstmix.core.messages import option, quoted
from lstmix.data.columns import count_known_names
from lstmix.data.extra_rows import FIGURE, SUM, TOTAL_WORD, UNIT, is_total_name, note_skipped
from lstmix.data.label_checks import TINY_CLASS_ROWS
from lstmix.data.labels import Label, LabeledRow, label_key, labels_in
from lstmix.data.source import Source

# Excel's Subtotal writes "billing Count" below each group, and "Grand Count" below them all.
_SUBTOTAL = re.compile(rf"(?P<of>.+) ({TOTAL_WORD})|sub-?total:?", re.IGNORECASE)
_DESCRIPTION = re.compile(r"(the|which|who|what|where|one of|e\.g\.|choose|select|pick|enter) ")
_MIN_ROWS_TO_DOUBT = 8


def without_stray_labels(
    rows: Iterable[LabeledRow], counts: Counter[Label], unit: str, source: Source
) -> Iterator[LabeledRow]:
    """Leaves out totals, and a first row that describes the columns."""
    classes = {label_key(label) for label, count in counts.items() if count > 1}
    rare = {label for label, count in counts.items() if count < TINY_CLASS_ROWS and classes}
    keeps = source.options.keeps
    for index, row in enumerate(rows):
        place, text, answer = row
        labels = [] if answer is None else list(labels_in([answer]))
        if not labels or not rare.issuperset(labels) or any(map(keeps, [*labels, text])):
            yield row
            continue
        label = label_key(", ".join(map(str, labels)))
        is_alone = all(counts[each] == 1 for each in labels)
        others = [label_key(each) for each in counts if each not in labels] if index == 0 and is_alone else []
        if _is_total(text.strip(), label, classes, is_alone=is_alone):
            note_skipped(source, unit, place, "totals", labels[0])
        elif others and _describes(label, classes) and not any(_describes(each, classes) for each in others):
            note_skipped(source, unit, place, "more of the header", labels[0])
        elif others and counts.total() > _MIN_ROWS_TO_DOUBT and _may_describe(text, label, others, source):
            raise source.error(
                f"no other row has the label {quoted(labels[0])}. If the row describes the columns, delete "
                f"it. If it is data, pass {option('keep_label', str(labels[0]))}.",
                unit,
                place,
            )
        else:
            yield row


def _is_total(text: str, label: str, classes: set[str], *, is_alone: bool) -> bool:
    """One of the two cells is a word for a total, and the other a figure or a blank."""
    name, figure = (text, label) if FIGURE.fullmatch(label) else (label, text)
    if figure and not SUM.fullmatch(figure):
        return False
    if (subtotal := _SUBTOTAL.fullmatch(name)) and (subtotal["of"] or "grand").lower() in {*classes, "grand"}:
        return True
    # The review "Total rubbish" may have the only grade of 1.
    is_grade = all(map(FIGURE.fullmatch, [label, *classes])) and len(label) <= max(map(len, classes))
    return is_alone and not is_grade and is_total_name(name)


def _describes(label: str, classes: set[str]) -> bool:
    """As "The team that helps", "(one word)" and "billing / delivery / login" do."""
    n_classes_named = len(classes.intersection(re.findall(r"\w+", label)))
    is_aside = " " in label and UNIT.fullmatch(label)
    return bool(_DESCRIPTION.match(label) or is_aside or n_classes_named > 2)


def _may_describe(text: str, label: str, others: list[str], source: Source) -> bool:
    """As "Customer message" beside "Team" may, or a label that is far longer than the rest."""
    words = text.split()
    n_more_words = len(label.split()) - max(len(each.split()) for each in others)
    is_name = len(words) <= 3 and count_known_names(words[-1:], source.options) > 0
    names_column = n_more_words > 0 and label.split()[-1] in ("label", "category", "class", "name")
    is_among_figures = all(map(FIGURE.fullmatch, others)) and not FIGURE.fullmatch(label)
    return is_name or names_column or is_among_figures or n_more_words > 1
