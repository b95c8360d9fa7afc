"""Speed from raw text to label: an export beside DistilBERT and fastText, on the same texts and cores.

    python -m benchmarks.prediction_speed EXPORT TEST_FILE

DistilBERT runs in PyTorch on length-sorted batches, at whichever precision and batch size is fastest here.
It reads at most 512 word pieces of a text. Its head is untrained, which does not change its speed.
Needs the `encoder` and `benchmark` extras, and an idle machine.
"""

import argparse
import copy
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import fasttext
import torch
import transformers

from lstmix import load
from lstmix.data import ReadOptions, read_dataset

DISTILBERT = "distilbert/distilbert-base-uncased"
# DistilBERT takes a few seconds over this many words. The others read them again and again.
N_WORDS, N_TRIAL_WORDS, N_REPEATS = 20_000, 1_200, 32
N_ROUNDS, N_SINGLE_TEXTS = 3, 30
N_THREADS = min(os.cpu_count() or 1, 4)  # As many as an export uses.

START_DISTILBERT = f"""
from transformers import AutoModelForSequenceClassification as Model, AutoTokenizer
options = dict(pretrained_model_name_or_path={DISTILBERT!r}, local_files_only=True)
Model.from_pretrained(**options)(**AutoTokenizer.from_pretrained(**options)("a text", return_tensors="pt"))
"""
START_FASTTEXT = "import fasttext, sys; fasttext.load_model(sys.argv[1]).predict(['a text'])"

Predict = Callable[[list[str]], Any]


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def head(texts: list[str], n_words: int) -> list[str]:
    for count, text in enumerate(texts, 1):
        if (n_words := n_words - len(text.split())) <= 0:
            return texts[:count]
    return texts


def fastest_distilbert(trial: list[str]) -> tuple[str, Predict]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(DISTILBERT).eval()
    with warnings.catch_warnings(action="ignore"):
        int8 = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    models = {"fp32": model, "bf16": copy.deepcopy(model).bfloat16(), "int8": int8}

    @torch.inference_mode()
    def predict(precision: str, batch_tokens: int, texts: list[str]) -> list[int]:
        rows = tokenizer(texts, truncation=True)["input_ids"]
        order, labels = sorted(range(len(rows)), key=lambda row: -len(rows[row])), [0] * len(rows)
        while order:
            size = max(1, batch_tokens // len(rows[order[0]]))
            batch, order = order[:size], order[size:]
            inputs = tokenizer.pad({"input_ids": [rows[row] for row in batch]}, return_tensors="pt")
            for row, label in zip(batch, models[precision](**inputs).logits.argmax(1).tolist(), strict=True):
                labels[row] = label
        return labels

    def fastest(choices: Any, texts: list[str]) -> tuple[str, int]:
        return min(choices, key=lambda choice: min(seconds(predict, *choice, texts) for _ in range(2)))

    precision, _ = fastest(product(models, [512]), trial[: len(trial) // 2 + 1])
    choice = fastest(product([precision], [256, 512, 1_024, 2_048]), trial * 2)
    return f"DistilBERT, {precision}", partial(predict, *choice)


def trained_fasttext(texts: list[str], labels: list[Any], path: Path) -> Predict:
    def spaced(text: str) -> str:
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    ids = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    rows = path.with_suffix(".txt")
    rows.write_text("".join(f"__label__{ids[y]} {spaced(x)}\n" for x, y in zip(texts, labels, strict=True)))
    model = fasttext.train_supervised(str(rows), wordNgrams=2, dim=50, bucket=500_000, thread=1, verbose=0)
    model.save_model(str(path))
    return lambda batch: model.predict(list(map(spaced, batch)))


def start_up(*arguments: Any) -> float:
    """A new process that loads the model and labels one text, with the files in the disk cache."""
    run = partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return min(seconds(run), seconds(run))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", type=Path, help="a folder that `lstmix export --int8` wrote")
    parser.add_argument("data", type=Path, help="labelled texts")
    options = parser.parse_args()
    torch.set_num_threads(N_THREADS)
    data = read_dataset(options.data, ReadOptions())
    texts = head(data.texts, N_WORDS)
    rival, distilbert = fastest_distilbert(head(texts, N_TRIAL_WORDS))

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "fasttext.bin")
        # Each system's function, how often it reads the texts, and the command that starts it afresh.
        systems = {
            "lstmix": (
                load(options.export).predict,
                N_REPEATS,
                ["-m", "lstmix", "predict", options.export, "--text", texts[0]],
            ),
            "fastText": (
                trained_fasttext(data.texts[:2_000], data.labels[:2_000], saved),
                N_REPEATS,
                ["-c", START_FASTTEXT, saved],
            ),
            rival: (distilbert, 1, ["-c", START_DISTILBERT]),
        }
        rates = dict.fromkeys(systems, 0.0)
        for _, (name, (predict, n_repeats, _command)) in product(range(N_ROUNDS), systems.items()):
            rates[name] = max(rates[name], n_repeats * len(texts) / seconds(predict, texts * n_repeats))

        n_words = sum(len(text.split()) for text in texts) / len(texts)
        print(f"{len(texts):,} texts of {n_words:.0f} words on average, {N_THREADS} threads (fastText: 1)\n")
        print("| System | Texts a second | Times DistilBERT | One text, ms | Start-up, s |")
        print("|---|--:|--:|--:|--:|")
        for name, (predict, _, command) in systems.items():
            latency = statistics.median(seconds(predict, [text]) for text in texts[:N_SINGLE_TEXTS])
            print(
                f"| {name} | {rates[name]:,.0f} | {rates[name] / rates[rival]:,.0f} | {1e3 * latency:.2f} "
                f"| {start_up(*command):.2f} |"
            )


if __name__ == "__main__":
    main()
