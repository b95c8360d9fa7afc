"""The figures that describe labelled data, as `lstmix inspect --json` prints them."""

from typing import TypedDict

from lstmix.data.checks import check_dataset, count_labels, find_text_problems
from lstmix.data.dataset import Dataset


class Summary(TypedDict):
    """`empty` counts the labelled rows whose list of labels is empty. `labels` is commonest first.

    `words` counts runs of non-spaces in the labelled texts.
    """

    format: str
    task: str
    rows: int
    unlabeled: int
    empty: int
    labels: dict[str, int]
    words: dict[str, int]
    duplicates: int
    conflicts: int
    blank: int
    warnings: list[str]


def summarize(dataset: Dataset) -> Summary:
    problems = find_text_problems(dataset)
    return Summary(
        format=dataset.description,
        task=dataset.task,
        rows=len(dataset.texts),
        unlabeled=len(dataset.unlabeled),
        empty=dataset.labels.count(()),
        labels={str(label): count for label, count in count_labels(dataset).most_common()},
        words=_length_quantiles(dataset.texts),
        duplicates=len(problems.duplicates),
        conflicts=len(problems.conflicts),
        blank=len(problems.blank),
        warnings=dataset.warnings + check_dataset(dataset),
    )


def _length_quantiles(texts: list[str]) -> dict[str, int]:
    lengths = sorted(len(text.split()) for text in texts)
    shares = {"min": 0.0, "median": 0.5, "p95": 0.95, "max": 1.0} if lengths else {}
    return {name: lengths[min(int(share * len(lengths)), len(lengths) - 1)] for name, share in shares.items()}
