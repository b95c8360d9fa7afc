"""Times several systems in turns, so that a busy moment falls on all alike."""

import compileall
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lstmix
from benchmarks.predict_scaling import RSS_BYTES

Predict = Callable[[list[str]], Any]

# A process's peak memory starts from its parent's, so a small one stands between.
_LAUNCH = """
import os, subprocess, sys, time
started = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as process:
    process.stdout.readline()
    elapsed = time.perf_counter() - started
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
sys.exit(1) if status else print(elapsed, usage.ru_maxrss)
"""


def seconds(predict: Predict, texts: list[str]) -> float:
    started = time.perf_counter()
    predict(texts)
    return time.perf_counter() - started


def texts_a_second(systems: Mapping[str, Predict], texts: list[str], n_rounds: int) -> list[float]:
    """Each system's median."""
    rounds = [[seconds(predict, texts) for predict in systems.values()] for _ in range(n_rounds)]
    return list(len(texts) / np.median(rounds, 0))


def one_text(systems: Mapping[str, Predict], texts: list[str], n_rounds: int) -> np.ndarray:
    """[2, n_systems]: the median and the 99th percentile of the seconds. Each round has its own texts."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for first in range(n_rounds):
        for name, predict in systems.items():
            times[name] += [seconds(predict, [text]) for text in texts[first::n_rounds]]
    return np.percentile(list(times.values()), [50, 99], axis=1)


def start_up(commands: Sequence[Sequence[Any]], n_rounds: int) -> np.ndarray:
    """[2, n_commands]: the seconds until a new Python prints its first line, and its peak megabytes."""
    compileall.compile_dir(Path(lstmix.__file__).parent, quiet=2)  # As pip has done for the peers.

    def launch(arguments: Sequence[Any]) -> tuple[float, float]:
        command = [sys.executable, "-S", "-c", _LAUNCH, sys.executable, "-u", *map(str, arguments)]
        elapsed, peak = subprocess.run(command, capture_output=True, check=True).stdout.split()
        return float(elapsed), int(peak) * RSS_BYTES / 1e6

    return np.median([list(map(launch, commands)) for _ in range(n_rounds)], 0).T


def print_heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")


def print_row(name: str, figures: Sequence[float], *cells: str) -> None:
    """`figures` has lstmix's, then its peers'. Each of those is followed by lstmix's ratio to it."""
    own, *others = figures
    shown = [_shown(own), *(f"{_shown(other)} | {own / other:#.3g}" for other in others)]
    print(f"| {' | '.join([name, *cells, *shown])} |", flush=True)


def geometric_means(rows: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]


def _shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"
