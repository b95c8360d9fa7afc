"""An earlier model as a teacher. It keeps none of its texts, so it makes up some like them, for replay.

By Bayes' rule, a word is likely under a label if it is common and the model gives it that label. Such words
go into real texts, in place of all but their commonest words. In bare strings of them, a new model would tell
the old labels from the new by their grammar.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed
from lstmix.corpus.corpus import Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Answer, Dataset, labels_in
from lstmix.model.classifier import Model
from lstmix.teachers.base import Role, Teacher, Tools
from lstmix.text.pieces import bare

_MAX_WORDS = 10_000
_MAX_LENGTH = 40
_N_COMMON_WORDS = 50
_TRIES = 5
# Data with fewer rows than this share of the earlier model's is taken to be an addition to them.
_WHOLE_SHARE = 0.8
_REPLAYED_ROWS = 2_000
_LEAST_ROWS_PER_LABEL = 5
_SAMPLE_TEXTS = 500


class ReplayTeacher(Teacher):
    name = "replay"

    @classmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        lack = inputs.earlier and _lack(inputs.data, inputs.earlier)
        if lack and inputs.earlier and inputs.earlier.task.has_entities:
            raise LstmixError(f"The data has {lack}, so the model would forget. Pass the earlier rows too.")
        return bool(lack)

    def role(self, extent: Extent) -> Role:
        return Role(
            f"The earlier model makes up {self.n_added_rows():,} rows like those that it learned from."
        )

    def n_added_rows(self) -> int:
        if not (earlier := self.inputs.earlier):
            return 0
        return len(earlier.labels) * _rows_per_label(earlier)

    def add_rows(self, rows: TrainingData, tools: Tools) -> TrainingData:
        if not (earlier := rows.earlier):
            return rows
        data = rows.data
        tools.monitor.warn(
            f"The data has {_lack(data, earlier)}. The model will keep some of what it knew, but lose "
            "accuracy. Pass the earlier rows too."
        )
        real = data.texts[:: max(len(data.texts) // _SAMPLE_TEXTS, 1)]
        texts, answers = replayed_rows(earlier, _rows_per_label(earlier), real, self.config.training.seed)
        return replace(rows, data=replace(data, texts=data.texts + texts, labels=data.labels + answers))


def _lack(data: Dataset, earlier: Model) -> str | None:
    """Why `data` cannot stand for all that the earlier model learned, if it cannot."""
    present = {*labels_in(data.labels), *data.declared}
    if absent := [label for label in earlier.labels if label not in present]:
        return f"no row for {listed(absent)}"
    n_before = earlier.record.summary.n_labeled
    if len(data.texts) < _WHOLE_SHARE * n_before:
        return f"fewer rows than the earlier model's {n_before:,}"
    return None


def _rows_per_label(earlier: Model) -> int:
    n_rows = min(earlier.record.summary.n_labeled, _REPLAYED_ROWS)
    return max(n_rows // len(earlier.labels), _LEAST_ROWS_PER_LABEL)


def replayed_rows(
    model: Model, n_per_label: int, real: Sequence[str], seed: int
) -> tuple[list[str], list[Answer]]:
    random = np.random.default_rng(seed)
    tokens = model.tokenizer.vocabulary[model.tokenizer.n_special :]
    words = np.array([token for token in tokens if token == bare(token)][:_MAX_WORDS], object)
    # The vocabulary is in order of frequency, which then follows Zipf's law.
    frequencies = 1 / np.arange(2, len(words) + 2)
    affinities = model.probabilities(words.tolist()).astype(float).clip(1e-9) ** 2
    common = set(words[: min(_N_COMMON_WORDS, len(words) // 4)])
    frames = [model.tokenizer.words(text).words[:_MAX_LENGTH] for text in real]

    def candidate(shares: np.ndarray) -> str:
        frame = frames[random.integers(len(frames))]
        drawn = random.choice(words, len(frame), p=shares)
        return " ".join(old if old in common else new for old, new in zip(frame, drawn, strict=True))

    texts: list[str] = []
    answers: list[Answer] = []
    for column, label in enumerate(model.labels):
        weights = frequencies * affinities[:, column]
        shares = weights / weights.sum()
        candidates = list(dict.fromkeys(candidate(shares) for _ in range(_TRIES * n_per_label)))
        chosen = model.chosen(model.probabilities(candidates))
        for row in np.argsort(~chosen[:, column], kind="stable")[:n_per_label]:
            texts.append(candidates[row])
            also = [model.labels[other] for other in np.flatnonzero(chosen[row]) if other != column]
            answers.append(label if model.task.is_exclusive else (label, *also))
    return texts, answers
