"""Teachers know more than the labelled rows do, and pass it on as labels.

To add a teacher, subclass `Teacher` in a file of its own and list it in `TEACHERS`. The linear model is not
listed: it is there in every run that has teachers, and carries their labels to the texts that they left.
"""

from lstmix.config.schema import Config
from lstmix.corpus.inputs import TrainingData
from lstmix.teachers.base import Teacher
from lstmix.teachers.encoder import EncoderTeacher
from lstmix.teachers.guessed import GuessedTeacher
from lstmix.teachers.names import NamesTeacher

# Where two label the same text, the later one's label stands.
TEACHERS: list[type[Teacher]] = [
    NamesTeacher,
    GuessedTeacher,
    EncoderTeacher,
]


def teachers_for(inputs: TrainingData, config: Config) -> list[Teacher]:
    return [kind(inputs, config) for kind in TEACHERS if kind.takes_part(inputs, config)]
