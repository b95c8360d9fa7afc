"""Measures what parts our ACL-IMDB figures from Sachan et al.'s. It goes on from where it was stopped.

    python -m benchmarks.imdb_gap DATA_FOLDER OUT

The first table changes one thing at a time in a short run. That trains on half of the training set's
films, and is scored on the other half, whose text it sees as the paper's runs see the test set's.
The second shows what choosing the weights on the scored half is worth.
The third is for the transductive runs that `benchmarks.papers` has left in the same `OUT`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.imdb_films import dev_half, films_votes, similarities
from benchmarks.papers import FILES, common_parser, name_with_settings
from lstmix.api.inputs import read_labeled
from lstmix.cli.allocator import keep_freed_memory
from lstmix.config.loading import build_config, changes, loss_weights, updated
from lstmix.core.progress import Monitor
from lstmix.core.terminal import Display
from lstmix.data import Dataset, ReadOptions
from lstmix.experiments.grid import Variant
from lstmix.experiments.results import RunResult, load_arrays
from lstmix.experiments.runs import Runs
from lstmix.training.workspace import Workspace

PRESET = "sachan-acl-imdb-tuned"
_MIXED = loss_weights(build_config(PRESET), "mixed")
_PAPERS_LOSSES = {
    key: value
    for key, value in changes(build_config(PRESET), build_config("sachan-acl-imdb")).items()
    if key.startswith("objective.")
}
UNCHANGED = Variant("None")
CHANGES = [
    UNCHANGED,
    Variant("word2vec's usual window and epochs", {"vectors.windows": [5], "vectors.epochs": 5}),
    Variant("Vectors of about word2vec's own size", {"vectors.scale": 0.25}),
    Variant("The paper's dropouts", {"network.input_dropout_prob": 0.5, "network.output_dropout_prob": 0.5}),
    Variant("256 units", {"network.hidden_width": 256}),
    Variant("30 epochs of word2vec", {"vectors.epochs": 30}),
    Variant("Mixed", _MIXED),
    Variant("Mixed, with the paper's settings for the losses", _MIXED | _PAPERS_LOSSES),
    Variant("Mixed, with small vectors", _MIXED | {"vectors.scale": 0.25, "objective.epsilon": 0.6}),
]
BEST_OF_MANY = Variant("The best of many evaluations", {"training.eval_every": 200, "training.tolerance": 0})
_SHORT_RUN = {"training.epochs": 3, "training.dev_share": 0.02}
_VOTE_WEIGHTS = range(7)


def film_halves(reviews: Dataset) -> tuple[Dataset, Dataset]:
    """The first has the second's texts as its unlabelled text."""
    texts = np.array(reviews.texts, object)
    labels = np.array(reviews.labels, object)
    is_dev = dev_half(reviews.texts, labels == labels[0])
    dev = Dataset(list(texts[is_dev]), list(labels[is_dev]))
    train = Dataset(list(texts[~is_dev]), list(labels[~is_dev]), dev.texts, is_transductive=True)
    return train, dev


def errors_with_votes(path: Path, scored: Dataset, cosines: csr_matrix) -> list[float]:
    """The error in % of the run at `path`, for each weight of the votes of a film's other reviews."""
    probabilities = load_arrays(path)["test"].clip(1e-9)
    log_odds = np.log(probabilities[:, 1] / probabilities[:, 0])
    votes = films_votes(cosines, log_odds)
    targets = np.array(scored.labels) == max(scored.labels)
    return [100 * float(np.mean((log_odds + weight * votes > 0) != targets)) for weight in _VOTE_WEIGHTS]


def runs_on_halves(options: argparse.Namespace) -> Runs:
    reviews = read_labeled(options.folder / FILES["imdb"].train, ReadOptions(), "Reviews", Monitor())
    train, dev = film_halves(reviews)
    recipe = build_config(PRESET, None, _SHORT_RUN)
    recipe = updated(recipe, loss_weights(recipe, "ml") | dict(options.set))
    vectors = Workspace(options.out / "vectors")
    folder = options.out / name_with_settings("films", dict(options.set))
    return Runs(folder, vectors, recipe, train, None, dev, options.device)


def choosing_on_test(runs: Runs) -> Runs:
    """As in the authors' program, the scored half is also the dev set."""
    return replace(runs, folder=runs.folder / "as-dev", dev=runs.test)


def train_once(runs: Runs, change: Variant) -> None:
    if not runs.path(change, 0).exists():
        runs.run(change, 0, Display(), keep_predictions=True)


def report_changes(runs: Runs) -> None:
    print("| Change | Error on the other films, % | Seconds |\n|---|---|---|")
    for change in CHANGES:
        result = RunResult.load(runs.path(change, 0))
        print(f"| {change.series} | {100 - 100 * result.score:.2f} | {result.seconds:.0f} |")


def report_choice(runs: Runs) -> None:
    history = RunResult.load(runs.path(BEST_OF_MANY, 0)).history
    errors = [100 - 100 * evaluation["dev_accuracy"] for evaluation in history]
    print(f"\n| Of {len(errors)} evaluations | Error on the other films, % |\n|---|---|")
    print(f"| The best | {min(errors):.2f} |")
    print(f"| The last | {errors[-1]:.2f} |")


def report_votes(runs: Runs, options: argparse.Namespace) -> None:
    """The votes' weight is chosen on the held-out films, and not on the test set."""
    held_out_errors = errors_with_votes(runs.path(UNCHANGED, 0), runs.test, similarities(runs.test.texts))
    weight = int(np.argmin(held_out_errors))
    test = read_labeled(options.folder / FILES["imdb"].test, ReadOptions(), "Test", Monitor())
    cosines = similarities(test.texts)
    print(f"\n| Run | Seed | Test error, % | With its film's votes, at weight {weight} |\n|---|---|---|---|")
    for path in sorted(options.out.glob("sachan-acl-imdb*.transductive*/*.json")):
        errors = errors_with_votes(path, test, cosines)
        seed = RunResult.load(path).seed
        print(f"| {path.parent.name} | {seed} | {errors[0]:.2f} | {errors[weight]:.2f} |")


def main() -> None:
    options = common_parser(__doc__).parse_args()
    (options.out / "vectors").mkdir(parents=True, exist_ok=True)
    keep_freed_memory()
    runs = runs_on_halves(options)
    for change in CHANGES:
        train_once(runs, change)
    train_once(choosing_on_test(runs), BEST_OF_MANY)
    report_changes(runs)
    report_choice(choosing_on_test(runs))
    report_votes(runs, options)


if __name__ == "__main__":
    main()
