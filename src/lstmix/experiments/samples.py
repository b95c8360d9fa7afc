"""Parts of a data set for the size studies. Under one seed, a larger sample holds every smaller one."""

from dataclasses import replace

import numpy as np

from lstmix.data import Dataset, labels_in
from lstmix.tasks import task_type
from lstmix.tasks.shares import strata


def sampled(data: Dataset, n_labeled: int | None, n_unlabeled: int | None, seed: int) -> Dataset:
    """Labels keep their shares. The rows that lose their label become unlabelled text."""
    random = np.random.default_rng(seed)
    if n_unlabeled is not None:
        rows = np.sort(random.permutation(len(data.unlabeled))[:n_unlabeled])
        data = replace(data, unlabeled=[data.unlabeled[row] for row in rows])
    if n_labeled is None:
        return data
    kinds = strata(task_type(data)(list(dict.fromkeys(labels_in(data.labels)))).targets(data.labels))
    turns = np.zeros(len(kinds))
    for kind in np.unique(kinds):
        rows = random.permutation(np.flatnonzero(kinds == kind))
        turns[rows] = np.arange(len(rows)) / len(rows)
    kept, hidden = map(np.sort, np.split(np.argsort(turns, kind="stable"), [n_labeled]))
    return replace(
        data,
        texts=[data.texts[row] for row in kept],
        labels=[data.labels[row] for row in kept],
        places=[data.places[row] if data.places else int(row) + 1 for row in kept],
        unlabeled=data.unlabeled + [data.texts[row] for row in hidden if data.texts[row].strip()],
    )
