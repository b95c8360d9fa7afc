"""Tells a model's guesses from labels, where a file of predictions is read again."""

from collections.abc import Sequence
from dataclasses import replace

from lstmix.data.options import ReadOptions
from lstmix.data.predictions import BEST_GUESS, UNFAMILIAR, answer_keys
from lstmix.data.table import Table, peek

PREDICTED = "predicted_"
# Goes before the name of an input's column that an output has a use for.
INPUT = "input_"


def is_guess(column: str) -> bool:
    return column.removeprefix(INPUT).startswith((f"{PREDICTED}label", f"{PREDICTED}score", BEST_GUESS))


def guess_columns(columns: Sequence[str]) -> set[str]:
    """All that `predict` added. Only beside its guesses is "unfamiliar" its mark, and not a user's label."""
    guesses = set(filter(is_guess, columns))
    return guesses | {UNFAMILIAR, INPUT + UNFAMILIAR} if guesses else guesses


def with_guesses_named(table: Table, options: ReadOptions) -> Table:
    """Gives `predict`'s JSON Lines the column names of its CSV, unless the user names a column as it is.

    Each record starts with the guess, as `label` and `score`. A label that the input had is `input_label`.
    """
    keys = tuple(table.columns[:2])
    if keys not in (answer_keys(False), answer_keys(True)):
        return table
    label, score = keys
    if {label, INPUT + label} & set(options.label_columns):
        return table
    head, table = peek(table)

    def holds_scores(column: str) -> bool:
        if column not in table.columns:
            return False
        return all(_is_score(cells[table.columns.index(column)]) for _, cells in head)

    if not holds_scores(score):
        return table
    names = {label: PREDICTED + label, score: PREDICTED + score}
    if not holds_scores(INPUT + score):  # Or else the input was a file of guesses too.
        names[INPUT + label] = label
    return replace(table, columns=_renamed(table.columns, names), decoded_from=list(names))


def _is_score(cell: object) -> bool:
    """A probability, or a list of them."""
    scores = cell if isinstance(cell, list) else [cell]
    return all(isinstance(score, float) and 0 <= score <= 1 for score in scores)


def _renamed(columns: Sequence[str], names: dict[str, str]) -> list[str]:
    """A column that has one of the new names already, as a worksheet does, makes way."""
    displaced = {name: INPUT + name for name in names.values()}
    return [(displaced | names).get(column, column) for column in columns]
