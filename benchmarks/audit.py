"""Flips some labels at random, and counts the flipped rows among as many that `audit` ranks highest.

python -m benchmarks.audit DATA
"""

import argparse
from pathlib import Path

import numpy as np

from lstmix import audit
from lstmix.data import ReadOptions, labels_in
from lstmix.data.reading import read_dataset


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
        top = audit(data.texts[:n_rows], labels, count=len(flipped), seed=seed).rows
        found = [each for each in top if each.row in flipped]
        mended = np.mean([set(each.prediction.labels) == set(labels_in([truth[each.row]])) for each in found])
        print(f"| {seed} | {len(found)} of {len(flipped)}, {len(found) / len(flipped):.1%} | {mended:.1%} |")


if __name__ == "__main__":
    main()
