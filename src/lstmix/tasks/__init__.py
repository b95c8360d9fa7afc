"""What a model is asked, and how its answers are decoded and scored.

To add a task, subclass `Task` in a file of its own and list it in `TASKS`.
"""

from lstmix.data import Dataset
from lstmix.tasks.base import Task
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.relation import Relation
from lstmix.tasks.single_label import SingleLabel

# The first that suits the data is its task, so a special case goes before the general one.
TASKS: list[type[Task]] = [
    Relation,
    MultiLabel,
    SingleLabel,
]


def task_type(data: Dataset) -> type[Task]:
    return next(task for task in TASKS if task.suits(data))


def task_named(name: str) -> type[Task]:
    for task in TASKS:
        if task.name == name:
            return task
    raise ValueError(f"there is no task {name!r}")
