"""A run's data as token ids: the rows to train on, the rows held out, and the unlabelled text."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lstmix.config import Config
from lstmix.data import Dataset, Label, check_dataset, match_labels
from lstmix.data.messages import counted, listed, quoted
from lstmix.errors import LstmixError
from lstmix.text.sequences import Ints, Sequences
from lstmix.text.tokenizer import Tokenizer
from lstmix.training.monitor import Monitor

# More rows than this tell models apart little better, and are worth more as training data.
_MAX_DEV_ROWS = 1_500


@dataclass(frozen=True)
class Labeled:
    """`targets` index the labels. `raw` is kept for an encoder, which has a tokenizer of its own."""

    texts: Sequences
    targets: Ints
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
    labels: list[Label]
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

    @property
    def label_counts(self) -> Ints:
        return np.bincount(self.train.targets, minlength=len(self.labels))


def build_corpus(data: Dataset, dev: Dataset | None, config: Config, monitor: Monitor) -> Corpus:
    labels = _labels(data)
    for warning in check_dataset(data):
        monitor.warn(warning)
    tokenizer = Tokenizer.fit([*data.texts, *data.unlabeled], config.text)
    if len(tokenizer.words) <= 2:
        raise LstmixError(
            f"No word occurs {config.text.min_count} times or more, so there is nothing to learn from. "
            "Check the text column, add rows, or pass --set text.min_count=1."
        )
    ids, n_cut = {label: index for index, label in enumerate(labels)}, 0

    def encode(texts: list[str]) -> Sequences:
        nonlocal n_cut
        sequences, n_more = tokenizer.encode(texts)
        n_cut += n_more
        return sequences

    def labeled(texts: list[str], given: list[Label]) -> Labeled:
        return Labeled(encode(texts), np.array([ids[label] for label in given], np.int64), texts)

    train = labeled(data.texts, data.labels)
    if dev is None:
        held_out = split_dev(train, config.training.dev_share, config.training.seed)
        train, held = train.take(np.flatnonzero(~held_out)), train.take(np.flatnonzero(held_out))
    else:
        held = labeled(*_usable_dev(dev, data, labels, monitor))
    unlabeled = encode(data.unlabeled)
    if n_cut:
        monitor.note(
            f"Cut {counted(n_cut, 'text')} to the first {tokenizer.max_tokens:,} tokens (text.max_tokens)."
        )
    return Corpus(labels, tokenizer, train, held, unlabeled, data.unlabeled, dev is None)


def split_dev(rows: Labeled, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each label's rows, never its last two. Copies of a text stay together."""
    copies: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(rows.raw):
        copies[_gist(text)].append(row)
    groups, random = list(copies.values()), np.random.default_rng(seed)
    left = np.bincount(rows.targets)
    # Rounding at random gives rare labels their share on average.
    wanted = np.floor(left * min(share, _MAX_DEV_ROWS / len(rows)) + random.random(len(left)))
    held_out = np.zeros(len(rows), bool)
    for index in random.permutation(len(groups)):
        labels, counts = np.unique(rows.targets[groups[index]], return_counts=True)
        if (counts <= wanted[labels]).all() and (counts < left[labels] - 1).all():
            held_out[groups[index]] = True
            wanted[labels] -= counts
            left[labels] -= counts
            if not wanted.any():
                break
    return held_out


def _gist(text: str) -> str:
    return " ".join(text.casefold().split())


def _labels(data: Dataset) -> list[Label]:
    labels = sorted(set(data.labels), key=lambda label: (isinstance(label, str), label))
    if not labels:
        raise LstmixError("No row has a label. Check the label column, and label some rows of each class.")
    if len(labels) == 1:
        raise LstmixError(
            f"Every labelled row has the label {quoted(labels[0])}, and a classifier needs two or more. "
            "Check the label column, or add rows of another class."
        )
    return labels


def _usable_dev(
    dev: Dataset, data: Dataset, labels: list[Label], monitor: Monitor
) -> tuple[list[str], list[Label]]:
    given, known = match_labels(dev.labels, labels), set(labels)
    rows = [row for row, label in enumerate(given) if label in known]
    if not rows:
        raise LstmixError(
            f"No dev row has one of the training labels ({listed(labels)}). Check its label column."
        )
    if unknown := list(dict.fromkeys(label for label in given if label not in known)):
        n_rows = counted(len(given) - len(rows), "dev row")
        monitor.warn(f"Left out {n_rows} whose label is not in the training data: {listed(unknown)}.")
    if dev.unlabeled:
        monitor.warn(f"Left out {counted(len(dev.unlabeled), 'dev row')} with no label.")
    seen = set(map(_gist, data.texts))
    if n_seen := sum(_gist(dev.texts[row]) in seen for row in rows):
        n_rows = counted(n_seen, "dev row")
        monitor.warn(f"The training data also has the text of {n_rows}, which flatters the dev score.")
    return [dev.texts[row] for row in rows], [given[row] for row in rows]
