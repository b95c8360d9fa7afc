"""What guessed labels are worth: a task's own labels, beside further rows whose labels are made wrong.

    python -m benchmarks.guessed DATA_FOLDER
    python -m benchmarks.guessed DATA_FOLDER --errors quarter --uses guessed trusted --dev

The further rows are given as `guessed` labels, as `trusted` ones, or as `unlabelled` text.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.tasks import TASKS, load_task, read_rows
from lstmix import TextClassifier

ERRORS = {
    "quarter": "A quarter wrong at random",
    "half": "Half of one class called another",
    "random": "All random",
    "weak": "From a model of 60 other rows",
    "none": "All right",
}
USES = ("guessed", "trusted", "unlabelled")
_N_WEAK_ROWS = 60
_N_DEV_ROWS = 3_000


def with_errors(labels: list[str], kind: str, seed: int) -> list[str]:
    random = np.random.default_rng(seed)
    names, classes = np.unique(labels, return_inverse=True)
    draws = random.random(len(classes))
    others = (classes + random.integers(1, len(names), len(classes))) % len(names)
    guesses = {
        "quarter": np.where(draws < 0.25, others, classes),
        "half": np.where((classes == 0) & (draws < 0.5), 1, classes),
        "random": random.integers(len(names), size=len(classes)),
        "none": classes,
    }
    return names[guesses[kind]].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("--task", choices=TASKS, default="ag-200-alone")
    parser.add_argument("--rows", type=int, default=5_000, help="how many further rows")
    parser.add_argument("--errors", nargs="+", choices=ERRORS, default=["quarter", "half", "random"])
    parser.add_argument("--uses", nargs="+", choices=USES, default=USES)
    parser.add_argument("--dev", action="store_true", help="score on unused training rows")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    task = load_task(options.folder, options.task)
    rows = read_rows(options.folder / TASKS[options.task][0] / "train.jsonl.gz")
    end = len(task.texts) + options.rows
    texts, labels = (column[len(task.texts) : end] for column in rows)
    scored = [column[end : end + _N_DEV_ROWS] for column in rows]
    if not options.dev:
        scored = [task.test_texts, task.test_labels]

    def show(errors: str, use: str, *data: list[str], **more: object) -> None:
        started = time.process_time()
        model = TextClassifier(seed=options.seed).fit(*data, **more)
        seconds = time.process_time() - started
        print(f"| {errors} | {use} | {100 - 100 * model.score(*scored):.2f} | {seconds:.0f} |", flush=True)

    print("| Labels | Given as | Error % | CPU s |\n|---|---|---|---|")
    if "unlabelled" in options.uses:
        show("Any", "unlabelled", task.texts, task.labels, unlabeled=texts)
    for kind in options.errors:
        if kind == "weak":
            weak = TextClassifier(encoder="none").fit(*(column[-_N_WEAK_ROWS:] for column in rows))
            guesses = weak.predict(texts).tolist()
        else:
            guesses = with_errors(labels, kind, options.seed)
        if "guessed" in options.uses:
            show(ERRORS[kind], "guessed", task.texts, task.labels, guessed=(texts, guesses))
        if "trusted" in options.uses:
            show(ERRORS[kind], "trusted", task.texts + texts, task.labels + guesses)


if __name__ == "__main__":
    main()
