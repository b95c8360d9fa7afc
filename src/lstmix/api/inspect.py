"""Shows what would be read from a file, and what looks wrong with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lstmix.config.schema import TextConfig
from lstmix.core.errors import LstmixError
from lstmix.core.results import Result, html_table
from lstmix.data import Dataset, ReadOptions, check_dataset
from lstmix.data.checks import count_labels, find_text_problems
from lstmix.data.merging import read_datasets, read_merged
from lstmix.data.options import Columns
from lstmix.text.cleaning import cleaned_dataset, is_mail
from lstmix.text.words import MAX_CHARACTERS_PER_TOKEN, WordTokenizer


@dataclass(frozen=True)
class Inspection(Result):
    """`empty` counts the labelled rows whose list of labels is empty. `labels` is commonest first.

    `words` counts runs of non-spaces in the labelled texts, or in all if none has a label. Of several files,
    `overridden` counts the rows whose label a later one changed. Of all the texts, `mail` counts those that
    cleaning finds to be mail, and `cut` those that are still longer than the default `text.max_tokens`.
    """

    format: str
    task: str
    rows: int
    unlabeled: int
    empty: int
    labels: dict[str, int]
    words: dict[str, int]
    duplicates: int
    conflicts: int
    blank: int
    mail: int
    cut: int
    overridden: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"warnings": list(self.warnings)}

    def _html(self) -> str:
        figures = super().to_dict()
        del figures["labels"]
        return html_table([], figures.items()) + html_table(["Label", "Rows"], self.labels.items())


def inspect(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    empty_as_unlabeled: bool = False,
    missing_label: Columns = None,
    keep_label: Columns = None,
) -> Inspection:
    """What training would read from the file or folder at `path`, and from any `more`.

    The options are those of the command.
    """
    options = ReadOptions.of(
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        format=format,
        encoding=encoding,
        empty_as_unlabeled=empty_as_unlabeled,
        missing_label=missing_label,
        keep_label=keep_label,
    )
    dataset = _read([Path(each) for each in (path, *more)], options)
    problems = find_text_problems(dataset)
    return Inspection(
        format=dataset.description,
        task=dataset.task,
        rows=len(dataset.texts),
        unlabeled=len(dataset.unlabeled),
        empty=dataset.labels.count(()),
        labels={str(label): count for label, count in count_labels(dataset).most_common()},
        words=_length_quantiles(dataset.texts or dataset.unlabeled),
        duplicates=len(problems.duplicates),
        conflicts=len(problems.conflicts),
        blank=len(problems.blank),
        mail=0 if dataset.task == "relation" else sum(map(is_mail, dataset.all_texts)),
        cut=_n_cut(dataset),
        overridden=dataset.n_overridden if more else None,
        warnings=dataset.warnings + check_dataset(dataset),
    )


def _read(paths: list[Path], options: ReadOptions) -> Dataset:
    """A lone file with no labels is described too, with the reason for which training would refuse it."""
    try:
        return read_datasets(paths, options)
    except LstmixError as error:
        can_be_reread = paths[0].is_file() or paths[0].is_dir()
        if len(paths) > 1 or options.label_columns or not can_be_reread:
            raise
        data = read_merged(paths, options, needs_labels=False).data
        if data.texts:
            raise
        return replace(data, warnings=[f"Read as unlabelled text. {error}", *data.warnings])


def _n_cut(dataset: Dataset) -> int:
    """By whole words and signs. A model that spells a word in pieces may cut a few more."""
    tokenizer = WordTokenizer(None, TextConfig())
    limit = tokenizer.max_tokens
    return sum(
        len(text) > limit * MAX_CHARACTERS_PER_TOKEN or len(tokenizer.split(text)) > limit
        for text in cleaned_dataset(dataset).all_texts
        if len(text) > limit
    )


def _length_quantiles(texts: list[str]) -> dict[str, int]:
    lengths = sorted(len(text.split()) for text in texts)
    shares = {"min": 0.0, "median": 0.5, "p95": 0.95, "max": 1.0} if lengths else {}
    return {name: lengths[min(int(share * len(lengths)), len(lengths) - 1)] for name, share in shares.items()}
