"""Speed from raw text to label, beside fastText, on the same texts and cores.

    python -m benchmarks.prediction_speed MODEL TEST_FILE

Needs the `benchmark` and `serve` extras, and an idle machine. fastText is trained on the test file, as its
accuracy does not change its speed. It has one thread for prediction.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.server_load import N_CLIENTS, load_server
from benchmarks.systems import fit_fasttext, spaced
from lstmix import Predictor
from lstmix.data import Dataset, ReadOptions
from lstmix.data.reading import read_dataset
from lstmix.model.folder import load_model
from lstmix.runtime.torch_scorer import load_network

N_ROUNDS = 7
N_SINGLE_TEXTS = 1_000
START_LSTMIX = "import lstmix, sys; print(lstmix.Predictor(sys.argv[1]).classify(sys.argv[2:]))"
START_FASTTEXT = "import fasttext, sys; print(fasttext.load_model(sys.argv[1]).predict(sys.argv[2:]))"

Predict = Callable[[list[str]], Any]


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def on_one_thread(predict: Predict) -> Predict:
    def limited(texts: list[str]) -> Any:
        with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            return predict(texts)

    return limited


def first_answer(*arguments: Any) -> float:
    """Seconds until a new process prints its first line."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-u", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.stdout.read()
    if process.returncode:
        sys.exit("A process failed.")
    return elapsed


def medians(jobs: dict[str, Callable[[], float]]) -> dict[str, float]:
    """The jobs take turns, so that a busy moment falls on all alike."""
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(N_ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in jobs}


def print_speeds(folder: Path, data: Dataset, saved: Path) -> None:
    texts = data.texts
    rival = fit_fasttext(texts[:2_000], data.labels[:2_000], saved, epochs=5, seed=0)
    ours = Predictor(folder).classify

    def theirs(batch: list[str]) -> Any:
        return rival.predict(list(map(spaced, batch)))

    def one_text(predict: Predict) -> float:
        return statistics.median(seconds(predict, [text]) for text in texts[:N_SINGLE_TEXTS])

    gc.freeze()  # Or either side may pay for a search through PyTorch's objects, which neither needs.
    first_pass = seconds(ours, texts)
    text = " ".join(texts[0].split())
    times = medians(
        {
            "all": lambda: seconds(ours, texts),
            "one thread": lambda: seconds(on_one_thread(ours), texts),
            "their all": lambda: seconds(theirs, texts),
            "one": lambda: one_text(ours),
            "their one": lambda: one_text(theirs),
            "start": lambda: first_answer("-c", START_LSTMIX, folder, text),
            "command": lambda: first_answer("-m", "lstmix", "predict", folder, "--text", text),
            "their start": lambda: first_answer("-c", START_FASTTEXT, saved, text),
        }
    )
    their_rate = len(texts) / times["their all"]
    rows = [
        ("Texts a second", len(texts) / times["all"], their_rate),
        ("That, in a new process's first pass", len(texts) / first_pass, their_rate),
        ("That, on one thread", len(texts) / times["one thread"], their_rate),
        ("One text, microseconds", 1e6 * times["one"], 1e6 * times["their one"]),
        ("Start-up to the first answer, ms", 1e3 * times["start"], 1e3 * times["their start"]),
        ("That, by the command", 1e3 * times["command"], 1e3 * times["their start"]),
    ]
    print("| | lstmix | fastText | Ratio |\n|---|--:|--:|--:|")
    for name, own, other in rows:
        print(f"| {name} | {own:,.0f} | {other:,.0f} | {own / other:.2f} |")


def print_agreement(folder: Path, texts: list[str]) -> None:
    model = load_model(folder)
    arrays = model.network.arrays()
    network = load_network(model.record.settings, model.tokenizer, len(model.labels), arrays, None)
    ours = model.probabilities(texts)
    expected = replace(model, network=network).probabilities(texts)
    same = (model.chosen(ours) == model.chosen(expected)).all(1).mean()
    print(
        f"{same:.3%} of labels equal PyTorch's in fp32, and scores within {abs(ours - expected).max():.1g}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, help="a folder that `lstmix train` wrote")
    parser.add_argument("data", type=Path, help="labelled texts")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Cut ")
    data = read_dataset(options.data, ReadOptions())
    with tempfile.TemporaryDirectory() as folder:
        print_speeds(options.model, data, Path(folder, "fasttext.bin"))
    rate, slow_seconds = load_server(options.model, data.texts)
    print(f"\nThe server, with {N_CLIENTS} clients: {rate:,.0f} requests a second.", end=" ")
    print(f"The 99th percentile is {1e3 * slow_seconds:.0f} ms.")
    print_agreement(options.model, data.texts)


if __name__ == "__main__":
    main()
