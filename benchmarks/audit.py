"""Flips some labels at random, and counts the flipped rows among as many that `audit` ranks highest.

python -m benchmarks.audit DATA
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from lstmix.analysis.audit import audit
from lstmix.data import ReadOptions, read_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="labelled texts, of any task")
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data = read_dataset(options.data, ReadOptions())
    truth, n_rows = data.labels[: options.rows], min(options.rows, len(data.texts))
    print("| Seed | Flipped rows among the top | Their likely label is the true one |\n|---|--:|--:|")
    for seed in range(options.seeds):
        random, labels = np.random.default_rng(seed), list(truth)
        flipped = random.choice(n_rows, round(options.share * n_rows), replace=False)
        for row in flipped:  # To the answer of a random row that has another.
            others = [answer for answer in truth if answer != truth[row]]
            labels[row] = others[random.integers(len(others))]
        result = audit(replace(data, texts=data.texts[:n_rows], labels=labels, places=()), seed)
        found = np.intersect1d(result.ranking[: len(flipped)], flipped)
        mended = (result.task.chosen(result.probabilities) == result.task.targets(truth)).all(1)[found].mean()
        print(f"| {seed} | {len(found)} of {len(flipped)}, {len(found) / len(flipped):.1%} | {mended:.1%} |")


if __name__ == "__main__":
    main()
