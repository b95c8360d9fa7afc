"""What a model is asked, and how its answers are decoded and scored. A new task is a `Task` in `TASKS`."""

from lstmix.config.schema import TaskName
from lstmix.tasks.base import Task
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.relation import Relation
from lstmix.tasks.single_label import SingleLabel

_KINDS: list[type[Task]] = [SingleLabel, MultiLabel, Relation]
TASKS: dict[TaskName, type[Task]] = {kind.name: kind for kind in _KINDS}
