"""Rows that are no data, and that only their labels give away once all the labels are known."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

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
_MAX_WORDS_IN_DESCRIPTION = 8


def without_stray_labels(
    rows: Iterable[LabeledRow], n_rows: int, counts: Counter[Label], unit: str, source: Source
) -> Iterator[LabeledRow]:
    """Leaves out totals, and a first row that describes the columns."""
    classes = {label_key(label) for label, count in counts.items() if count > 1}
    rare = {label for label, count in counts.items() if count < TINY_CLASS_ROWS and classes}
    for number, row in enumerate(rows, 1):
        place, text, answer = row
        labels = [] if answer is None else list(labels_in([answer]))
        if not labels or not rare.issuperset(labels) or any(map(source.options.keeps, [*labels, text])):
            yield row
            continue
        label = ", ".join(map(str, labels))
        is_alone = all(counts[each] == 1 for each in labels)
        is_at_edge = is_alone and number in (1, n_rows)
        others = [str(each) for each in counts if each not in labels] if is_at_edge else []
        is_first = number == 1 and bool(others)
        # A figure below names may be a total in any language.
        is_figure_below = number == n_rows and _stands_out(label, others, FIGURE.fullmatch)
        if _is_total(text.strip(), label_key(label), classes, is_alone=is_alone) or (
            is_figure_below and label == str(number - 1)
        ):
            note_skipped(source, unit, place, "totals", labels[0])
        elif is_first and _stands_out(label, others, lambda each: _describes(label_key(each), classes)):
            note_skipped(source, unit, place, "more of the header", labels[0])
        elif n_rows > _MIN_ROWS_TO_DOUBT and (
            is_figure_below or (is_first and _may_describe(text, label, others, source))
        ):
            cause = "describes the columns" if is_first else "holds totals"
            raise source.error(
                f"no other row has the label {quoted(label)}. If the row {cause}, delete it. "
                f"If it is data, pass {option('keep_label', str(labels[0]))}.",
                unit,
                place,
            )
        else:
            yield row


def _stands_out(label: str, others: list[str], has_trait: Callable[[str], object]) -> bool:
    return bool(others and has_trait(label)) and not any(map(has_trait, others))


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
    """As "Customer message" beside "Team" may, or a label that is written unlike all the rest."""

    def names_column(cell: str) -> bool:
        words = cell.split()
        return len(words) <= _MAX_WORDS_IN_DESCRIPTION and count_known_names(words, source.options) > 0

    n_words = len(label.split())
    traits = (names_column, lambda each: each[0].isupper(), lambda each: not FIGURE.fullmatch(each))
    is_heading = label[0].isupper() and names_column(text)
    is_far_longer = all(len(each.split()) + 1 < n_words for each in others)
    return is_far_longer or is_heading or any(_stands_out(label, others, each) for each in traits)
