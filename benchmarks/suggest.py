"""Test error after labelling the rows that `suggest` picks, and after labelling as many at random.

    python -m benchmarks.suggest TRAIN_FILE TEST_FILE --vectors FILE

Each seed draws its own first labels. The other training rows are the pool, and the unlabelled text.
To keep it to minutes, every model takes a few steps of the ML objective, with the teacher and the blend.
"""

import argparse
from pathlib import Path

import numpy as np

from lstmix import TextClassifier
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--vectors", default="word2vec", help="a file of vectors saves most of the time")
    parser.add_argument("--first", type=int, default=200, help="labels to start from")
    parser.add_argument("--count", type=int, default=200, help="labels to add")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    train, test = (read_dataset(path, ReadOptions()) for path in (options.train, options.test))

    def fit(rows: list[int], seed: int) -> TextClassifier:
        known = set(rows)
        labels = [label if row in known else None for row, label in enumerate(train.labels)]
        settings = {"training.max_steps": options.steps, "training.refit": False}
        model = TextClassifier(objective="ml", vectors=options.vectors, settings=settings, seed=seed)
        return model.fit(train.texts, labels)

    print("| Seed | First labels | Plus random | Plus suggested |\n|---|--:|--:|--:|")
    errors = []
    for seed in range(options.seeds):
        order = np.random.default_rng(seed).permutation(len(train.texts)).tolist()
        first, pool = order[: options.first], order[options.first :]
        start = fit(first, seed)
        picks = start.suggest([train.texts[row] for row in pool], options.count)
        models = (
            start,
            fit(first + pool[: options.count], seed),
            fit(first + [pool[pick] for pick in picks], seed),
        )
        errors.append([100 - 100 * model.score(test.texts, test.labels) for model in models])
        print(f"| {seed} | {' | '.join(f'{error:.2f}' for error in errors[-1])} |", flush=True)
    print(f"| Mean | {' | '.join(f'{error:.2f}' for error in np.mean(errors, 0))} |")


if __name__ == "__main__":
    main()
