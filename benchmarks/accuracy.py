"""Trains lstmix and its peers on the same rows, and prints a row of Markdown for each.

    python -m benchmarks.accuracy DATA_FOLDER everyday --seeds 3
    python -m benchmarks.accuracy DATA_FOLDER ag-200 --systems lstmix -- --objective ml

The system `speed` is lstmix with `--prefer speed`. Options after `--` go to `lstmix train`.
The peers need the `benchmark` extra.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.systems import Trained, train_encoder, train_fasttext, train_lstmix, train_setfit, train_svm
from benchmarks.tasks import EVERYDAY, TASKS, Task, load_task, read_rows
from lstmix.analysis.metrics import calibration_error

COLUMNS = ["Task", "System", "Error %", "Macro F1 %", "ECE", "Training s", "Texts/s", "MB"]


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
    systems = {
        "lstmix": train_lstmix,
        "speed": train_lstmix,
        "svm": train_svm,
        "fasttext": train_fasttext,
        "encoder": train_encoder,
        "setfit": train_setfit,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("tasks", nargs="+", choices=["everyday", *TASKS])
    parser.add_argument("--systems", nargs="+", choices=systems, default=list(systems))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--unlabeled", choices=["own", "none", "skewed", *TASKS], default="own")
    parser.add_argument("--keep", type=Path, help="a folder for lstmix's models")
    options = parser.parse_args(own)
    systems["lstmix"] = partial(train_lstmix, flags=flags, keep=options.keep)
    small_models = options.keep and options.keep / "speed"
    systems["speed"] = partial(train_lstmix, flags=[*flags, "--prefer", "speed"], keep=small_models)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in EVERYDAY if options.tasks == ["everyday"] else options.tasks:
        task = with_unlabeled(load_task(options.folder, name), options.unlabeled, options.folder)
        for system in options.systems:
            runs = np.array([measure(systems[system], task, seed) for seed in range(options.seeds)])
            cells = [f"{value:,.{n}f}" for value, n in zip(runs.mean(0), (2, 2, 3, 0, 0, 1), strict=True)]
            if options.seeds > 1:
                cells[0] += f" ({', '.join(f'{error:.2f}' for error in runs[:, 0])})"
            print(f"| {name} | {system} | {' | '.join(cells).replace('nan', '')} |", flush=True)


if __name__ == "__main__":
    main()
