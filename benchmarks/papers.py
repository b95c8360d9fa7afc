"""Regenerates the table of `docs/papers.md`. The same command goes on from where it was stopped.

    python -m benchmarks.papers DATA_FOLDER OUT --vectors FILE --seeds 2
    python -m benchmarks.papers DATA_FOLDER OUT --only imdb --faithful --width 128

Runs have the papers' losses alone, with no teacher and no blend. `DATA_FOLDER` has `imdb` and `reuters`, as
`benchmarks/tasks.py` describes them, and `semeval2010_task8` with the task's own files.
"""

import argparse
import hashlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lstmix.api.inputs import read_labeled, read_training_data, with_transductive
from lstmix.cli.allocator import keep_freed_memory
from lstmix.config.request import Request, build_request, loss_weights
from lstmix.core.progress import Monitor
from lstmix.core.terminal import Display
from lstmix.data import Dataset, ReadOptions
from lstmix.data.checks import duplicate_key
from lstmix.experiments.grid import Variant
from lstmix.experiments.plots import plot_training
from lstmix.experiments.results import Line, RunResult
from lstmix.experiments.runs import Runs
from lstmix.training.workspace import Workspace


class Files(NamedTuple):
    train: str
    test: str
    dev: str | None = None
    unlabeled: str | None = None


FILES = {
    "imdb": Files("imdb/train.jsonl.gz", "imdb/test.jsonl.gz", unlabeled="imdb/unlabeled.jsonl.gz"),
    "reuters": Files("reuters/train.jsonl.gz", "reuters/test.jsonl.gz", dev="reuters/dev.jsonl.gz"),
    "semeval": Files("semeval2010_task8/TRAIN_FILE.TXT", "semeval2010_task8/TEST_FILE_FULL.TXT"),
}


@dataclass(frozen=True)
class Row:
    """A transductive run has the test texts as its only unlabelled text. Any other run has none of them."""

    data: str
    preset: str
    objective: str
    published: float
    is_transductive: bool = False

    @property
    def name(self) -> str:
        return f"{self.preset}.{self.objective}" + ".transductive" * self.is_transductive

    def is_called(self, name: str) -> bool:
        return name == self.data or self.name.endswith(name)


_TABLE_6 = {"ml": 6.43, "at": 5.96, "em": 5.78, "vat": 5.52, "mixed": 4.32}
ROWS = [
    *(Row("imdb", "sachan-acl-imdb", name, error, True) for name, error in _TABLE_6.items()),
    *(Row("imdb", "sachan-acl-imdb", name, _TABLE_6[name]) for name in ("ml", "mixed")),
    Row("reuters", "lstm-reg-reuters", "ml", 87.0),
    Row("reuters", "liu-reuters", "ml", 87.69),
    Row("semeval", "sachan-semeval", "ml", 82.7),
    Row("semeval", "sachan-semeval", "mixed", 84.1),
    Row("semeval", "sachan-semeval", "mixed", 84.1, True),
]


def preset_of(row: Row, options: argparse.Namespace) -> str:
    return row.preset if options.faithful else f"{row.preset}-tuned"


def settings_of(options: argparse.Namespace) -> dict[str, str]:
    width = {"network.hidden_width": str(options.width)} if options.width else {}
    return width | dict(options.set)


def name_with_settings(name: str, settings: dict[str, str]) -> str:
    """A folder's name, so that a run is never taken for one with other settings."""
    digest = hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()
    return f"{name},{digest[:12]}" if settings else name


def request_of(row: Row, options: argparse.Namespace) -> Request:
    vectors = None if row.data == "imdb" else options.vectors
    request = build_request(preset_of(row, options), vectors=vectors)
    return request.with_settings(loss_weights(request, row.objective) | settings_of(options))


def folder_of(row: Row, options: argparse.Namespace) -> Path:
    name = replace(row, preset=preset_of(row, options)).name
    return options.out / name_with_settings(name, settings_of(options))


def results_of(row: Row, options: argparse.Namespace) -> list[RunResult]:
    """One for each seed that is done."""
    return [RunResult.load(path) for path in sorted(folder_of(row, options).glob("*.json"))]


def is_done(row: Row, seed: int, options: argparse.Namespace) -> bool:
    return any(result.seed == seed for result in results_of(row, options))


def without_test_texts(data: Dataset, test: Dataset) -> Dataset:
    """IMDB's unlabelled reviews include some of its test reviews."""
    banned = set(map(duplicate_key, test.texts))
    return replace(data, unlabeled=[text for text in data.unlabeled if duplicate_key(text) not in banned])


def run(row: Row, seed: int, options: argparse.Namespace) -> None:
    train, test, dev, more = (name and options.folder / name for name in FILES[row.data])
    request = request_of(row, options)
    monitor = Display()
    pool = [more] if more and not row.is_transductive else []
    inputs = read_training_data([train], pool, dev, ReadOptions(), request, monitor)
    scored = read_labeled(test, ReadOptions(), "Test", Monitor(), inputs.data.task)
    if row.is_transductive:
        inputs = with_transductive(inputs, scored.texts)
    else:
        inputs = replace(inputs, data=without_test_texts(inputs.data, scored))
    vectors = Workspace(options.out / "vectors")
    runs = Runs(folder_of(row, options), vectors, request, inputs, scored, options.device)
    runs.run(Variant(row.objective), seed, monitor, keep_predictions=True)


def report(options: argparse.Namespace) -> None:
    print("| Preset | Objective | Protocol | Units | Published | Test | Dev | Steps | Seconds |")
    print("|---" * 9 + "|")
    curves = []
    for row in ROWS:
        results = results_of(row, options)
        if not results:
            continue
        scores = ([each.score for each in results], [each.dev for each in results])
        # IMDB's figures are errors, and the others F1.
        test, dev = (", ".join(f"{100 * abs((row.data == 'imdb') - x):.2f}" for x in each) for each in scores)
        protocol = "Transductive" if row.is_transductive else "No test text"
        first = results[0]
        n_units = first.record.settings.network.hidden_width
        cells = [preset_of(row, options), row.objective, protocol, n_units, row.published]
        print("|", " | ".join(map(str, [*cells, test, dev, first.steps, round(first.seconds)])), "|")
        if row.data == "imdb" and row.is_transductive:
            curves.append(Line(Variant(row.objective), results))
    if curves:
        plot_training(options.out / "curves.png", curves)


def common_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path, help="a folder for the runs")
    parser.add_argument(
        "--set", action="append", default=[], type=lambda text: text.split("="), metavar="KEY=VALUE"
    )
    parser.add_argument("--device", default="auto")
    return parser


def main() -> None:
    parser = common_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=list(FILES), help="data sets, or endings of rows' names")
    parser.add_argument("--faithful", action="store_true", help="the papers' settings, not the tuned presets")
    parser.add_argument("--width", type=int, help="LSTM units, in place of the presets'")
    parser.add_argument("--vectors", help="word vectors for Reuters and SemEval: one file for each OUT")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, which can share a GPU")
    options = parser.parse_args()
    for name in options.only:
        if not any(row.is_called(name) for row in ROWS):
            parser.error(f"No row is called {name}. The rows are: {', '.join(row.name for row in ROWS)}.")
    wanted = [row for row in ROWS if any(map(row.is_called, options.only))]
    (options.out / "vectors").mkdir(parents=True, exist_ok=True)
    left = [(row, seed) for seed in range(options.seeds) for row in wanted if not is_done(row, seed, options)]
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn"), keep_freed_memory) as pool:
        for job in [pool.submit(run, row, seed, options) for row, seed in left]:
            job.result()
    report(options)


if __name__ == "__main__":
    main()
