"""Micro F1 of lstmix with whole words and of TF-IDF + SVM on a multi-label set, from its first labels.

    python -m benchmarks.multi_label TRAIN_FILE TEST_FILE --labels 1000

The other training rows are the unlabelled text, and lstmix holds its dev rows out of the labelled ones.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from lstmix import TextClassifier
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset

Labels = list[list[str]]


def by_lstmix(objective: str, texts: list[str], labels: Labels, others: list[str], test: list[str]) -> Labels:
    settings = {"training.dev_share": 0.1, "training.refit": False}
    model = TextClassifier(objective=objective, vectors="word2vec", settings=settings)
    return list(model.fit(texts, labels, unlabeled=others).predict(test))


def by_svm(at_least_one: bool, texts: list[str], labels: Labels, _: list[str], test: list[str]) -> Labels:
    names = MultiLabelBinarizer().fit(labels)
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    model = make_pipeline(features, OneVsRestClassifier(LinearSVC(random_state=0)))
    margins = model.fit(texts, names.transform(labels)).decision_function(test)
    best = margins == margins.max(1, keepdims=True)
    return names.inverse_transform(((margins > 0) | (best & at_least_one)).astype(int))


SYSTEMS = {
    "svm": partial(by_svm, False),
    "svm-at-least-one": partial(by_svm, True),
    "ml": partial(by_lstmix, "ml"),
    "mixed": partial(by_lstmix, "mixed"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--labels", type=int, default=1000, help="how many rows keep their labels")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    train, test = (read_dataset(path, ReadOptions()) for path in (options.train, options.test))
    texts, others = train.texts[: options.labels], train.texts[options.labels :]
    labels = [list(row) for row in train.labels[: options.labels]]
    names = MultiLabelBinarizer().fit([*labels, *test.labels])
    truth = names.transform(test.labels)
    print("| System | Micro F1 % | Macro F1 % | Seconds |\n|---|--:|--:|--:|")
    for system in options.systems:
        started = time.perf_counter()
        predicted = names.transform(SYSTEMS[system](texts, labels, others, test.texts))
        micro, macro = 100 * np.array(
            [f1_score(truth, predicted, average=kind, zero_division=0) for kind in ("micro", "macro")]
        )
        print(f"| {system} | {micro:.2f} | {macro:.2f} | {time.perf_counter() - started:.0f} |", flush=True)


if __name__ == "__main__":
    main()
