"""The labels' names as a teacher. The encoder's surest guesses stand in for the rows that are missing."""

import re
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats, Ints
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option
from lstmix.core.progress import Stage
from lstmix.corpus.building import blank_tokenizer, relative_weights
from lstmix.corpus.corpus import Extent
from lstmix.corpus.inputs import ENOUGH_ROWS_PER_NAME, TrainingData
from lstmix.data import Dataset, Label
from lstmix.data.checks import count_labels, duplicate_key
from lstmix.model.head import features_of
from lstmix.pretrained.encodings import Encodings
from lstmix.tasks import task_type
from lstmix.teachers.base import Role, Teacher, Tools

_UNMEASURED = (
    "The model's accuracy is unmeasured, and its scores are not calibrated: it learned from labels that were "
    "guessed from their names. Label some random rows, and evaluate it on those."
)
# Guesses bring each label up to its share of the first, or to the second if that is more.
_WANTED_ROWS = 600
_WANTED_ROWS_PER_LABEL = 30
_MAX_HELD_OUT = 300
_HELD_OUT_SHARE = 0.1
_MAX_TOKENS = 400_000
_TIME_SHARE = 0.3

_N_ROUNDS = 20
# Logits are similarities in standard deviations, times this.
_SHARPNESS = 4.0
# Beside the centre of a label's texts, which counts 1. They keep a cluster from wandering off its label.
_NAME_WEIGHT = 0.3
_ROW_WEIGHT = 0.15


class NamesTeacher(Teacher):
    name = "names"

    @classmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        if inputs.names:
            _check_usable(inputs, config)
        return bool(inputs.names)

    def role(self, extent: Extent) -> Role:
        if not self.inputs.needs_guesses:
            return Role(
                f"Every name has {ENOUGH_ROWS_PER_NAME} labelled rows or more, so no labels are guessed."
            )
        return Role("The encoder guesses labels from their names, and the surest guesses stand in for rows.")

    def n_added_rows(self) -> int:
        if not self.inputs.needs_guesses:
            return 0
        n_names = len(self.inputs.descriptions)
        return n_names + min(n_names * _rows_per_label(n_names), len(self.inputs.data.unlabeled) // 2)

    def add_rows(self, rows: TrainingData, tools: Tools) -> TrainingData:
        data = rows.data
        counts = count_labels(data)
        descriptions = rows.descriptions
        if unnamed := [label for label in counts if label not in descriptions]:
            tools.monitor.warn(
                f"Some rows have labels that are not among the names ({listed(unnamed)}): kept them."
            )
        if not (rows.needs_guesses and tools.encodings):
            return rows

        labels = [*descriptions, *unnamed]
        phrases = [as_phrase(str(label), descriptions.get(label, "")) for label in labels]
        pool, logits = self._guesses(data, labels, phrases, tools.encodings, tools)
        random = np.random.default_rng(self.config.training.seed)
        n_held_out = 0 if rows.dev else min(round(_HELD_OUT_SHARE * len(pool)), _MAX_HELD_OUT)
        held_out, others = np.split(random.permutation(len(pool)), [n_held_out])
        wanted = [_rows_per_label(len(labels)) - counts[label] for label in labels]
        sure = others[_surest(logits[others], wanted, random)]
        guessed = [labels[column] for column in logits.argmax(1)]
        tools.monitor.note(f"Guessed the labels of {counted(len(sure), 'text')} from their names.")

        used = {duplicate_key(pool[row]) for row in (*held_out, *sure)}
        # An added row counts as much as an average one of the user's.
        weights = data.weights and data.weights + [fmean(data.weights)] * (len(labels) + len(sure))
        data = replace(
            data,
            weights=weights,
            texts=[*data.texts, *phrases, *(pool[row] for row in sure)],
            labels=[*data.labels, *labels, *(guessed[row] for row in sure)],
            unlabeled=[text for text in data.unlabeled if duplicate_key(text) not in used],
        )
        if rows.dev:
            return replace(rows, data=data)
        tools.monitor.note("The scores below are agreement with such guesses, and not accuracy.")
        stand_in = Dataset([pool[row] for row in held_out], [guessed[row] for row in held_out])
        return replace(rows, data=data, dev=stand_in if n_held_out else None, unmeasured=_UNMEASURED)

    def _guesses(
        self, data: Dataset, labels: list[Label], phrases: list[str], encodings: Encodings, tools: Tools
    ) -> tuple[list[str], Floats]:
        """The distinct unlabelled texts that there was time to read, and their logits."""
        split = blank_tokenizer(data, self.config).split

        def read(texts: list[str], stage: Stage) -> tuple[Ints, Floats]:
            encodings.read(
                texts,
                np.array([max(len(split(text)), 1) for text in texts], np.int64),
                max_tokens=_MAX_TOKENS,
                seconds=tools.clock.allow(_TIME_SHARE),
                seed=self.config.training.seed,
                report=partial(tools.monitor.progress, stage),
            )
            return encodings.known(texts)

        labeled_rows, labeled = read(data.texts, Stage.ENCODING_LABELED)
        targets = task_type(data)(labels).targets([data.labels[row] for row in labeled_rows])
        weights = relative_weights(data)[labeled_rows, None]
        distinct = list({duplicate_key(text): text for text in data.unlabeled}.values())
        rows, vectors = read(distinct, Stage.ENCODING_UNLABELED)
        logits = sort_by_names(encodings.encoder.layers(phrases), vectors, labeled, weights * targets)
        return [distinct[row] for row in rows], logits


def _check_usable(inputs: TrainingData, config: Config) -> None:
    task = task_type(inputs.data)
    if task.has_entities or not task.is_exclusive:
        unsaid = "which entity does what" if task.has_entities else "how many labels a text should get"
        raise LstmixError(
            f"{option('label_names')} is for single-label data, and this is {task.name}: names do not say "
            f"{unsaid}. Label some rows, and leave it out."
        )
    if inputs.needs_guesses and not inputs.data.unlabeled:
        raise LstmixError(
            f"Names need unlabelled text beside them. Add rows with no label, or pass {option('unlabeled')}."
        )
    if inputs.needs_guesses and not config.teacher.encoder:
        raise LstmixError(
            f"It takes an encoder to tell what a name means, and this run has none. Name one with "
            f"{option('encoder')}, or label {ENOUGH_ROWS_PER_NAME} rows or more for each name."
        )


def _rows_per_label(n_labels: int) -> int:
    return max(_WANTED_ROWS // n_labels, _WANTED_ROWS_PER_LABEL)


def as_phrase(name: str, description: str) -> str:
    """What an encoder is shown: "lost_card" and "lostCard" are two words."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
    return f"{words}: {description}" if description else words


def sort_by_names(names: Floats, texts: Floats, labeled: Floats, targets: Floats) -> Floats:
    """Logits [n_texts, n_labels], by soft k-means on the vectors of the `texts`, started from the `names`.

    `labeled` has a vector for each row of `targets`, which has the row's weight under its label.
    The labels are not held to equal shares. That helps a little where they have them, and does much harm
    where they do not.
    """
    # Only the top layer: a lower one also sorts texts by their form, and leads clusters away from the names.
    names, texts, labeled = (
        vectors[:, -1:] if len(vectors) else vectors for vectors in (names, texts, labeled)
    )
    centre = texts.mean(0)
    features = features_of(texts, centre)
    whitening = _whitening(features, len(names))
    points = normalize(features @ whitening)
    anchors = _NAME_WEIGHT * normalize(features_of(names, names.mean(0)) @ whitening)
    if len(labeled):
        anchors += _ROW_WEIGHT * targets.T @ normalize(features_of(labeled, centre) @ whitening)

    def logits(centres: np.ndarray) -> Floats:
        similarities = points @ normalize(centres).T
        return np.asarray(_SHARPNESS * similarities / max(similarities.std(), 1e-9), np.float32)

    result = logits(anchors)
    for _ in range(_N_ROUNDS):
        result = logits(normalize(softmax(result, axis=1).T @ points) + anchors)
    return result


def _whitening(points: Floats, n_labels: int) -> Floats:
    """Shrinks the directions in which texts vary most, which would draw the clusters away from the names.

    The more labels there are, the likelier it is that those directions tell them apart, so the less it does.
    """
    variances, directions = np.linalg.eigh(points.T @ points)
    evened = variances + (n_labels - 1) * variances.mean()
    return np.asarray(directions / np.sqrt(evened.clip(1e-9)))


def _surest(logits: Floats, wanted: list[int], random: np.random.Generator) -> Ints:
    """For each label, rows from the surer half of those guessed to have it. The very surest are all alike."""
    margins = np.ptp(np.sort(logits)[:, -2:], axis=1)
    guessed = logits.argmax(1)
    picks = []
    for column, count in enumerate(wanted):
        rows = np.flatnonzero(guessed == column)
        surer = rows[np.argsort(-margins[rows], kind="stable")][: (len(rows) + 1) // 2]
        picks.append(random.permutation(surer)[: max(count, 0)])
    return np.sort(np.concatenate(picks))
