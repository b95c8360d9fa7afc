"""Label Studio's exports.

Its JSON has a task for each text, with its `data` and `annotations`. That becomes a table with a column for
each key of the data and for each question. JSON-MIN and CSV are such tables already.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, quoted
from lstmix.data.columns import is_text_name
from lstmix.data.label_lists import chosen_labels
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table

# What the flat exports add to the data and the answers.
_FLAT_MARKS = {"annotation_id", "annotator", "lead_time"}
_BOOKKEEPING = {*_FLAT_MARKS, "id", "created_at", "updated_at", "agreement", "history"}
# Early versions call annotations completions.
_ANNOTATION_KEYS = ("annotations", "completions")

Record = dict[str, Any]


def adapt(table: Table, source: Source) -> Table:
    columns = set(table.columns)
    if "data" in columns and columns.intersection(_ANNOTATION_KEYS) and "text" not in columns:
        return _of_tasks(table, source)
    if not columns >= _FLAT_MARKS:
        return table
    own = [name for name in table.columns if name not in _BOOKKEEPING]
    answers = [name for name in own if not is_text_name(name)]
    layout = Layout((), table.columns.index(answers[0])) if len(answers) == 1 < len(own) else None
    return replace(table, description=f"Label Studio {table.description}", apparent_layout=layout)


def _of_tasks(table: Table, source: Source) -> Table:
    """The tasks are loaded whole, as a question may first be answered in the last."""
    rows = list(table.rows)
    tasks = {place: dict(zip(table.columns, cells, strict=True)) for place, cells in rows}
    if not all(isinstance(task["data"], dict) for task in tasks.values()):
        return replace(table, rows=iter(rows))
    answers = {}
    for place, task in tasks.items():
        try:
            answers[place] = _answers(task)
        except (AttributeError, KeyError, TypeError, LstmixError) as error:
            problem = f"{quoted(_annotations(task))} is not a list of Label Studio's annotations."
            raise source.error(f"{problem} Export it again as JSON.", table.unit, place) from error
    keys = list(dict.fromkeys(key for task in tasks.values() for key in task["data"]))
    questions = list(dict.fromkeys(name for each in answers.values() for one in each for name in one))
    own = [f"data_{key}" if key in ("id", *questions) else key for key in keys]
    columns = ["id", *own, *questions]
    question_columns = range(len(columns) - len(questions), len(columns))

    def flat_rows() -> Iterator[Row]:
        for place, task in tasks.items():
            best = answers[place][0] if answers[place] else {}
            yield place, [task.get("id"), *map(task["data"].get, keys), *map(best.get, questions)]

    def count_disagreement(row: Row) -> dict[int, Any]:
        _note_disagreement(answers[row[0]], row[0], source)
        return {}

    return Table(
        f"Label Studio {table.description}",
        columns,
        flat_rows(),
        table.unit,
        apparent_layout=Layout((1,) if len(keys) == 1 else (), next(iter(question_columns), None)),
        other_labels=question_columns[1:],
        n_rows=len(tasks),
        decode=count_disagreement,
    )


def _annotations(task: Record) -> Any:
    return next((task[key] for key in _ANNOTATION_KEYS if task.get(key)), [])


def _answers(task: Record) -> list[Record]:
    """Each annotation's answers by question: any ground truth first, and then the latest."""
    done = [each for each in _annotations(task) if not (each.get("was_cancelled") or each.get("skipped"))]
    done.sort(key=lambda each: (bool(each.get("ground_truth")), _last_change(each)))
    return [found for each in reversed(done) if (found := _by_question(each.get("result") or []))]


def _last_change(annotation: Record) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _by_question(results: list[Record]) -> Record:
    answers = {}
    for result in results:
        value = result.get("value") or {}
        # One with a start is about a span of the text.
        if "start" in value:
            continue
        if (labels := chosen_labels(value)) is not None:
            answers[result["from_name"]] = labels[0] if len(labels) == 1 else sorted(labels, key=str)
        elif "rating" in value:
            answers[result["from_name"]] = value["rating"]
    return answers


def _note_disagreement(answers: list[Record], place: Place, source: Source) -> None:
    if any(each != answers[0] for each in answers):
        source.notes.count("Annotations differ in {}: took the ground truth, or else the latest.", place)
