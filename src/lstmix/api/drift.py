"""Tells, from new texts with no labels, whether the traffic has moved from what a model saw."""

import math
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binom

from lstmix.analysis.topics import unfamiliar_groups
from lstmix.core.arrays import Bools
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed
from lstmix.core.results import Result, html_table, html_text
from lstmix.data import Label, ReadOptions
from lstmix.data.reading import read_unlabeled
from lstmix.model.classifier import Classifier, Model
from lstmix.model.record import COMMON_SHARE, Profile

# Of a false alarm. The tests of unfamiliar texts, of the labels' shares and of new words each get a third.
_RISK = 0.05 / 3
# A word that was rare counts as new from this share of the texts.
_NEW_WORD_SHARE = 0.05
# Enough rows prove any difference, so a share must also have moved by more than this factor.
_TOLERANCE = 1.25
_FEW_TEXTS = 100
_MAX_TEXTS = 10_000
_MAX_CHARACTERS = 20_000_000
_MAX_CLUSTERED = 2_000
_N_GROUPS = 10
_N_EXAMPLES = 5


class Unfamiliar(NamedTuple):
    """The `share` of texts that are unfamiliar to the model, and the `expected` one."""

    share: float
    expected: float
    p_value: float


class Shift(NamedTuple):
    """A label that is given to a `share` of the texts that is far from the `expected` one."""

    label: Label
    share: float
    expected: float
    p_value: float


class TextGroup(NamedTuple):
    """Unfamiliar texts that are like one another, the `words` that set them apart, and typical ones."""

    rows: int
    words: list[str]
    examples: list[str]


@dataclass(frozen=True, repr=False)
class Drift(Result):
    """It has `drifted` if too many texts are `unfamiliar`, or if there are `shifts` or `new_words`."""

    rows: int
    drifted: bool
    unfamiliar: Unfamiliar
    shifts: list[Shift]
    new_words: list[str]
    groups: list[TextGroup]

    def __str__(self) -> str:
        verdict = "The traffic has moved" if self.drifted else "There is no sign that the traffic has moved"
        changed = f" The share of {counted(len(self.shifts), 'label')} has changed."
        words = f" New words are common: {listed(self.new_words)}." * bool(self.new_words)
        return (
            f"{verdict}. Of {counted(self.rows, 'text')}, {self.unfamiliar.share:.1%} are unfamiliar to the "
            f"model, where {self.unfamiliar.expected:.1%} is usual.{changed * bool(self.shifts)}{words}"
        )

    def __repr__(self) -> str:
        return f"<Drift: {self}>"

    def _html(self) -> str:
        shifts = [(each.label, f"{each.expected:.1%}", f"{each.share:.1%}") for each in self.shifts]
        groups = [(each.rows, ", ".join(each.words), each.examples[0]) for each in self.groups]
        return (
            f"<p>{html_text(self)}</p>"
            + html_table(["Label", "Was", "Is"], shifts) * bool(shifts)
            + html_table(["Unfamiliar texts", "Words", "Example"], groups) * bool(groups)
        )


def drift_of_file(model: Classifier, path: Path, options: ReadOptions) -> Drift:
    _profiled(model)
    data = read_unlabeled([path], options, max_characters=_MAX_CHARACTERS, seed=0, task=model.task.rows)
    return drift(model, data.unlabeled, data.warnings)


def drift(model: Classifier, texts: list[str], earlier_warnings: Iterable[str] = ()) -> Drift:
    member, profile = _profiled(model)
    warnings = list(earlier_warnings)
    texts = [text for text in texts if text.strip()]
    if not texts:
        raise LstmixError("There is no text to look at. Check the text column.")
    if len(texts) < _FEW_TEXTS:
        warnings.append(f"Only a large change would show in {counted(len(texts), 'text')}.")
    if len(texts) > _MAX_TEXTS:
        warnings.append(f"Looked at a random sample of {_MAX_TEXTS:,} of the {len(texts):,} texts.")
        texts = random.Random(0).sample(texts, _MAX_TEXTS)

    probabilities, is_cut, is_unfamiliar = member.score(texts)
    # A model from before format 3 marks no text itself.
    is_unfamiliar |= member.task.familiarity(probabilities) < profile.least_familiar
    unfamiliar = Unfamiliar(
        share=float(is_unfamiliar.mean()),
        expected=profile.unfamiliar_rows / profile.held_out_rows,
        p_value=_rise(int(is_unfamiliar.sum()), len(texts), profile.unfamiliar_rows, profile.held_out_rows),
    )
    shifts = _shifts(member.labels, member.chosen(probabilities), profile)
    texts = list(member.cleaned(texts))
    text_words = [set(member.tokenizer.words(text).words) for text in texts]
    new_words = _new_words(text_words, profile)
    is_clustered = is_unfamiliar | [not words.isdisjoint(new_words) for words in text_words]
    is_clustered &= is_clustered.cumsum() <= _MAX_CLUSTERED
    groups = [
        TextGroup(len(rows), words, list(dict.fromkeys(texts[row] for row in rows))[:_N_EXAMPLES])
        for rows, words in unfamiliar_groups(texts, is_clustered)[:_N_GROUPS]
    ]
    return Drift(
        rows=len(texts),
        drifted=bool(shifts or new_words) or unfamiliar.p_value < _RISK,
        unfamiliar=unfamiliar,
        shifts=shifts,
        new_words=new_words,
        groups=groups,
        warnings=warnings + member.cut_warnings(int(is_cut.sum())),
    )


def _profiled(model: Classifier) -> tuple[Model, Profile]:
    """An ensemble is judged by its weightiest member that can be."""
    for member in model.models:
        if member.record.profile:
            return member, member.record.profile
    raise LstmixError(
        "This model lacks the statistics of its training text that drift is measured from: an earlier lstmix "
        "trained it, or no rows were held out. Train it again."
    )


def _shifts(labels: list[Label], chosen: Bools, profile: Profile) -> list[Shift]:
    """The clearest first. Each p-value allows for the number of labels, and for both directions."""
    shifts = []
    for label, now, before in zip(labels, chosen.sum(0).tolist(), profile.label_counts, strict=True):
        rise = _rise(now, len(chosen), before, profile.rows)
        fall = _rise(before, profile.rows, now, len(chosen))
        p_value = 2 * len(labels) * min(rise, fall)
        if p_value < _RISK:
            shifts.append(Shift(label, now / len(chosen), before / profile.rows, p_value))
    return sorted(shifts, key=lambda shift: shift.p_value)


def _new_words(text_words: list[set[str]], profile: Profile) -> list[str]:
    """Commonest first. With few classes, a new topic can pass for an old one in all but its words."""
    common = set(profile.common_words)
    counts = Counter(word for words in text_words for word in sorted(words - common) if word.isalpha())
    most_before = max(math.floor(COMMON_SHARE * profile.rows), 1)
    return [
        word
        for word, count in counts.most_common()
        if count >= _NEW_WORD_SHARE * len(text_words)
        and len(counts) * _rise(count, len(text_words), most_before, profile.rows) < _RISK
    ]


def _rise(count: int, n_rows: int, other_count: int, n_other_rows: int) -> float:
    """The p-value of a rate more than `_TOLERANCE` times the other, given the total of the two counts."""
    share = _TOLERANCE * n_rows / (_TOLERANCE * n_rows + n_other_rows)
    return float(binom.sf(count - 1, count + other_count, share))
