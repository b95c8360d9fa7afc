"""Scores settings for ACL-IMDB without its test set. The same command goes on from where it was stopped.

    python -m benchmarks.held_out_films DATA_FOLDER OUT --objective mixed --set training.epochs=3

A run of `sachan-acl-imdb-tuned` trains on half of the training set's films, and is scored on the other half,
whose text it sees as the paper's runs see the test set's.
"""

import argparse

import numpy as np

from benchmarks.imdb_films import dev_half
from benchmarks.papers import FILES, common_parser, name_with_settings
from lstmix.api.inputs import read_labeled
from lstmix.cli.allocator import keep_freed_memory
from lstmix.config.request import build_request, loss_weights
from lstmix.core.progress import Monitor
from lstmix.core.terminal import Display
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, ReadOptions
from lstmix.experiments.grid import Variant
from lstmix.experiments.results import RunResult
from lstmix.experiments.runs import Runs
from lstmix.training.workspace import Workspace

PRESET = "sachan-acl-imdb-tuned"
# The other half gives the score, so the training half need spare few rows.
_FEW_DEV_ROWS = {"training.dev_share": 0.02}


def film_halves(reviews: Dataset) -> tuple[Dataset, Dataset]:
    """The first has the second's texts as its unlabelled text."""
    texts = np.array(reviews.texts, object)
    labels = np.array(reviews.labels, object)
    is_dev = dev_half(reviews.texts, labels == labels[0])
    dev = Dataset(list(texts[is_dev]), list(labels[is_dev]))
    train = Dataset(list(texts[~is_dev]), list(labels[~is_dev]), dev.texts, is_transductive=True)
    return train, dev


def runs_on_halves(options: argparse.Namespace) -> Runs:
    reviews = read_labeled(options.folder / FILES["imdb"].train, ReadOptions(), "Reviews", Monitor())
    train, scored = film_halves(reviews)
    settings = dict(options.set)
    request = build_request(PRESET, None, _FEW_DEV_ROWS)
    request = request.with_settings(loss_weights(request, options.objective) | settings)
    vectors = Workspace(options.out / "vectors")
    folder = options.out / name_with_settings(f"films.{options.objective}", settings)
    return Runs(folder, vectors, request, TrainingData(train), scored, options.device)


def main() -> None:
    parser = common_parser(__doc__)
    parser.add_argument("--objective", choices=["ml", "at", "em", "vat", "mixed"], default="ml")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    (options.out / "vectors").mkdir(parents=True, exist_ok=True)
    keep_freed_memory()
    runs = runs_on_halves(options)
    row = Variant(options.objective)
    print("| Objective | Seed | Error on the other films, % | Seconds |\n|---|---|---|---|")
    for seed in range(options.seeds):
        if not runs.path(row, seed).exists():
            runs.run(row, seed, Display(), keep_predictions=False)
        result = RunResult.load(runs.path(row, seed))
        error = 100 - 100 * result.score
        print(f"| {options.objective} | {seed} | {error:.2f} | {result.seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
