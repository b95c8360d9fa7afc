"""Labels that a file can mean in two ways. What the file, model and options leave open is refused."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from lstmix.core.messages import Place, counted, option, quoted
from lstmix.data.entities import mostly_marked
from lstmix.data.indicators import is_missing
from lstmix.data.label_checks import DOUBTFUL, MISSING, is_scale, separated_example
from lstmix.data.labels import Answer, Label, LabeledRow, label_key, labels_in
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.stray_labels import without_stray_labels
from lstmix.data.table import Table

_LIST_SEPARATORS = "|;,#\n"
_MIN_UNFINISHED_ROWS = 5


def settled(
    places: list[Place], texts: list[str], answers: list[Answer], table: Table, source: Source, is_typed: bool
) -> Iterator[LabeledRow]:
    """The rows that are data. One whose label stands for none has the answer `None`.

    A worksheet `is_typed`: all its rows are data, however rare a label in them is.
    """
    options = source.options
    counts = Counter(labels_in(answers))
    # A folder is named on purpose, and "NA" is what many corpora call the lack of a relation.
    is_plain = table.unit == "file" or mostly_marked(texts)
    missing = _missing_labels(counts, source, takes_all=is_plain)
    classes = Counter({label: count for label, count in counts.items() if label not in missing})
    rows: Iterable[LabeledRow] = zip(places, texts, answers, strict=True)
    if table.layout is None and not is_typed:
        rows = without_stray_labels(rows, len(places), classes, table.unit, source)
    if not any(isinstance(answer, tuple) for answer in answers):
        _check_not_lists(classes, source)
    is_empty_missing = not table.has_empty_answers and _is_empty_missing(answers, source)
    for place, text, answer in rows:
        if answer == () and is_empty_missing:
            source.notes.count("An empty list of labels in {}: read as unlabelled.", place)
            yield place, text, None
        elif answer and isinstance(answer, tuple):
            yield place, text, tuple(label for label in answer if label not in missing) or None
        else:
            yield place, text, None if answer in missing else answer
    for label in missing:
        if label_key(label) not in map(label_key, options.missing_labels):
            source.notes.add(
                f"Read {quoted(label)} ({counted(counts[label], 'row')}) as a missing label. "
                f"If it is a class, pass {option('keep_label', str(label))}."
            )


def lacks_label(cell: object, options: ReadOptions) -> bool:
    """For rows that are streamed, and that lose nothing if a class called `NA` is taken for a blank."""
    if is_missing(cell) or not isinstance(cell, Label):
        return is_missing(cell)
    key = label_key(cell)
    is_named = key in map(label_key, options.missing_labels)
    return is_named or (key in MISSING | DOUBTFUL and not options.keeps(cell))


def _missing_labels(counts: Counter[Label], source: Source, *, takes_all: bool) -> list[Label]:
    options = source.options
    named = set(map(label_key, options.missing_labels))
    missing = [label for label in counts if label_key(label) in named]
    others = set(map(label_key, counts)) - MISSING - DOUBTFUL
    are_figures = bool(others) and all(key.strip("-.0123456789") in ("", "true", "false") for key in others)
    for label, count in counts.items():
        key = label_key(label)
        if takes_all or key in named or options.keeps(label):
            continue
        is_doubtful = key in DOUBTFUL or (key == "-1" and not is_scale(counts, count))
        is_settled = options.model_labels or (are_figures and key != "-1")
        if key in MISSING or (is_doubtful and is_settled):
            missing.append(label)
        elif is_doubtful:
            raise source.error(
                f"the label {quoted(label)} ({counted(count, 'row')}) can be read in two ways. If the label "
                f"is missing there, pass {option('missing_label', str(label))}. If it is a class, pass "
                f"{option('keep_label', str(label))}."
            )
    return missing


def _is_empty_missing(answers: list[Answer], source: Source) -> bool:
    """Labelling tools write `[]` for a row that nobody has come to yet."""
    options = source.options
    n_empty = answers.count(())
    if not n_empty or options.empty_as_unlabeled or options.keeps("[]") or options.model_labels:
        return False
    lengths = {len(answer) for answer in answers if isinstance(answer, tuple)}
    if lengths == {0}:
        return True
    n_at_end = len(list(takewhile(lambda answer: answer == (), reversed(answers))))
    if max(lengths) == 1:
        sign = f"no row has two labels, and {n_empty:,} of them have an empty list"
    elif n_at_end > max(_MIN_UNFINISHED_ROWS, n_empty / 2):
        sign = f"its last {n_at_end:,} rows have an empty list of labels"
    else:
        return False
    raise source.error(
        f"{sign}. If those are not labelled yet, pass {option('empty_as_unlabeled', True)}. "
        f"If no label applies to them, pass {option('keep_label', '[]')}."
    )


def _check_not_lists(classes: Counter[Label], source: Source) -> None:
    """Beside `a` and `b`, `a;b` is more likely both of them than a third class."""
    if source.options.model_labels:
        return
    labels = list(map(str, classes))
    for separator in _LIST_SEPARATORS:
        if any(separator in label for label in source.options.kept_labels):
            continue
        if example := separated_example(labels, separator, is_strict=True):
            raise source.error(
                f"labels such as {quoted(example)} can be read in two ways. If each is several labels, pass "
                f"{option('label_separator', separator)} to split them. If each is one class, pass "
                f"{option('keep_label', example)}."
            )
