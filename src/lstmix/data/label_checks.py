"""Labels that may not mean what they are read as: a blank, a list, or another label."""

import re
from collections import Counter, defaultdict

from lstmix.core.messages import counted, either, option, quoted
from lstmix.data.label_lists import names_with_commas, split_labels
from lstmix.data.labels import Label, label_key

TINY_CLASS_ROWS = 5
# How pandas, databases and spreadsheets spell a missing value. "None" is too often a real class.
MISSING = {"<na>", "null", "\\n", "#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#null!"}
# These may also be North America, "not applicable" and the code of the language Min Nan.
DOUBTFUL = {"na", "n/a", "nan"}
_MARKS = re.compile(r"[01]{4,}")
_USUAL_SEPARATORS = "|;,+/"
_SEPARATOR = re.compile(r"""[^\w\s'"()\[\]{}]+|_+|[\t\n]| and """)
_STRAY = " .,;:!?'\"`*()[]\u2018\u2019\u201c\u201d\u3002\u2026"
_WORD_BREAK = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])")
_TYPO_LIKENESS = 0.88
_MAX_TYPOS_SOUGHT = 50
_N_PAIRS_NAMED = 5
_CLEAR_LEAD = 1.5
_MAX_SEPARATORS_TRIED = 10


def missing_warnings(counts: Counter[Label]) -> list[str]:
    """For labels from Python. Those of a file are settled as it is read."""
    return [
        f"The label {quoted(label)} ({counted(count, 'row')}) is read as a class. If it means that the "
        "label is missing, give None."
        for label, count in counts.items()
        if label_key(label) in MISSING | DOUBTFUL
        or (label_key(label) == "-1" and not is_scale(counts, count))
    ]


def is_scale(counts: Counter[Label], n_minus_one: int) -> bool:
    """Whether -1 is a grade, as in -1/0/1, and not the mark of scikit-learn and Hugging Face for no label."""
    keys = set(map(label_key, counts))
    if keys == {"-1", "0", "1"}:
        others = [count for label, count in counts.items() if label_key(label) != "-1"]
        return n_minus_one < min(sum(others), _CLEAR_LEAD * max(others))
    return keys == {"-1", "1"} or any(re.match(r"-\d", key) for key in keys - {"-1"})


def spelling_warnings(counts: Counter[Label]) -> list[str]:
    pairs = _punctuated(counts)
    pairs = _mistyped(counts) | pairs
    if not pairs:
        return []
    named = [f"{quoted(rare)} beside {quoted(usual)}" for rare, usual in pairs.items()][:_N_PAIRS_NAMED]
    rest = f" and {len(pairs) - len(named):,} more" if len(pairs) > len(named) else ""
    return [
        f"Some labels are spelled almost alike, but are read as different classes: {', '.join(named)}{rest}. "
        "If they mean the same, give them one spelling."
    ]


def _punctuated(counts: Counter[Label]) -> dict[Label, Label]:
    """Each label that differs from a commoner one only in punctuation, and that one."""
    groups = defaultdict(list)
    for label, _ in counts.most_common():
        bare = _WORD_BREAK.sub("", label_key(label).strip(_STRAY))
        if bare and not re.match(r"\.\d", label_key(label)):
            groups[bare].append(label)
    return {label: first for first, *others in groups.values() for label in others}


def _mistyped(counts: Counter[Label]) -> dict[Label, Label]:
    """Each rare label that is a letter or so away from a common one, and that one."""
    from difflib import get_close_matches

    common = {label_key(label): label for label, count in counts.items() if count >= TINY_CLASS_ROWS}
    rare = [label for label, count in counts.items() if 0 < count < TINY_CLASS_ROWS]
    return {
        label: common[match]
        for label in rare[:_MAX_TYPOS_SOUGHT]
        for match in get_close_matches(label_key(label), common, 1, _TYPO_LIKENESS)
        if _fixed_points(match) == _fixed_points(label_key(label))
    }


def _fixed_points(key: str) -> list[str]:
    """The first letter and the numbers, which a slip seldom changes: "heat" is no "wheat"."""
    return [key[:1], *re.findall(r"\d+", key)]


def list_warnings(labels: list[str]) -> list[str]:
    """For single labels. An option is named only where it would give clean labels."""
    problem = "look like several labels in one cell, but each combination is read as a class of its own."
    if labels and all(map(_MARKS.fullmatch, labels)):
        return [f"Labels such as {quoted(labels[0])} {problem} Give each label a 0/1 column, or use lists."]
    found = Counter(match for label in labels for match in _SEPARATOR.findall(label))
    for separator in dict.fromkeys(
        [*_USUAL_SEPARATORS, *dict(found.most_common(_MAX_SEPARATORS_TRIED)), " "]
    ):
        if example := separated_example(labels, separator):
            advice = either(
                command=f"To split them, pass {option('label_separator', separator)}, or lists in Python.",
                python=f"To split them, give lists, or for a file {option('label_separator', separator)}.",
            )
            return [f"Labels such as {quoted(example)} {problem} {advice}"]
    return []


def separated_example(labels: list[str], separator: str, *, is_strict: bool = False) -> str | None:
    """A label that looks like a list. The more usual a separator is inside a name, the more that takes.

    If `is_strict`, each of its parts is in some other label, and one of them is a label by itself.
    """
    if not any(separator in label for label in labels):
        return None
    whole, _ = names_with_commas(labels) if separator == "," else (set(), [])
    parts = {label: set(map(label_key, split_labels(label, separator, whole))) for label in labels}
    alone = {part for found in parts.values() if len(found) == 1 for part in found}
    n_uses = Counter(part for found in parts.values() for part in found)
    for label, found in parts.items():
        shared = {part for part in found if n_uses[part] > 1}
        # 1.5 and 1-2 are no lists, even beside the classes 1, 2 and 5.
        if len(found) < 2 or (separator in (".", "-") and all(map(str.isdecimal, found))):
            continue
        if is_strict and shared == found and found & alone:
            return label
        if not is_strict and (separator in "|;" or (separator in ",#" and shared) or found <= alone):
            return label
    return None
