"""Time and peak memory of `lstmix predict` as the input grows. Runs on Linux and macOS.

    python -m benchmarks.predict_scaling MODEL DATA_FOLDER/clinc150/test.jsonl.gz

The rows repeat the file's texts. The rate and the time ratio leave out start-up, which is timed on one row.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.tasks import read_rows

# The unit of `ru_maxrss`.
RSS_BYTES = 1 if sys.platform == "darwin" else 1_024


def write_rows(path: Path, n_rows: int, texts: list[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text"])
        writer.writerows(enumerate(islice(cycle(texts), n_rows)))


def measure(model: Path, rows: Path, output: Path, device: str) -> tuple[float, float]:
    """Seconds, and peak resident megabytes, of the command in a process of its own."""
    arguments = ["predict", str(model), str(rows), "--output", str(output), "--device", device]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "lstmix", *arguments]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("lstmix predict failed.")
    return time.perf_counter() - start, usage.ru_maxrss * RSS_BYTES / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Time and peak memory of lstmix predict as the input grows.")
    parser.add_argument("model", type=Path, help="a model folder")
    parser.add_argument("texts", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--output-format", choices=["jsonl", "csv", "parquet"], default="jsonl")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    texts, _ = read_rows(args.texts)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        rows, output = Path(folder, "rows.csv"), Path(folder, f"predictions.{args.output_format}")
        # The first run only fills the disk cache.
        for n_rows in [1, 1, *args.rows]:
            write_rows(rows, n_rows, texts)
            results[n_rows] = measure(args.model, rows, output, args.device)

    start_up = results[1][0]
    first_seconds, first_peak = results[args.rows[0]]
    print(f"Start-up: {start_up:.1f} s\n")
    print("| Rows | Seconds | Rows a second | Time ratio | Peak MB | Memory ratio |")
    print("|---:|---:|---:|---:|---:|---:|")
    for n_rows in args.rows:
        seconds, peak = results[n_rows]
        working = seconds - start_up
        print(
            f"| {n_rows:,} | {seconds:.1f} | {n_rows / working:,.0f} "
            f"| {working / (first_seconds - start_up):.2f} | {peak:,.0f} | {peak / first_peak:.2f} |"
        )


if __name__ == "__main__":
    main()
