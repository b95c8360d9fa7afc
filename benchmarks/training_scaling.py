"""Time and peak memory of `lstmix train` on made-up data of any size. Runs on Linux and macOS.

    python -m benchmarks.training_scaling 15000x150 15000x1500 150000x150 -- --max-steps 200

A size is ROWSxCLASSES. Options after `--` go to `lstmix train`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.predict_scaling import RSS_BYTES

N_WORDS = 20_000
# Enough to pass for English.
COMMON = ["the", "with", "and", "that", "have", "which", "would", "there", "about", "their", "this", "from"]
PARTS = [
    start + end
    for start in ("th", "wh", "sh", "st", "br", "w", "h")
    for end in ("ing", "ed", "ow", "ea", "er")
]
N_OWN_WORDS = 5
WORDS_PER_ROW = (3, 9)  # The class's own, and any.


def write_rows(path: Path, n_labeled: int, n_unlabeled: int, n_classes: int) -> None:
    random = np.random.default_rng(0)
    words = np.array([*COMMON, *("".join(random.choice(PARTS, 3)) for _ in range(N_WORDS))])
    own = random.integers(N_WORDS, size=(n_classes, N_OWN_WORDS))
    with path.open("w") as file:
        for row in range(n_labeled + n_unlabeled):
            label = row % n_classes
            common = (N_WORDS ** random.random(WORDS_PER_ROW[1])).astype(int) - 1
            ids = random.permutation([*random.choice(own[label], WORDS_PER_ROW[0]), *common])
            answer = f"class {label}" if row < n_labeled else None
            file.write(json.dumps({"text": " ".join(words[ids]), "label": answer}) + "\n")


def measure(rows: Path, flags: list[str]) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    command = [sys.executable, "-m", "lstmix", "train", rows, "--out", rows.with_suffix(""), *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("lstmix train failed.")
    return time.perf_counter() - start, usage.ru_maxrss * RSS_BYTES / 1e6


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--unlabeled", type=int, default=0, help="further rows, with no label")
    options = parser.parse_args(sys.argv[1:split])
    print("| Labelled rows | Classes | Seconds | Peak MB |\n|--:|--:|--:|--:|")
    for size in options.sizes:
        n_rows, n_classes = map(int, size.split("x"))
        with tempfile.TemporaryDirectory() as folder:
            write_rows(rows := Path(folder, "rows.jsonl"), n_rows, options.unlabeled, n_classes)
            seconds, peak = measure(rows, sys.argv[split + 1 :])
        print(f"| {n_rows:,} | {n_classes:,} | {seconds:,.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
