"""Reads several files as one table. Rows match by their text: a later label wins, and any beats a blank."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from lstmix.core.errors import LstmixError
from lstmix.core.messages import Notes, Place, counted, option, quoted
from lstmix.data.class_numbers import with_names
from lstmix.data.dataset import Dataset, DatasetBuilder
from lstmix.data.examples import Examples, open_examples
from lstmix.data.formulas import as_matched
from lstmix.data.guesses import guess_columns
from lstmix.data.labels import Answer, answer_key, label_key, labels_in
from lstmix.data.long_cells import fingerprint, is_cut, is_too_long
from lstmix.data.options import ReadOptions
from lstmix.data.reading import dataset_of, read_dataset
from lstmix.data.table import Row, is_blank


@dataclass(eq=False, slots=True)
class MergedRow:
    """`place` is the file and row that first had the text, and `source` is where the label is from.

    `cells` has the user's other columns that are not blank, by name. A row that `is_unchanged` only repeats,
    in a worksheet, the label that it had. A label of weight 0 is no `answer`, and is kept as `weightless`.
    """

    place: str
    source: str
    text: str
    answer: Answer | None
    cells: dict[str, Any]
    is_unchanged: bool
    weightless: Answer | None


class MergedTable(NamedTuple):
    """`rows` are those of `data`, labelled or not, in the order of the files.

    It `has_selection` if `suggest` or `audit` picked any of them.
    """

    data: Dataset
    columns: list[str]
    rows: list[MergedRow]
    has_selection: bool

    def cells(self, row: MergedRow) -> list[Any]:
        return [row.cells.get(name) for name in self.columns]


class _File(NamedTuple):
    path: Path
    examples: Examples
    data: Dataset
    columns: list[str]
    cells: dict[Place, dict[str, Any]]


def read_datasets(paths: Sequence[Path], options: ReadOptions, *, has_names: bool = False) -> Dataset:
    """A file need have no column of labels if there are others, or if the run `has_names` to learn from."""
    if len(paths) == 1 and not has_names:
        return read_dataset(paths[0], options)
    files = [_read_file(path, options, has_names=has_names) for path in paths]
    return files[0].data if len(files) == 1 else _merged(files).data


def read_merged(paths: Sequence[Path], options: ReadOptions, *, needs_labels: bool = True) -> MergedTable:
    """What `read_datasets` reads, with the user's other columns."""
    is_alone = needs_labels and len(paths) == 1
    return _merged([_read_file(path, options, is_alone=is_alone, with_cells=True) for path in paths])


def text_key(text: str) -> str:
    """The same for copies of a text, whatever their case and spacing, and after a trip through a sheet."""
    return fingerprint(text) if is_too_long(text) or is_cut(text) else as_matched(text).casefold()


def _read_file(
    path: Path,
    options: ReadOptions,
    *,
    has_names: bool = False,
    is_alone: bool = False,
    with_cells: bool = False,
) -> _File:
    with open_examples(path, options, needs_labels=is_alone, is_loaded=True) as examples:
        if not is_alone:
            examples.take_any_labels(with_marks=not has_names)  # Names are for single labels.
        if not with_cells:
            return _File(path, examples, dataset_of(examples), [], {})
        columns = _other_columns(examples)
        cells = {}

        def keep(row: Row) -> None:
            named = ((name, examples.unescaped(row[1][index])) for name, index in columns.items())
            cells[row[0]] = {name: cell for name, cell in named if not is_blank(cell)}

        data = dataset_of(examples, keep=keep)
    return _File(path, examples, data, list(columns), cells)


def _other_columns(examples: Examples) -> dict[str, int]:
    """Label columns and a model's guesses are left out, as they would go stale beside a later label."""
    labels = examples.label_columns() if examples.is_worksheet else examples.layout.labels
    own = examples.own_columns(labels)
    stale = {*own.labels, *guess_columns(own.names)}
    return {name: index for name, index in zip(own.names, own.indices, strict=True) if name not in stale}


def _merged(files: list[_File]) -> MergedTable:
    class_names = next((file.data.class_names for file in files if file.data.class_names), ())
    files = [file._replace(data=with_names(file.data, class_names)) for file in files]
    stack = _Stack()
    descriptions = []
    warnings = []
    n_overridden = 0
    for file in files:
        was_empty = not stack.rows
        n_filled, n_changed, n_added = stack.lay_over(_rows(file), is_worksheet=file.examples.is_selection)
        n_overridden += n_changed
        effect = (
            f"; it filled {counted(n_filled, 'blank')}, overrode {counted(n_changed, 'label')} "
            f"and added {counted(n_added, 'row')}"
        )
        descriptions.append(f"{file.path}: {file.data.description}{'' if was_empty else effect}")
        warnings += [f"{file.path}: {warning}" for warning in file.data.warnings]
        if len(files) > 1 and not file.examples.layout.labels:
            advice = f"If a column has them, pass {option('label_column')}."
            warnings.append(f"{file.path}: Found no labels. {advice}")

    data = _dataset(stack.rows, [file.data for file in files], ". ".join(descriptions))
    data = replace(
        data,
        warnings=warnings + data.warnings,
        n_overridden=n_overridden,
        class_names=class_names,
        given=_given(files),
        weights=_weights(data.places, files),
    )
    # Each label now has one spelling, and in multi-label data each answer is a list.
    for row, answer in zip((row for row in stack.rows if row.answer is not None), data.labels, strict=True):
        row.answer = answer
    columns = list(dict.fromkeys(name for file in files for name in file.columns))
    return MergedTable(data, columns, stack.rows, any(file.examples.is_selection for file in files))


def _rows(file: _File) -> list[MergedRow]:
    data = file.data
    found: list[tuple[Place, str, Answer | None]] = [*zip(data.places, data.texts, data.labels, strict=True)]
    found += [(place, text, None) for place, text in zip(data.unlabeled_places, data.unlabeled, strict=True)]
    found.sort(key=lambda row: row[0] if isinstance(row[0], int) else 0)
    rows = []
    for place, text, answer in found:
        where = f"{file.path}:{place}"
        is_unchanged = place in file.examples.unchanged
        weightless = file.examples.weightless.get(place)
        rows.append(
            MergedRow(where, where, text, answer, file.cells.get(place, {}), is_unchanged, weightless)
        )
    return rows


class _Stack:
    """The rows of the files so far."""

    def __init__(self) -> None:
        self.rows: list[MergedRow] = []
        self._copies: defaultdict[str, list[MergedRow]] = defaultdict(list)

    def lay_over(self, rows: list[MergedRow], *, is_worksheet: bool) -> tuple[int, int, int]:
        """Returns the numbers of rows that got a label, that got another label, and that are new."""
        by_text = defaultdict(list)
        for row in rows:
            # Blank texts are not copies of one another.
            by_text[text_key(row.text) or row.place].append(row)
        n_filled = 0
        n_changed = 0
        added = set()
        for key, later in by_text.items():
            copies = self._copies[key]
            new = later
            if copies:
                _fill_cells(copies, later, is_worksheet)
                old = [row.answer for row in copies if row.answer is not None]
                labeled = [row for row in later if row.answer is not None and not (old and row.is_unchanged)]
                if not labeled:
                    _keep_weightless(copies, later)
                    continue
                answers = {answer_key(row.answer) for row in labeled if row.answer is not None}
                n_filled += len(copies) - len(old)
                n_changed += sum(answer_key(answer) not in answers for answer in old)
                # Each copy keeps its own text, which a worksheet may have had to cut or respell.
                for copy, row in zip(copies, cycle(labeled)):
                    copy.answer = row.answer
                    copy.source = row.source
                new = labeled[len(copies) :]
            copies += new
            added.update(new)
        self.rows += [row for row in rows if row in added]
        return n_filled, n_changed, len(added)


def _keep_weightless(copies: list[MergedRow], later: list[MergedRow]) -> None:
    for copy, row in zip(copies, cycle(row for row in later if row.weightless is not None)):
        if copy.answer is None:
            copy.weightless = row.weightless
            copy.source = row.source


def _fill_cells(copies: list[MergedRow], later: list[MergedRow], is_worksheet: bool) -> None:
    """A later row fills the blank cells of the copy that it stands for, as with a reviewer's note."""
    if len(later) == 1:
        copies = [min(copies, key=lambda copy: _n_differences(copy, later[0]))]
    for copy, row in zip(copies, later, strict=False):
        # A row with another id is another row. Only in a worksheet may a spreadsheet have respelled a cell.
        if is_worksheet or not _n_differences(copy, row):
            copy.cells = row.cells | copy.cells


def _n_differences(first: MergedRow, second: MergedRow) -> int:
    shared = first.cells.keys() & second.cells.keys()
    return sum(str(first.cells[name]) != str(second.cells[name]) for name in shared)


def _dataset(rows: list[MergedRow], parts: list[Dataset], description: str) -> Dataset:
    declared = {label_key(label): label for part in parts for label in part.declared}
    builder = DatasetBuilder(Notes(), _error, list(declared.values()))
    for row in rows:
        builder.add(row.source, row.text, row.answer)
    # The rows that are left may all have one label each.
    is_multi_label = any(part.task == "multi-label" for part in parts)
    data = builder.build(description, "row", "multi-label" if is_multi_label else None)
    if not data.declared:
        return data
    # One file's 0/1 columns need not cover the labels of another.
    by_key = {label_key(label): label for label in [*data.declared, *labels_in(data.labels)]}
    return replace(data, declared=list(by_key.values()))


def _weights(places: Sequence[Place], files: list[_File]) -> list[float] | None:
    """A weight goes with its label. In a file with no weights, each label counts 1."""
    if all(file.data.weights is None for file in files):
        return None
    by_place = {
        f"{file.path}:{place}": weight
        for file in files
        for place, weight in zip(file.data.places, file.data.weights or [], strict=False)
    }
    return [by_place.get(str(place), 1.0) for place in places]


def _given(files: list[_File]) -> ReadOptions:
    """The columns named in the first file with labels. A worksheet comes last: its columns are lstmix's."""
    first = min(files, key=lambda file: (not file.examples.layout.labels, file.examples.is_worksheet))
    return first.data.given


def _error(problem: str, place: Place, _: str) -> LstmixError:
    return LstmixError(f"{quoted(place)}: {problem}")
