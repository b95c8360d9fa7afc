"""A run that begins from the labels' names. The encoder's surest guesses stand in for the missing rows."""

from dataclasses import replace

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats, Ints
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option
from lstmix.core.progress import Monitor, Stage
from lstmix.data import Dataset, Label, labels_in, match_labels
from lstmix.data.checks import count_labels, duplicate_key
from lstmix.data.label_names import LabelNames
from lstmix.model.classifier import Model
from lstmix.model.record import Record
from lstmix.nn.hardware import choose_device
from lstmix.tasks import TASKS
from lstmix.teachers.names import as_phrase, sort_by_names
from lstmix.teachers.reader import Reader
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Texts
from lstmix.text.words import WordTokenizer
from lstmix.training.choices import settled
from lstmix.training.clock import Clock
from lstmix.training.pipeline import Ready
from lstmix.training.preparation import open_reader
from lstmix.training.starts.base import Start, with_summary

_UNMEASURED = (
    "The model's accuracy is unmeasured, and its scores are not calibrated: it learned from labels that were "
    "guessed from their names. Label some random rows, and evaluate it on those."
)
# Once every name has this many rows, guesses would add more errors than knowledge.
_ENOUGH_ROWS = 5
# Guesses bring each label up to its share of the first, or to the second if that is more.
_WANTED_ROWS = 600
_WANTED_ROWS_PER_LABEL = 30
_MAX_HELD_OUT = 300
_HELD_OUT_SHARE = 0.1
_MAX_TOKENS = 400_000
_READING_SHARE = 0.3


def settled_for_names(
    config: Config, data: Dataset, dev: Dataset | None, names: LabelNames, monitor: Monitor
) -> Config:
    """The network is sized for all of the names, and not only for those that rows have."""
    kind = TASKS[data.task]
    if kind.has_entities or not kind.is_exclusive:
        unsaid = "which entity does what" if kind.has_entities else "how many labels a text should get"
        raise LstmixError(
            f"{option('label_names')} is for single-label data, and this is {data.task}: names do not say "
            f"{unsaid}. Label some rows, and leave it out."
        )
    return settled(config, replace(data, declared=list(names)), dev, monitor)


def from_names(
    data: Dataset, dev: Dataset | None, config: Config, names: LabelNames, device: str, monitor: Monitor
) -> Start:
    """`config` is settled."""
    counts = count_labels(data)
    # The rows' own spelling stands, as a name from a file is never a number.
    descriptions = dict(zip(match_labels(list(names), list(counts)), names.values(), strict=True))
    if unnamed := [label for label in counts if label not in descriptions]:
        monitor.warn(f"Some rows have labels that are not among the names ({listed(unnamed)}): kept them.")
    if all(counts[label] >= _ENOUGH_ROWS for label in descriptions):
        monitor.note(f"Every name has {_ENOUGH_ROWS} labelled rows or more, so no labels are guessed.")
        return Start(data, dev, config)
    if not data.unlabeled:
        raise LstmixError(
            f"Names need unlabelled text beside them. Add rows with no label, or pass {option('unlabeled')}."
        )
    if not (reader := open_reader(config, choose_device(device), monitor)):
        raise LstmixError(
            f"It takes an encoder to tell what a name means, and this run has none. Name one with "
            f"{option('encoder')}, or label {_ENOUGH_ROWS} rows or more for each name."
        )

    labels = [*descriptions, *unnamed]
    phrases = [as_phrase(str(label), descriptions.get(label, "")) for label in labels]
    pool, logits = _guesses(data, labels, phrases, reader, config, monitor)
    random = np.random.default_rng(config.training.seed)
    n_held_out = 0 if dev else min(round(_HELD_OUT_SHARE * len(pool)), _MAX_HELD_OUT)
    held_out, others = np.split(random.permutation(len(pool)), [n_held_out])
    wanted = max(_WANTED_ROWS // len(labels), _WANTED_ROWS_PER_LABEL)
    sure = others[_surest(logits[others], [wanted - counts[label] for label in labels], random)]
    guessed = [labels[column] for column in logits.argmax(1)]

    used = {duplicate_key(pool[row]) for row in (*held_out, *sure)}
    filled = replace(
        data,
        texts=[*data.texts, *phrases, *(pool[row] for row in sure)],
        labels=[*data.labels, *labels, *(guessed[row] for row in sure)],
        unlabeled=[text for text in data.unlabeled if duplicate_key(text) not in used],
    )
    stand_in = Dataset([pool[row] for row in held_out], [guessed[row] for row in held_out])
    monitor.note(f"Guessed the labels of {counted(len(sure), 'text')} from their names.")
    if n_held_out:
        monitor.note("The dev scores below are agreement with such guesses, and not accuracy.")

    def finish(model: Model) -> Record:
        record = with_summary(model.record, n_labeled=len(data.texts), n_unlabeled=len(data.unlabeled))
        return record if dev else with_summary(record, comparison=None, unmeasured=_UNMEASURED)

    return Start(filled, stand_in if n_held_out else dev, config, Ready(reader=reader, checked=data), finish)


def _guesses(
    data: Dataset, labels: list[Label], phrases: list[str], reader: Reader, config: Config, monitor: Monitor
) -> tuple[list[str], Floats]:
    """The distinct unlabelled texts that there was time to read, and their logits."""
    clock = Clock(config.training.time_budget)
    split = WordTokenizer(None, config.text).split

    def read(raw: list[str], stage: Stage) -> tuple[Ints, Floats]:
        # There is no vocabulary yet, and a reader asks only how long the texts are.
        texts = Texts(raw, Sequences.of([[0] * max(len(split(text)), 1) for text in raw]))
        reader.read(texts, _MAX_TOKENS, clock.allow(_READING_SHARE), config.training.seed, stage, monitor)
        return reader.known(texts)

    labeled_rows, labeled = read(data.texts, Stage.ENCODING_LABELED)
    answers = list(labels_in(data.labels))
    targets = TASKS[data.task](labels).targets([answers[row] for row in labeled_rows])
    distinct = list({duplicate_key(text): text for text in data.unlabeled}.values())
    rows, vectors = read(distinct, Stage.ENCODING_UNLABELED)
    logits = sort_by_names(reader.encoder.vectors(phrases), vectors, labeled, targets)
    return [distinct[row] for row in rows], logits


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
