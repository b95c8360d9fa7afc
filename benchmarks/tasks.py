"""The benchmark's tasks: the first rows of a public data set are labelled, and its other rows are not.

A data folder has a subfolder for each set, with `train.jsonl.gz`, `test.jsonl.gz` and, for IMDB,
`unlabeled.jsonl.gz`. A line has `text`, and `label` or a list of `labels`.
"""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

# Each task's subfolder, and its number of labels. A task named "alone" has no unlabelled text.
EVERYDAY = {
    "clinc-10-alone": ("clinc150", 1_500),
    "clinc-10": ("clinc150", 1_500),
    "clinc": ("clinc150", 15_000),
    "ag-200-alone": ("ag_news", 200),
    "gnad-alone": ("gnad_leads", 300),
    "trec-200-alone": ("trec", 200),
    "emotion-200-alone": ("tweet_emotion", 200),
    "emotion": ("tweet_emotion", 3_232),
    "elec-200-alone": ("elec_small", 200),
    "issues-300-alone": ("github_issues", 300),
}
TASKS = EVERYDAY | {
    "imdb-1k": ("imdb", 1_000),
    "imdb": ("imdb", 25_000),
    "ag-200": ("ag_news", 200),
    "ag-1k": ("ag_news", 1_000),
    "ag-20k": ("ag_news", 20_000),
    "dbpedia-5k": ("dbpedia_small", 5_000),
    "reuters-skewed": ("reuters", 2_000),
}


@dataclass(frozen=True)
class Task:
    name: str
    texts: list[str]
    labels: list[str]
    unlabeled: list[str]
    test_texts: list[str]
    test_labels: list[str]


def read_rows(path: Path) -> tuple[list[str], list[str]]:
    """The rows that have exactly one label, or no label field at all."""
    with gzip.open(path) as file:
        rows = [(row["text"], row.get("labels", [row.get("label")])) for row in map(json.loads, file)]
    rows = [row for row in rows if len(row[1]) == 1]
    return [text for text, _ in rows], [str(labels[0]) for _, labels in rows]


def load_task(folder: Path, name: str) -> Task:
    subfolder, n_labeled = TASKS[name]
    texts, labels = read_rows(folder / subfolder / "train.jsonl.gz")
    more = folder / subfolder / "unlabeled.jsonl.gz"
    unlabeled = texts[n_labeled:] + (read_rows(more)[0] if more.exists() else [])
    if name.endswith("-alone"):
        unlabeled = []
    test = read_rows(folder / subfolder / "test.jsonl.gz")
    return Task(name, texts[:n_labeled], labels[:n_labeled], unlabeled, *test)
