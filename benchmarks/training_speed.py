"""Times lstmix's training step against the textbook's, on the same batches of real text.

    python -m benchmarks.training_speed imdb/train.jsonl.gz

Run it on an idle machine. The two sides take turns, so that a slow spell hits both.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from benchmarks.textbook import Textbook
from lstmix.cli.allocator import keep_freed_memory
from lstmix.config.request import build_request
from lstmix.core.progress import Monitor
from lstmix.corpus.batches import stream
from lstmix.corpus.building import build_corpus
from lstmix.corpus.inputs import TrainingData
from lstmix.data import ReadOptions, dataset_from
from lstmix.data.reading import read_dataset
from lstmix.nn.batch import Batch
from lstmix.nn.hardware import choose_device, fastest_precision
from lstmix.nn.parallel import cores_for_workers
from lstmix.planning.facts import Facts
from lstmix.planning.recipe import choose_recipe
from lstmix.planning.sizing import size_run
from lstmix.training.start import new_network
from lstmix.training.trainer import LABELED_STREAM, UNLABELED_STREAM, Trainer

N_TEXTS = 4_000


def rates(path: Path, objective: str, n_steps: int, device: torch.device) -> tuple[float, float]:
    """Tokens a second, without padding: ours and the textbook's."""
    data = read_dataset(path, ReadOptions())
    texts, labels = data.texts[:N_TEXTS], data.labels[:N_TEXTS]
    data = dataset_from(texts, labels, texts)
    request = build_request("sachan-acl-imdb", objective=objective)
    recipe = choose_recipe(Facts(TrainingData(data), device), request)
    corpus = build_corpus(data, None, recipe.settings, Monitor())
    config = size_run(corpus.extent, recipe).settings
    n_words = config.text.vocabulary_size
    vectors = (
        np.random.default_rng(0).uniform(-0.25, 0.25, (n_words, config.vectors.width)).astype(np.float32)
    )
    ours = Trainer(new_network(config, vectors, corpus, device), corpus, None, config)
    textbook = Textbook(config, n_words, len(corpus.task.labels), device)

    sizes = config.training
    labeled = stream(corpus.train.sequences.lengths, sizes.batch_tokens, [sizes.seed, LABELED_STREAM])
    unlabeled = stream(corpus.unlabeled.sequences.lengths, sizes.batch_tokens, [sizes.seed, UNLABELED_STREAM])
    measured = []
    for rows, more in islice(zip(labeled, unlabeled, strict=True), n_steps + 1):
        started = time.perf_counter()
        with cores_for_workers():
            n_tokens = ours.step(0.0)[1]
        between = time.perf_counter()
        textbook.step(
            Batch.of(corpus.train.sequences, rows, device),
            torch.from_numpy(corpus.train.targets[rows].argmax(1)).to(device),
            Batch.of(corpus.unlabeled.sequences, more, device) if objective == "mixed" else None,
        )
        measured.append((n_tokens, between - started, time.perf_counter() - between))
    n_tokens, our_seconds, their_seconds = np.sum(measured[1:], axis=0)  # The first step warms up.
    return n_tokens / our_seconds, n_tokens / their_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled reviews, in any format that lstmix reads")
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    device = choose_device(options.device)
    keep_freed_memory()  # As the command does. Both sides share the allocator.
    print(f"{device}, {torch.get_num_threads()} threads, lstmix in {fastest_precision(device)}")
    for objective in ("ml", "mixed"):
        ours, theirs = rates(options.data, objective, options.steps, device)
        print(f"{objective:>5}: {ours:,.0f} tokens/s against {theirs:,.0f}: {ours / theirs:.1f}x", flush=True)


if __name__ == "__main__":
    main()
