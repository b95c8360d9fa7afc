"""Runs a study's grid, one seed after another, and skips the runs that are done."""

from collections.abc import Sequence
from pathlib import Path

from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.messages import counted, listed, option
from lstmix.core.progress import Monitor
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, labels_in, match_labels
from lstmix.data.checks import duplicate_key
from lstmix.experiments.folder import RUNS, open_folder
from lstmix.experiments.grid import Study, Variant
from lstmix.experiments.monitor import QuietMonitor
from lstmix.experiments.report import write_report
from lstmix.experiments.results import Line
from lstmix.experiments.runs import Runs
from lstmix.planning.recipe import Recipe
from lstmix.training.description import describe_run, digest


def run_study(
    study: Study,
    rows: Sequence[Variant],
    wanted: Sequence[Variant],
    inputs: TrainingData,
    test: Dataset,
    recipe: Recipe,
    out: Path,
    *,
    n_seeds: int,
    device: str,
    monitor: Monitor,
) -> tuple[list[Line], list[str]]:
    """Trains the `wanted` rows. Returns the lines of all `rows` that are done, and the runs that failed."""
    _check_test(inputs.data, test, monitor)
    description = describe_run(inputs, recipe)
    seeds = [recipe.settings.training.seed + n for n in range(n_seeds)]
    description["data"]["test data"] = digest(test.texts, test.labels)
    with open_folder(out, f"study {study.name}", description, f"{RUNS}/*.json", monitor) as vectors:
        runs = Runs(out / RUNS, vectors, recipe.request, inputs, test, device)
        quiet = QuietMonitor(monitor)
        jobs = {runs.path(row, seed): (row, seed) for seed in seeds for row in wanted}
        compared = {runs.path(row, seed) for seed in seeds for row in rows if row.name in study.compared}
        left = [job for path, job in jobs.items() if not path.exists()]
        failed = []
        if n_done := len(jobs) - len(left):
            monitor.note(f"Resuming: {n_done:,} of {counted(len(jobs), 'run')} done.")
        for number, (row, seed) in enumerate(left, n_done + 1):
            name = f"{row.name}, seed {seed}"
            monitor.note(f"Run {number:,} of {len(jobs):,}: {name}")
            try:
                result = runs.run(row, seed, quiet, keep_predictions=runs.path(row, seed) in compared)
            except LstmixError as error:
                # One row that diverges should not cost the others. If none works, the recipe is at fault.
                if isinstance(error, WriteError) or not any(path.exists() for path in jobs):
                    raise
                monitor.warn(f"{name} failed: {error}")
                failed.append(name)
                continue
            monitor.note(
                f"  {result.score:.2%} on test, after {result.steps:,} steps in {result.seconds:.0f} s."
            )
            if number < len(jobs):
                write_report(out, study, rows, seeds, runs, plots=left[number - n_done][1] != seed)
        return write_report(out, study, rows, seeds, runs, plots=True), failed


def _check_test(data: Dataset, test: Dataset, monitor: Monitor) -> None:
    known = list(dict.fromkeys(labels_in(data.labels)))
    if not test.texts:
        raise LstmixError(f"No test row has a label. Check the label column of {option('test')}.")
    if known and set(known).isdisjoint(labels_in(match_labels(test.labels, known))):
        raise LstmixError(
            f"No test row has one of the training labels ({listed(known)}). Check its label column."
        )
    seen = set(map(duplicate_key, data.texts if data.is_transductive else [*data.texts, *data.unlabeled]))
    if n_seen := sum(duplicate_key(text) in seen for text in test.texts):
        monitor.warn(
            f"Training also has the text of {counted(n_seen, 'test row')}, which flatters the scores."
        )
