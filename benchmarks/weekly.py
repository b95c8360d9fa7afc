"""Measures the weekly loop on CLINC150, and parts of it on AG-News. Prints rows of Markdown.

    python -m benchmarks.weekly DATA_FOLDER MODELS_FOLDER

A model that is in MODELS_FOLDER already is used as it is.
"""

import argparse
import copy
import json
import subprocess
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.tasks import Task, load_task, read_rows
from lstmix import LstmixError, LstmixWarning, TextClassifier, load
from lstmix.model.second_opinion import VectorCache
from lstmix.tasks.single_label import SingleLabel

NO_CLASS = "out of scope"
PRECISION = 0.95
N_TRIALS = 100
AG_NAMES = {
    "Business": "companies, markets and the economy",
    "Sci/Tech": "science, computers and the internet",
    "Sports": "games, teams and athletes",
    "World": "politics, war and international affairs",
}

Figures = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Bench:
    data: Path
    models: Path

    def trained(self, task: Task, *flags: object) -> TextClassifier:
        out = self.models / f"{task.name}-0"
        if not out.exists():
            rows = [*zip(task.texts, task.labels, strict=True), *((text, None) for text in task.unlabeled)]
            data = self.models / "rows.jsonl"
            data.write_text(
                "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
            )
            command = [sys.executable, "-m", "lstmix", "train", data, "--out", out, "--overwrite", *flags]
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
        return remembering(load(out))

    def out_of_scope(self, split: str) -> list[str]:
        return read_rows(self.data / "clinc150" / f"out_of_scope_{split}.jsonl.gz")[0]

    def most_classes(self) -> tuple[Task, list[str]]:
        """clinc-10-alone without every fifteenth class, and those ten classes."""
        task = load_task(self.data, "clinc-10-alone")
        new = sorted(set(task.labels))[7::15]
        return with_classes(task, "clinc-140", set(task.labels) - set(new)), new


def with_classes(task: Task, name: str, kept: set[str]) -> Task:
    texts, labels = zip(
        *(row for row in zip(task.texts, task.labels, strict=True) if row[1] in kept), strict=True
    )
    return replace(task, name=name, texts=list(texts), labels=list(labels))


def error(model: TextClassifier, task: Task) -> str:
    return f"{100 - 100 * model.score(task.test_texts, task.test_labels):.2f}"


def names(bench: Bench) -> Figures:
    for source, title in (("clinc", "CLINC150"), ("ag-20k", "AG-News")):
        task = load_task(bench.data, source)
        described = AG_NAMES if source == "ag-20k" else dict.fromkeys(sorted(set(task.labels)), "")
        path = bench.models / "names.txt"
        path.write_text("".join(f"{name}\t{text}\n" for name, text in described.items()))
        blank = replace(task, name=f"{source}-names", texts=[], labels=[], unlabeled=task.texts)
        yield f"Error from names alone, {title}, %", error(bench.trained(blank, "--label-names", path), task)


def scope(bench: Bench) -> Figures:
    task = load_task(bench.data, "clinc-10")
    model = bench.trained(task)
    texts = np.array(task.test_texts + bench.out_of_scope("test"), object)
    labels = np.array(task.test_labels + [NO_CLASS] * (len(texts) - len(task.test_texts)), object)
    is_in_scope = labels != NO_CLASS
    probabilities = model.predict_proba(texts)
    familiarity = SingleLabel(model.classes_.tolist()).familiarity(probabilities)
    for name, values in (("familiarity", familiarity), ("the top score", probabilities.max(1))):
        yield f"AUROC for out-of-scope texts by {name}, %", f"{100 * roc_auc_score(is_in_scope, values):.1f}"

    dev_texts, dev_labels = read_rows(bench.data / "clinc150" / "dev.jsonl.gz")
    strays = bench.out_of_scope("dev")
    dev = dev_texts[:900] + strays, dev_labels[:900] + [NO_CLASS] * len(strays)
    ruled = remembering(copy.copy(model)).calibrate(*dev, PRECISION, NO_CLASS)
    yield "Precision when 95% is promised, %", f"{100 * ruled.evaluate(texts, labels).precision:.1f}"
    is_right = ruled.predict(texts) == labels
    yield "In-scope texts then answered rightly, %", f"{100 * is_right[is_in_scope].mean():.1f}"

    # The precision on all of the rows stands for the true one.
    n_missed = 0
    n_refused = 0
    random = np.random.default_rng(0)
    for _ in range(N_TRIALS):
        rows = random.choice(len(texts), 1_000, replace=False)
        try:
            ruled.calibrate(texts[rows], labels[rows], PRECISION, NO_CLASS)
        except LstmixError:
            n_refused += 1
            continue
        is_answered = ruled._model.answered(probabilities.astype(np.float32))
        n_missed += (model.classes_[probabilities.argmax(1)] == labels)[is_answered].mean() < PRECISION
    yield f"Of {N_TRIALS} calibrations on 1,000 random rows: missed, refused", f"{n_missed}, {n_refused}"


def each_label(bench: Bench) -> Figures:
    task = load_task(bench.data, "ag-200")
    model = bench.trained(task)
    probabilities = model.predict_proba(task.test_texts).astype(np.float32)
    texts = np.array(task.test_texts, object)
    labels = np.array(task.test_labels, object)
    guesses = model.classes_[probabilities.argmax(1)]

    def some_label_misses(rows: np.ndarray) -> bool:
        return any(np.mean(labels[rows & (guesses == label)] == label) < 0.9 for label in set(guesses[rows]))

    for per_label, name in ((True, "90% for each label"), (False, "90% over all labels")):
        random = np.random.default_rng(0)
        figures = []
        for _ in range(N_TRIALS):
            is_drawn = random.permutation(len(texts)) < 3_000
            ruled = model.calibrate(texts[is_drawn], labels[is_drawn], 0.9, per_label=per_label)
            is_answered = ruled._model.answered(probabilities)
            figures.append((some_label_misses(is_answered & ~is_drawn), is_answered[~is_drawn].mean()))
        missed, answered = np.mean(figures, 0)
        setting = f"{name}, on 3,000 of ag-200's test rows"
        yield f"{setting}: of {N_TRIALS} draws, some label misses on the others", f"{N_TRIALS * missed:.0f}"
        yield f"{setting}: other rows answered, %", f"{100 * answered:.1f}"


def remembering(model: TextClassifier) -> TextClassifier:
    """Its encoder then reads each text once, which spares every draw that time."""
    if second := model._model.second_opinion:
        cache = VectorCache()
        reader = copy.copy(second.encoder)
        second.encoder.vectors = lambda texts: cache.vectors(reader, texts)
    return model


def going_on(bench: Bench) -> Figures:
    task = load_task(bench.data, "clinc-10-alone")
    most, _ = bench.most_classes()
    bench.trained(most)
    flags = ("--from", bench.models / f"{most.name}-0")
    runs = {
        "150 classes, trained anew": bench.trained(task),
        "`--from` 140 classes": bench.trained(replace(task, name="clinc-continued"), *flags),
    }
    for name, model in runs.items():
        yield f"{name}: error, %, and seconds", f"{error(model, task)}, {model.summary_['seconds']:.0f}"


def drift(bench: Bench) -> Figures:
    most, new = bench.most_classes()
    model = bench.trained(most)
    usual = [text for text, label in zip(most.test_texts, most.test_labels, strict=True) if label not in new]
    everything = load_task(bench.data, "clinc")
    random = np.random.default_rng(0)
    n_alarms = sum(model.drift(random.choice(usual, 1_000, replace=False)).drifted for _ in range(N_TRIALS))
    yield f"False alarms of `drift` in {N_TRIALS} samples of 1,000 texts", str(n_alarms)
    n_flagged = 0
    n_grouped = 0
    for label in new:
        strangers = with_classes(everything, label, {label}).texts
        found = model.drift([*random.choice(usual, 1_000 - len(strangers), replace=False), *strangers])
        n_flagged += found.drifted
        n_grouped += bool(found.groups) and found.groups[0].examples[0] in strangers
    yield (
        f"Of {len(new)} new classes, each a tenth of the texts: flagged, largest group",
        f"{n_flagged}, {n_grouped}",
    )


def main() -> None:
    parts = {"names": names, "scope": scope, "per-label": each_label, "from": going_on, "drift": drift}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("models", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    warnings.simplefilter("ignore", LstmixWarning)
    options.models.mkdir(exist_ok=True)
    print("| What | Figure |\n|---|---|")
    for part in options.only:
        for what, figure in parts[part](Bench(options.data, options.models)):
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
