"""Reads several files as one table. Rows match by their text: a later label wins, and any beats a blank."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from lstmix.core.errors import LstmixError
from lstmix.core.messages import Notes, Place, counted, option, quoted
from lstmix.data.class_numbers import with_names
from lstmix.data.dataset import Dataset, DatasetBuilder
from lstmix.data.examples import Examples, open_examples
from lstmix.data.formulas import as_matched
from lstmix.data.labels import Answer, Label, answer_key, label_key, labels_in
from lstmix.data.long_cells import fingerprint, is_cut, is_too_long
from lstmix.data.options import ReadOptions
from lstmix.data.reading import dataset_of, read_dataset


class _Row(NamedTuple):
    """A row that `is_unchanged` only repeats, in a worksheet, the label that it had."""

    place: str
    text: str
    answer: Answer | None
    is_unchanged: bool = False


def read_datasets(paths: Sequence[Path], options: ReadOptions, *, has_names: bool = False) -> Dataset:
    """A file need have no column of labels if there are others, or if the run `has_names` to learn from."""
    if len(paths) == 1:
        return _read_any(paths[0], options, has_names)[0] if has_names else read_dataset(paths[0], options)
    table: dict[str, list[_Row]] = {}
    descriptions = []
    warnings = []
    declared: dict[str, Label] = {}
    tasks = set()
    n_overridden = 0
    parts = [_read_any(path, options, has_names) for path in paths]
    class_names = next((part.class_names for part, _ in parts if part.class_names), ())
    for path, (as_read, examples) in zip(paths, parts, strict=True):
        part = with_names(as_read, class_names)
        was_empty = not table
        n_filled, n_changed, n_added = _lay_over(table, _rows_by_text(part, path, examples.unchanged))
        n_overridden += n_changed
        effect = (
            f"; it filled {counted(n_filled, 'blank')}, overrode {counted(n_changed, 'label')} "
            f"and added {counted(n_added, 'row')}"
        )
        descriptions.append(f"{path}: {part.description}{'' if was_empty else effect}")
        warnings += [f"{path}: {warning}" for warning in part.warnings]
        if not examples.layout.labels:
            warnings.append(f"{path}: Found no labels. If a column has them, pass {option('label_column')}.")
        declared |= {label_key(label): label for label in part.declared}
        tasks.add(part.task)

    builder = DatasetBuilder(Notes(), _error, list(declared.values()))
    for rows in table.values():
        for row in rows:
            builder.add(row.place, row.text, row.answer)
    # The rows that are left may all have one label each.
    merged = builder.build(". ".join(descriptions), "row", "multi-label" if "multi-label" in tasks else None)
    return replace(
        merged,
        warnings=warnings + merged.warnings,
        declared=_declared(merged),
        n_overridden=n_overridden,
        class_names=class_names,
        given=_given(parts),
    )


def _given(parts: list[tuple[Dataset, Examples]]) -> ReadOptions:
    """That of the first file with labels. A worksheet comes last, as its columns are not the user's own."""
    first, _ = min(parts, key=lambda part: (not part[1].layout.labels, part[1].is_worksheet))
    return first.given


def _read_any(path: Path, options: ReadOptions, has_names: bool) -> tuple[Dataset, Examples]:
    with open_examples(path, options, needs_labels=False, is_loaded=True) as examples:
        examples.take_any_labels(with_marks=not has_names)  # Names are for single labels.
        return dataset_of(examples), examples


def _rows_by_text(part: Dataset, path: Path, unchanged: set[Place]) -> dict[str, list[_Row]]:
    rows = defaultdict(list)
    for place, text, answer in zip(part.places, part.texts, part.labels, strict=True):
        where = f"{path}:{place}"
        # Blank texts are not copies of one another.
        rows[_text_key(text) or where].append(_Row(where, text, answer, place in unchanged))
    for text in part.unlabeled:
        rows[_text_key(text)].append(_Row(str(path), text, None))
    return rows


def _text_key(text: str) -> str:
    return fingerprint(text) if is_too_long(text) or is_cut(text) else as_matched(text)


def _lay_over(table: dict[str, list[_Row]], later: dict[str, list[_Row]]) -> tuple[int, int, int]:
    """Returns the numbers of rows that got a label, that got another label, and that are new."""
    n_filled = 0
    n_changed = 0
    n_added = 0
    for key, rows in later.items():
        if key not in table:
            table[key] = rows
            n_added += len(rows)
            continue
        old = [row.answer for row in table[key] if row.answer is not None]
        labeled = [row for row in rows if row.answer is not None and not (old and row.is_unchanged)]
        if not labeled:
            continue
        new = {answer_key(row.answer) for row in labeled if row.answer is not None}
        n_filled += not old
        n_changed += sum(answer_key(answer) not in new for answer in old)
        # Labelled copies keep their number, and the text stays as it was before a worksheet had to spell it.
        copies = islice(cycle(labeled), max(len(labeled), len(old)))
        table[key] = [row._replace(text=table[key][0].text) for row in copies]
    return n_filled, n_changed, n_added


def _declared(merged: Dataset) -> list[Label]:
    """One file's 0/1 columns need not cover the labels of another."""
    if not merged.declared:
        return []
    by_key = {label_key(label): label for label in [*merged.declared, *labels_in(merged.labels)]}
    return list(by_key.values())


def _error(problem: str, place: Place, _: str) -> LstmixError:
    return LstmixError(f"{quoted(place)}: {problem}")
