"""Speed from raw text to label, beside the peers, on the same texts and threads. It prints Markdown tables.

    python -m benchmarks.prediction_speed DATA_FOLDER MODELS --plot speed.png

MODELS is the folder of `benchmarks.accuracy --keep`. It needs the system `lstmix` on the everyday tasks, and
`speed` on ag-20k, imdb and the three that are plotted.

    small     The small model beside fastText, on one thread
    default   The default model beside its encoder, in sentence-transformers and in ONNX Runtime's int8
    systems   Every system's error and speed on three tasks, which `--plot` draws

The last two use `OMP_NUM_THREADS`, or else up to four cores. fastText and the SVM can use only one.
It needs the `benchmark` and `serve` extras, and an idle machine.
"""

import argparse
import gc
import os
import random
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks import systems
from benchmarks.server_load import N_CLIENTS, load_server
from benchmarks.tasks import EVERYDAY, Task, load_task
from benchmarks.timing import (
    geometric_means,
    one_text,
    print_heading,
    print_row,
    seconds,
    start_up,
    texts_a_second,
)
from lstmix import Predictor
from lstmix.core.cores import n_threads
from lstmix.kernel import native
from lstmix.model.folder import load_model
from lstmix.pretrained.encoder import MAX_TOKENS
from lstmix.pretrained.onnx_encoder import OnnxEncoder, open_graph
from lstmix.text.cutting import both_ends
from lstmix.text.sequences import batches_by_length

SMALL_TASKS = ("ag-20k", "imdb")
PLOTTED_TASKS = ("clinc-10-alone", "trec-200-alone", "emotion-200-alone")
AVX2_PANEL_WIDTH = 64
# The samples of test rows: for the small model, for the encoders, and for their times for one text.
SMALL_CHARACTERS = 2_000_000
ENCODER_TOKENS = 10_000
N_SINGLE_TEXTS = 300
# Each peer is at its fastest with about this many tokens in a batch.
PYTORCH_BATCH_TOKENS = 512
RUNTIME_BATCH_TOKENS = 256

START_LSTMIX = "import lstmix, sys; print(lstmix.Predictor(sys.argv[1]).classify(sys.argv[2:]))"
START_FASTTEXT = "import fasttext, sys; print(fasttext.load_model(sys.argv[1]).predict(sys.argv[2:]))"
START_PYTORCH = (
    "import sentence_transformers as st, sys; "
    "print(st.SentenceTransformer(sys.argv[1], device='cpu', local_files_only=True).encode(sys.argv[2:]))"
)
START_RUNTIME = (
    "import onnxruntime, sys, tokenizers; "
    "ids = tokenizers.Tokenizer.from_file(sys.argv[1] + '/encoder_tokenizer.json').encode(sys.argv[2]).ids; "
    "print(onnxruntime.InferenceSession(sys.argv[1] + '/encoder.onnx').run(None, {'ids': [ids]}))"
)

Encode = Callable[[list[str]], np.ndarray]
Points = dict[str, dict[str, tuple[float, float]]]


def sample(texts: list[str], sizes: Any, limit: int) -> list[str]:
    """Random texts whose `sizes` add up to `limit`, or all of them."""
    rows = random.Random(0).sample(range(len(texts)), len(texts))
    return [texts[row] for row in rows[: np.searchsorted(np.cumsum(np.take(sizes, rows)), limit)]]


def print_small(task: Task, folder: Path, scratch: Path) -> None:
    texts = sample(task.test_texts, list(map(len, task.test_texts)), SMALL_CHARACTERS)
    saved = scratch / "fasttext.bin"
    # Its accuracy does not change its speed.
    rival = systems.fit_fasttext(task.texts[:2_000], task.labels[:2_000], saved, epochs=5, seed=0)
    both = {
        "lstmix": Predictor(folder).classify,
        "fastText": lambda batch: rival.predict(list(map(systems.spaced, batch))),
    }
    held = {}
    if AVX2_PANEL_WIDTH in native.panel_widths():
        with mock.patch.object(native, "panel_widths", return_value=[AVX2_PANEL_WIDTH]):
            held["AVX2"] = Predictor(folder).classify
    gc.freeze()  # Or either side may pay for a search through PyTorch's objects, which neither needs.

    print_heading(f"The small model of {task.name}, on one thread", "lstmix", "fastText", "Ratio")
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        first_pass = len(texts) / seconds(both["lstmix"], texts)
        own, theirs, *narrow = texts_a_second(both | held, texts, 7)
        print_row("Texts a second", [own, theirs])
        print_row("That, in a new model's first pass", [first_pass, theirs])
        if narrow:
            print_row("That, held to AVX2", [*narrow, theirs])
        median, slow = 1e6 * one_text(both, texts, 7)
        print_row("One text, microseconds", median)
        print_row("Its 99th percentile", slow)
        text = " ".join(texts[0].split())
        commands = [
            ["-c", START_LSTMIX, folder, text],
            ["-m", "lstmix", "predict", folder, "--text", text],
            ["-c", START_FASTTEXT, saved, text],
        ]
        times, peaks = start_up(commands, 7)
        print_row("Start-up to the first answer, ms", 1e3 * times[[0, 2]])
        print_row("That, by the command", 1e3 * times[[1, 2]])
        print_row("Peak memory for it, MB", peaks[[0, 2]])
    rate, slow_seconds = load_server(folder, texts)
    print(f"\nThe server, with {N_CLIENTS} clients: {rate:,.0f} requests a second.", end=" ")
    print(f"The 99th percentile is {1e3 * slow_seconds:.0f} ms.")


@cache
def sentence_transformer(name: str) -> Any:
    return systems.open_encoder(name, MAX_TOKENS)


def in_pytorch(task: Task, mean_tokens: float) -> Encode:
    """It sorts the texts by length itself."""
    name, prompt = systems.encoder_and_prompt(task)
    batch_size = round(PYTORCH_BATCH_TOKENS / mean_tokens)
    return partial(sentence_transformer(name).encode, prompt=prompt, batch_size=batch_size)


def in_runtime(encoder: OnnxEncoder) -> Encode:
    """The model's own graph, with its fused operators, and a batch to each thread.

    A batch's texts are of one length, so nothing is padded. To fill batches, long texts lose a few tokens.
    """
    session = open_graph(encoder.graph)
    pool = ThreadPoolExecutor(n_threads())

    def encode(texts: list[str]) -> np.ndarray:
        ids = encoder.ids(texts)
        lengths = np.array(list(map(len, ids)))
        lengths -= lengths % (1 + lengths // 32)
        batches = [
            batch
            for length in np.unique(lengths)
            for batch in batches_by_length(
                lengths, np.flatnonzero(lengths == length), RUNTIME_BATCH_TOKENS, None
            )
        ]

        def top_layer(rows: np.ndarray) -> np.ndarray:
            cut = [both_ends(ids[row], lengths[row]) for row in rows]
            return session.run(None, {"ids": np.array(cut)})[0][:, -1]

        parts = (pool.map if len(batches) > 1 else map)(top_layer, batches)
        return np.concatenate(list(parts))[np.argsort(np.concatenate(batches))]

    return encode


def encoders_of(task: Task, folder: Path) -> tuple[dict[str, Encode], list[str]]:
    """The two peers, and a sample of the test texts."""
    second = load_model(folder).second_opinion
    if not second:
        raise SystemExit(f"{folder} has no second opinion, and so no encoder to compare it with.")
    lengths = list(map(len, second.encoder.ids(task.test_texts)))
    peers = {"PyTorch": in_pytorch(task, np.mean(lengths)), "ONNX Runtime": in_runtime(second.encoder)}
    return peers, sample(task.test_texts, lengths, ENCODER_TOKENS)


def print_default(tasks: list[Task], models: Path) -> None:
    """The peers are not charged for a head."""
    columns = ["lstmix", "sentence-transformers", "Ratio", "ONNX Runtime", "Ratio"]
    print_heading(f"Texts a second, threads: {n_threads()}", "Second opinions", *columns)
    rows = []
    for task in tasks:
        folder = models / f"{task.name}-0"
        peers, texts = encoders_of(task, folder)
        model = load_model(folder)
        share = model.is_unsure(model.small().probabilities(texts)).mean()
        rows.append(texts_a_second({"lstmix": Predictor(folder).classify, **peers}, texts, 3))
        print_row(task.name, rows[-1], f"{share:.0%}")
    print_row("Geometric mean", geometric_means(rows), "")

    task = tasks[0]
    folder = models / f"{task.name}-0"
    peers, texts = encoders_of(task, folder)
    every = {"lstmix": Predictor(folder).classify, **peers}
    texts_a_second(every, texts[:N_SINGLE_TEXTS], 1)  # Until they are warm.
    print_heading(f"The default model of {task.name}", *columns)
    median, slow = 1e3 * one_text(every, texts[:N_SINGLE_TEXTS], 3)
    print_row("One text, ms", median)
    print_row("Its 99th percentile", slow)
    model = load_model(folder)
    unsure = texts[model.is_unsure(model.small().probabilities(texts)).argmax()]
    commands = [
        ["-c", START_LSTMIX, folder, unsure],
        ["-c", START_PYTORCH, systems.encoder_and_prompt(task)[0], unsure],
        ["-c", START_RUNTIME, folder, unsure],
    ]
    times, peaks = start_up(commands, 3)
    print_row("Start-up to a first second opinion, ms", 1e3 * times)
    print_row("Peak memory for it, MB", peaks)


def every_system(task: Task, models: Path, scratch: Path) -> dict[str, tuple[float, float]]:
    """Each one's texts a second and error in %, on all the test rows."""

    def own(model: Path) -> Callable[[list[str]], tuple[np.ndarray, None]]:
        classify = Predictor(model).classify
        return lambda texts: (np.array([str(each.label) for each in classify(texts)]), None)

    folder = models / f"{task.name}-0"
    quick = {
        "lstmix": own(folder),
        "lstmix --prefer speed": own(models / "speed" / folder.name),
        "TF-IDF + SVM": systems.train_svm(task, 0, scratch).predict,
        "fastText": systems.train_fasttext(task, 0, scratch).predict,
    }
    encoders = encoders_of(task, folder)[0].items()
    slow = {f"Encoder + LR, {name}": systems.fit_head(task, encode).predict for name, encode in encoders}
    points = {}
    for name, predict in (quick | slow).items():
        labels: list[np.ndarray] = []
        keeping = {name: lambda texts, predict=predict, labels=labels: labels.append(predict(texts)[0])}
        (rate,) = texts_a_second(keeping, task.test_texts, 3 if name in quick else 1)
        points[name] = rate, 100 * np.mean(labels[0] != np.array(task.test_labels))
    return points


def print_systems(points: Points) -> None:
    print_heading(f"Error %; texts a second, threads: {n_threads()}", *points)
    for name in next(iter(points.values())):
        cells = [f"{own[name][1]:.2f}; {own[name][0]:,.0f}" for own in points.values()]
        print(f"| {name} | {' | '.join(cells)} |")


def plot(points: Points, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    styles = [("o", "C3"), ("D", "C3"), ("s", "C7"), ("P", "C7"), ("^", "C0"), ("v", "C0")]
    panels = figure.subplots(1, len(points), sharex=True, squeeze=False)[0]
    for axes, (task, own) in zip(panels, points.items(), strict=True):
        for (name, point), (marker, color) in zip(own.items(), styles, strict=True):
            axes.plot(*point, marker, color=color, markersize=9, label=name)
        axes.set(title=task, xscale="log", xlabel="Texts a second")
        axes.set_ylim(0, 1.1 * max(error for _, error in own.values()))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("Test error, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parts = ["small", "default", "systems"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("models", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tasks", nargs="+", help="only these of each part's tasks")
    parser.add_argument("--plot", type=Path, help="a picture to write")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Cut ")
    torch.set_num_threads(n_threads())

    def tasks(part: str, names: Any) -> list[Task]:
        wanted = [name for name in names if part in options.parts and name in (options.tasks or names)]
        return [load_task(options.folder, name) for name in wanted]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for task in tasks("small", SMALL_TASKS):
            print_small(task, options.models / "speed" / f"{task.name}-0", scratch)
        if everyday := tasks("default", EVERYDAY):
            print_default(everyday, options.models)
        points = {
            task.name: every_system(task, options.models, scratch) for task in tasks("systems", PLOTTED_TASKS)
        }
    if points:
        print_systems(points)
        if options.plot:
            plot(points, options.plot)


if __name__ == "__main__":
    main()
