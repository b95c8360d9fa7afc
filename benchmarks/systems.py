"""lstmix and its peers, each as a function that trains it on a task. No peer is tuned to a task."""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

from benchmarks.tasks import Task
from lstmix import load
from lstmix.cli.allocator import keep_freed_memory
from lstmix.pretrained.defaults import ENGLISH, default_encoder

# SetFit's own default, every pair of rows, would take hours on two cores.
_SETFIT_STEPS = 200
_MAX_ENCODER_TOKENS = 256


@dataclass(frozen=True)
class Trained:
    """`predict` gives each text's label and, if the system has one, its confidence."""

    predict: Callable[[list[str]], tuple[np.ndarray, np.ndarray | None]]
    n_bytes: int


def train_lstmix(task: Task, seed: int, folder: Path, flags: list[str], keep: Path | None) -> Trained:
    rows = [*zip(task.texts, task.labels, strict=True), *((text, None) for text in task.unlabeled)]
    data, out = folder / "rows.jsonl", (keep or folder) / f"{task.name}-{seed}"
    data.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    command = [sys.executable, "-m", "lstmix", "train", data, "--out", out, "--seed", seed, *flags]
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    model = load(out)

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        scores = model.predict_proba(texts)
        return model.classes_[scores.argmax(1)], scores.max(1)

    return Trained(predict, sum(file.stat().st_size for file in out.iterdir()))


def train_svm(task: Task, seed: int, _: Path) -> Trained:
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
    )
    model = make_pipeline(features, LinearSVC(random_state=seed)).fit(task.texts, task.labels)
    return Trained(lambda texts: (model.predict(texts), None), len(pickle.dumps(model)))


def spaced(text: str) -> str:
    """fastText splits only at spaces, and keeps case."""
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def fit_fasttext(texts: list[str], labels: list[Any], out: Path, *, epochs: int, seed: int) -> Any:
    """Its labels are numbers, in the order of `np.unique`."""
    import fasttext

    ids = np.unique(labels, return_inverse=True)[1]
    data = out.with_suffix(".txt")
    data.write_text("".join(f"__label__{i} {spaced(text)}\n" for i, text in zip(ids, texts, strict=True)))
    # With fewer than ten threads it leaves some of its weights unset, and can meet a NaN there.
    options = {"lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 500_000, "thread": 10, "verbose": 0}
    model = fasttext.train_supervised(str(data), epoch=epochs, seed=seed, **options)
    model.save_model(str(out))
    return model


def train_fasttext(task: Task, seed: int, folder: Path) -> Trained:
    out = folder / "model.bin"
    names = np.unique(task.labels)
    # Its default of five epochs learns nothing from a few hundred rows.
    epochs = max(25, 200_000 // len(task.texts))
    model = fit_fasttext(task.texts, task.labels, out, epochs=epochs, seed=seed)

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        labels, scores = model.predict([spaced(text) for text in texts])
        return names[[int(row[0].removeprefix("__label__")) for row in labels]], np.concatenate(scores)

    return Trained(predict, out.stat().st_size)


def open_encoder(name: str, max_tokens: int) -> Any:
    """A `SentenceTransformer`, without two things that can halve its speed.

    glibc gives each batch's memory back to the system. And MKL, which PyTorch takes for a linear layer, is
    half as fast as oneDNN on AMD's processors.
    """
    import torch
    from sentence_transformers import SentenceTransformer
    from torch.utils.mkldnn import to_mkldnn

    keep_freed_memory()
    encoder = SentenceTransformer(name, device="cpu").eval()
    encoder.max_seq_length = min(encoder.max_seq_length, max_tokens)
    if torch.backends.mkldnn.is_available():
        to_mkldnn(encoder[0].auto_model.encoder)
    return encoder


def fit_head(task: Task, encode: Callable[[list[str]], np.ndarray], n_bytes: int = 0) -> Trained:
    """Logistic regression on an encoder's vectors."""
    head = _head().fit(encode(task.texts), task.labels)

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        scores = head.predict_proba(encode(texts))
        return head.classes_[scores.argmax(1)], scores.max(1)

    return Trained(predict, n_bytes)


def train_encoder(task: Task, _: int, __: Path) -> Trained:
    """lstmix's own encoder, under logistic regression."""
    name, prompt = encoder_and_prompt(task)
    encoder = open_encoder(name, _MAX_ENCODER_TOKENS)
    n_bytes = sum(4 * weight.numel() for weight in [*encoder.parameters(), *encoder.buffers()])
    return fit_head(task, partial(encoder.encode, prompt=prompt), n_bytes)


def train_setfit(task: Task, seed: int, folder: Path) -> Trained:
    """The same encoder and head, with the encoder first tuned on pairs of rows."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    name, prompt = encoder_and_prompt(task)
    model = SetFitModel.from_pretrained(name, device="cpu")
    model.model_head = _head()
    names, ids = np.unique(task.labels, return_inverse=True)
    rows = Dataset.from_dict({"text": [prompt + text for text in task.texts], "label": ids})
    arguments = TrainingArguments(
        output_dir=str(folder), max_steps=_SETFIT_STEPS, num_iterations=20, seed=seed, report_to="none",
        save_strategy="no", show_progress_bar=False,
    )  # fmt: skip
    with redirect_stdout(sys.stderr):
        Trainer(model=model, args=arguments, train_dataset=rows).train()

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        scores = model.predict_proba([prompt + text for text in texts], as_numpy=True)
        return names[scores.argmax(1)], scores.max(1)

    return Trained(predict, sum(weight.nbytes for weight in model.model_body.parameters()))


def encoder_and_prompt(task: Task) -> tuple[str, str]:
    name = default_encoder(task.texts)
    return name, "query: " if name == ENGLISH else ""


def _head() -> Pipeline:
    return make_pipeline(StandardScaler(with_std=False), Normalizer(), LogisticRegression(C=30, max_iter=300))
