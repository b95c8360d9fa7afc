"""Labels that a program or a language model gave, from files or memory, and their place in a run's data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lstmix.api.inputs import read_labeled
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option
from lstmix.core.progress import Monitor
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, Label, ReadOptions, dataset_from, labels_in, match_labels
from lstmix.data.checks import count_labels
from lstmix.data.class_numbers import with_names, with_numbers
from lstmix.data.memory import check_columns
from lstmix.data.merging import text_key


def read_guessed(
    paths: Sequence[Path], options: ReadOptions, data: Dataset, monitor: Monitor
) -> list[Dataset]:
    """A source for each file. The columns that were named for the trusted `data` count where it has them."""
    options = replace(
        options,
        format=None,
        text_columns=(),
        label_columns=(),
        usual_text_columns=data.given.text_columns or options.usual_text_columns,
        usual_label_columns=data.given.label_columns or options.usual_label_columns,
        model_labels=tuple(count_labels(data)),
        weight_column=None,
        takes_guesses=True,
    )
    sources = [read_labeled(path, options, "Guessed", monitor, data.task) for path in paths]
    if len(sources) == 1:
        return sources
    return [
        replace(source, places=[f"{path}:{place}" for place in source.places])
        for path, source in zip(paths, sources, strict=True)
    ]


def guessed_from(guessed: Any, data: Dataset, monitor: Monitor) -> Dataset:
    if not (isinstance(guessed, tuple | list) and len(guessed) == 2):
        raise LstmixError("guessed must be a pair: pass guessed=(texts, labels).")
    try:
        check_columns(guessed[0], data.given.text_columns)
        source = dataset_from(guessed[0], guessed[1], task=data.task)
    except LstmixError as error:
        raise LstmixError(f"In guessed: {error}") from None
    monitor.warn_all(source.warnings)
    return source


def with_guessed(inputs: TrainingData, sources: Sequence[Dataset], monitor: Monitor) -> TrainingData:
    """The texts of the `sources` that the run does not have yet join its unlabelled ones."""
    data = inputs.data
    known = list(dict.fromkeys([*count_labels(data), *inputs.descriptions]))
    if not known:
        raise LstmixError(
            f"No row has a trusted label by which to judge {option('guessed')}. Label some of each class."
        )
    key_of = cache(text_key)
    present = {key_of(text): text for text in data.all_texts + (inputs.dev.all_texts if inputs.dev else [])}
    new = {key_of(text): text for source in sources for text in source.all_texts if text.strip()}
    unlabeled = data.unlabeled + [text for key, text in new.items() if key not in present]
    # A guess must still find its text after cleaning, which goes by how the run's own copy was laid out.
    sources = [
        replace(source, texts=[present.get(key_of(text), text) for text in source.texts])
        for source in sources
    ]
    guessed = tuple(_of_known_labels(source, data, known, monitor) for source in sources)
    trusted = set(map(key_of, data.texts))
    if any(trusted.issuperset(map(key_of, source.texts)) for source in guessed):
        monitor.warn(
            "Every text of a source of guesses has a trusted label, so it adds nothing. "
            "If a table has both kinds, call the guesses' column 'predicted_label'."
        )
    return replace(inputs, data=replace(data, unlabeled=unlabeled), guessed=guessed)


def _of_known_labels(source: Dataset, data: Dataset, known: list[Label], monitor: Monitor) -> Dataset:
    """No trusted row could vouch for another label, and a language model makes some up."""
    source = with_numbers(with_names(source, data.class_names), known)
    answers = match_labels(source.labels, known)
    unknown = dict.fromkeys(labels_in(answers)).keys() - set(known)
    rows = [row for row, answer in enumerate(answers) if answer == () or set(labels_in([answer])) - unknown]
    if not rows:
        raise LstmixError(
            f"No guessed label is one of the trusted rows' ({listed(known)}). "
            f"Check the labels of {option('guessed')}."
        )
    if unknown:
        n_lost = len(answers) - len(rows)
        lost = f", which leaves {counted(n_lost, 'text')} unlabelled" if n_lost else ""
        monitor.warn(
            f"Left out the guessed labels that no trusted row has ({listed(sorted(unknown, key=str))}){lost}."
        )
    return replace(
        source,
        texts=[source.texts[row] for row in rows],
        labels=[answers[row] for row in rows],
        places=[source.places[row] for row in rows],
        unlabeled=[],
        class_names=data.class_names,
    )
