"""Trains lstmix, TF-IDF + SVM and fastText on the same rows, and prints a row of Markdown for each.

    python -m benchmarks.accuracy DATA_FOLDER ag-200 --seeds 3
    python -m benchmarks.accuracy DATA_FOLDER ag-200 --systems lstmix -- --objective ml

Options after `--` go to `lstmix train`. fastText needs the `benchmark` extra.
"""

import argparse
import json
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.tasks import TASKS, Task, load_task, read_rows
from lstmix import load
from lstmix.analysis.metrics import calibration_error

COLUMNS = ["Task", "System", "Error %", "Macro F1 %", "ECE", "Training s", "Texts/s", "MB"]


@dataclass(frozen=True)
class Trained:
    """`predict` gives each text's label and, if the system has one, its confidence."""

    predict: Callable[[list[str]], tuple[np.ndarray, np.ndarray | None]]
    n_bytes: int


def train_lstmix(task: Task, seed: int, folder: Path, flags: list[str], keep: Path | None) -> Trained:
    rows = [*zip(task.texts, task.labels, strict=True), *((text, None) for text in task.unlabeled)]
    data, out = folder / "rows.jsonl", (keep or folder) / f"{task.name}-{seed}"
    data.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    command = [sys.executable, "-m", "lstmix", "train", data, "--out", out, "--seed", seed, *flags]
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    model = load(out)

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        scores = model.predict_proba(texts)
        return model.classes_[scores.argmax(1)], scores.max(1)

    return Trained(
        predict, sum((out / name).stat().st_size for name in ("model.safetensors", "tokenizer.json"))
    )


def train_svm(task: Task, seed: int, _: Path) -> Trained:
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    model = make_pipeline(features, LinearSVC(random_state=seed)).fit(task.texts, task.labels)
    return Trained(lambda texts: (model.predict(texts), None), len(pickle.dumps(model)))


def train_fasttext(task: Task, seed: int, folder: Path) -> Trained:
    import fasttext

    def spaced(text: str) -> str:
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    names, ids = np.unique(task.labels, return_inverse=True)
    data, out = folder / "rows.txt", folder / "model.bin"
    data.write_text(
        "".join(f"__label__{i} {spaced(text)}\n" for i, text in zip(ids, task.texts, strict=True))
    )
    # Its default of five epochs learns nothing from a few hundred rows.
    epochs = max(25, 200_000 // len(ids))
    options = {"lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 500_000, "thread": 2, "verbose": 0}
    model = fasttext.train_supervised(str(data), epoch=epochs, seed=seed, **options)
    model.save_model(str(out))

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        labels, scores = model.predict([spaced(text) for text in texts])
        return names[[int(row[0].removeprefix("__label__")) for row in labels]], np.concatenate(scores)

    return Trained(predict, out.stat().st_size)


def measure(train: Callable[[Task, int, Path], Trained], task: Task, seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = train(task, seed, Path(folder))
        trained = time.perf_counter()
        predicted, confidence = model.predict(task.test_texts)
        rate = len(predicted) / (time.perf_counter() - trained)
    right = predicted == np.array(task.test_labels)
    f1 = f1_score(task.test_labels, predicted, labels=np.unique(task.test_labels), average="macro")
    ece = np.nan if confidence is None else calibration_error(confidence, right)
    return [100 - 100 * right.mean(), 100 * f1, ece, trained - started, rate, model.n_bytes / 1e6]


def with_unlabeled(task: Task, choice: str, folder: Path) -> Task:
    """`choice` is "own", "none", "skewed" (nine in ten of one class), or the name of another task."""
    if choice == "skewed":
        texts, labels = (
            rows[len(task.texts) :] for rows in read_rows(folder / TASKS[task.name][0] / "train.jsonl.gz")
        )
        common = [text for text, label in zip(texts, labels, strict=True) if label == min(task.labels)]
        others = [text for text, label in zip(texts, labels, strict=True) if label != min(task.labels)]
        return replace(task, unlabeled=common + others[: len(common) // 9])
    if choice in TASKS:
        other = load_task(folder, choice)
        return replace(task, unlabeled=other.texts + other.unlabeled)
    return task if choice == "own" else replace(task, unlabeled=[])


def main() -> None:
    own, flags = sys.argv[1:], []
    if "--" in own:
        own, flags = own[: own.index("--")], own[own.index("--") + 1 :]
    systems = {"lstmix": train_lstmix, "svm": train_svm, "fasttext": train_fasttext}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--systems", nargs="+", choices=systems, default=list(systems))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--unlabeled", choices=["own", "none", "skewed", *TASKS], default="own")
    parser.add_argument("--keep", type=Path, help="a folder for lstmix's models")
    options = parser.parse_args(own)
    systems["lstmix"] = partial(train_lstmix, flags=flags, keep=options.keep)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in options.tasks:
        task = with_unlabeled(load_task(options.folder, name), options.unlabeled, options.folder)
        for system in options.systems:
            runs = np.array([measure(systems[system], task, seed) for seed in range(options.seeds)])
            cells = [f"{value:,.{n}f}" for value, n in zip(runs.mean(0), (2, 2, 3, 0, 0, 1), strict=True)]
            if options.seeds > 1:
                cells[0] += f" ({', '.join(f'{error:.2f}' for error in runs[:, 0])})"
            print(f"| {name} | {system} | {' | '.join(cells).replace('nan', '')} |", flush=True)


if __name__ == "__main__":
    main()
