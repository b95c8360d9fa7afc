"""A run's data as token ids: the rows to train on, the rows held out, and the unlabelled text."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, quoted
from lstmix.core.progress import Monitor
from lstmix.data import Answer, Dataset, Label, check_dataset, entity_pair, labels_in, match_labels
from lstmix.pretrained.vector_files import first_words
from lstmix.tasks.base import TASKS, Bools, Task
from lstmix.tasks.relation_scores import usual_negative
from lstmix.tasks.shares import strata
from lstmix.text.entities import PairTokenizer
from lstmix.text.sequences import Ints, Sequences
from lstmix.text.words import Tokenizer

# More rows than this tell models apart little better, and are worth more as training data.
_MAX_DEV_ROWS = 1_500
# Many words in a file of vectors are other spellings of an earlier one, or are not one token.
_SPARE_FACTOR = 3


@dataclass(frozen=True)
class Labeled:
    """`targets` are [n_texts, n_labels]. `raw` is kept for an encoder, which has a tokenizer of its own."""

    texts: Sequences
    targets: Bools
    raw: list[str]

    def __len__(self) -> int:
        return len(self.targets)

    def __add__(self, other: "Labeled") -> "Labeled":
        targets = np.concatenate([self.targets, other.targets])
        return Labeled(Sequences.join([self.texts, other.texts]), targets, self.raw + other.raw)

    def take(self, rows: Ints) -> "Labeled":
        return Labeled(self.texts.take(rows), self.targets[rows], [self.raw[row] for row in rows])


@dataclass(frozen=True)
class Corpus:
    task: Task
    tokenizer: Tokenizer
    train: Labeled
    dev: Labeled
    unlabeled: Sequences
    raw_unlabeled: list[str]
    # Rows that we held out may be learned from at the very end. A user's own dev set never is.
    dev_is_ours: bool

    @property
    def all_labeled(self) -> Labeled:
        return self.train + self.dev if self.dev_is_ours else self.train

    @property
    def all_texts(self) -> Sequences:
        return Sequences.join([self.all_labeled.texts, self.unlabeled])


def build_corpus(data: Dataset, dev: Dataset | None, config: Config, monitor: Monitor) -> Corpus:
    task = _task(data, config)
    for warning in check_dataset(data):
        monitor.warn(warning)
    kind = PairTokenizer if data.task == "relation" else Tokenizer
    file, spells = config.vectors.file, bool(config.vectors.contextual)
    spare = (
        first_words(file, _SPARE_FACTOR * config.text.vocabulary_size)
        if file and config.vectors.extend
        else []
    )
    tokenizer = kind.fit([*data.texts, *data.unlabeled], config.text, spells=spells, spare=spare)
    if all(" " in word for word in tokenizer.words):
        raise LstmixError(
            f"No word occurs {config.text.min_count} times or more, so there is nothing to learn from. "
            "Check the text column, add rows, or pass --set text.min_count=1."
        )
    if data.task == "relation":
        _warn_of_relations(data, task, tokenizer, monitor)
    n_cut = 0

    def encode(texts: list[str]) -> Sequences:
        nonlocal n_cut
        sequences, n_more = tokenizer.encode(texts)
        n_cut += n_more
        return sequences

    def labeled(texts: list[str], given: list[Answer]) -> Labeled:
        return Labeled(encode(texts), task.targets(given), texts)

    train = labeled(data.texts, data.labels)
    if dev is None:
        held_out = split_dev(train, config.training.dev_share, config.training.seed)
        train, held = train.take(np.flatnonzero(~held_out)), train.take(np.flatnonzero(held_out))
    else:
        held = labeled(*usable_dev(dev, task, monitor))
        _warn_of_overlap(held.raw, data.texts, monitor)
    unlabeled = encode(data.unlabeled)
    if n_cut:
        monitor.note(f"Cut {counted(n_cut, 'text')} to {tokenizer.max_tokens:,} tokens (text.max_tokens).")
    return Corpus(task, tokenizer, train, held, unlabeled, data.unlabeled, dev is None)


def split_dev(rows: Labeled, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each label's rows, never its last two. Copies of a text stay together."""
    copies: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(rows.raw):
        copies[gist(text)].append(row)
    groups, random = list(copies.values()), np.random.default_rng(seed)
    kinds = strata(rows.targets)
    left = np.bincount(kinds)
    # Rounding at random gives rare labels their share on average.
    wanted = np.floor(left * min(share, _MAX_DEV_ROWS / len(rows)) + random.random(len(left)))
    held_out = np.zeros(len(rows), bool)
    for index in random.permutation(len(groups)):
        labels, counts = np.unique(kinds[groups[index]], return_counts=True)
        if (counts <= wanted[labels]).all() and (counts < left[labels] - 1).all():
            held_out[groups[index]] = True
            wanted[labels] -= counts
            left[labels] -= counts
            if not wanted.any():
                break
    return held_out


def gist(text: str) -> str:
    """The same for copies of a text."""
    return " ".join(text.casefold().split())


def _task(data: Dataset, config: Config) -> Task:
    labels = data.declared or sorted(
        set(labels_in(data.labels)), key=lambda label: (isinstance(label, str), label)
    )
    answers = {frozenset(labels_in([answer])) for answer in data.labels}
    if not any(answers):
        raise LstmixError("No row has a label. Check the label column, and label some rows of each class.")
    if len(answers) == 1:
        raise LstmixError(
            f"Every labelled row has the label {listed(answers.pop())}, and a classifier needs two or more. "
            "Check the label column, or add rows of another class."
        )
    negative = _negative(labels, config.labels.negative) if data.task == "relation" else None
    return TASKS[data.task](labels, None, bool(config.labels.at_least_one), negative)


def _warn_of_relations(data: Dataset, task: Task, tokenizer: Tokenizer, monitor: Monitor) -> None:
    if task.negative is None:
        monitor.warn(
            "No label looks like 'no relation', so the official F1 counts every label. "
            "If one means that, pass --set labels.negative=LABEL."
        )
    is_unused = tokenizer.config.tags == "given" and not tokenizer.tags
    if is_unused and any(entity_pair(text).pos for text in data.texts):
        monitor.warn("Only some texts have part-of-speech and entity tags, so the model uses none.")


def _negative(labels: list[Label], given: Label | None) -> Label | None:
    if given is None:
        return usual_negative(labels)
    if (negative := next(labels_in(match_labels([given], labels)))) not in labels:
        raise LstmixError(
            f"labels.negative is {quoted(given)}, which no row has. The labels are {listed(labels)}."
        )
    return negative


def usable_dev(dev: Dataset, task: Task, monitor: Monitor) -> tuple[list[str], list[Answer]]:
    """The texts and answers of the rows that a model of `task` could get right."""
    given, known = match_labels(dev.labels, task.labels), set(task.labels)
    if known.isdisjoint(labels_in(given)):
        raise LstmixError(
            f"No dev row has one of the training labels ({listed(task.labels)}). Check its label column."
        )
    sets = task.label_sets(given)
    rows = [row for row, labels in enumerate(sets) if not labels or not known.isdisjoint(labels)]
    if unknown := list(dict.fromkeys(label for label in labels_in(given) if label not in known)):
        n_lost = len(given) - len(rows)
        lost = f", and {counted(n_lost, 'dev row')} with no other" if n_lost else ""
        monitor.warn(f"Left out the dev labels that training lacks ({listed(unknown)}){lost}.")
    if dev.unlabeled:
        monitor.warn(f"Left out {counted(len(dev.unlabeled), 'dev row')} with no label.")
    return [dev.texts[row] for row in rows], [given[row] for row in rows]


def _warn_of_overlap(dev_texts: list[str], texts: list[str], monitor: Monitor) -> None:
    seen = set(map(gist, texts))
    if n_seen := sum(gist(text) in seen for text in dev_texts):
        n_rows = counted(n_seen, "dev row")
        monitor.warn(f"The training data also has the text of {n_rows}, which flatters the dev score.")
