"""Prodigy's `db-out`: a `label` that was put to a person, or the options that they chose in `accept`.

Either counts only where `answer` is "accept".
"""

from dataclasses import replace
from typing import Any

from lstmix.core.messages import Place, option
from lstmix.data.columns import folded, named_columns
from lstmix.data.label_lists import parse_answer
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank, peek

_ANSWERS = ("accept", "reject", "ignore")
_KEYS = ("answer", "label", "accept", "options", "config")

Task = dict[str, Any]


def adapt(table: Table, source: Source) -> Table:
    columns = table.columns
    if "answer" not in columns or not {"label", "accept"} & set(columns):
        return table
    keys = {key: columns.index(key) for key in _KEYS if key in columns}

    def task_of(row: Row) -> Task:
        return {key: row[1][index] for key, index in keys.items()}

    head, table = peek(table)
    tasks = list(map(task_of, head))
    answers = [task["answer"] for task in tasks if not is_blank(task["answer"])]
    if not answers or not all(answer in _ANSWERS for answer in answers):
        return table
    named = _named_labels(columns, source.options)
    if "answer" in named:
        return replace(table, decode=lambda row: {keys["answer"]: _yes_or_no(row, keys["answer"], source)})
    if named and not named & {"label", "accept"}:
        return table

    places = [keys[key] for key in ("accept", "label") if key in keys]
    takes_several = any(map(_takes_several, tasks))
    not_accepted = 'The answer is not "accept" in {}: read as unlabelled.'
    if "accept" not in keys and len({str(task["label"]) for task in tasks}) == 1:
        not_accepted += f" To learn accept against reject, pass {option('label_column', 'answer')}."

    def decode(row: Row) -> dict[int, Any]:
        task = task_of(row)
        if task["answer"] == "accept":
            return {places[0]: _accepted(task, row[0], source, takes_several)}
        source.notes.count(not_accepted, row[0])
        return dict.fromkeys(places)

    return replace(
        table,
        description=f"Prodigy {table.description}",
        apparent_layout=Layout((), places[0]),
        decode=decode,
        decoded_from=[*table.decoded_from, *keys],
        has_empty_answers=takes_several,
    )


def _named_labels(columns: list[str], options: ReadOptions) -> set[str]:
    """The label columns that the user gave, by name or number, or else those that a model remembers."""
    by_number = {str(number): name for number, name in enumerate(columns, 1)}
    given = [by_number.get(name, name) for name in options.label_columns]
    usual = [columns[index] for index in named_columns(columns, options.usual_label_columns)]
    return set(map(folded, given or usual))


def _accepted(task: Task, place: Place, source: Source, takes_several: bool) -> Any:
    if is_blank(task.get("accept")):
        return task.get("label")
    chosen = _chosen(task)
    if takes_several or len(chosen) > 1:
        return chosen
    if not chosen:
        source.notes.count("No option was chosen in {}: read as unlabelled.", place)
    return chosen[0] if chosen else None


def _yes_or_no(row: Row, index: int, source: Source) -> Any:
    place, cells = row
    if cells[index] != "ignore":
        return cells[index]
    source.notes.count('The answer is "ignore" in {}: read as unlabelled.', place)
    return None


def _takes_several(task: Task) -> bool:
    config = task.get("config")
    is_multiple = isinstance(config, dict) and config.get("choice_style") == "multiple"
    return is_multiple or (isinstance(task.get("accept"), list) and len(task["accept"]) > 1)


def _chosen(task: Task) -> list[Any]:
    """An option whose id is a number goes by its text."""
    ids = task["accept"]
    if not isinstance(ids, list):
        answer = parse_answer(ids, None)
        ids = list(answer) if isinstance(answer, tuple) else [answer]
    options = task["options"] if isinstance(task.get("options"), list) else []
    texts = {
        each["id"]: each["text"]
        for each in options
        if isinstance(each, dict) and isinstance(each.get("id"), int) and each.get("text")
    }
    return [texts.get(each, each) if isinstance(each, int) else each for each in ids]
