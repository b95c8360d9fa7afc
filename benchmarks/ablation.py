"""What each part of a trained model, and of its encoder's head, buys. Prints test errors as Markdown.

    python -m benchmarks.accuracy DATA_FOLDER everyday --systems lstmix --keep MODELS_FOLDER
    python -m benchmarks.ablation DATA_FOLDER MODELS_FOLDER

It trains no network. Each head is fitted anew, on the task's labelled rows.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.tasks import EVERYDAY, Task, load_task
from lstmix.core.arrays import Floats
from lstmix.model.classifier import Model
from lstmix.model.folder import load_model
from lstmix.model.second_opinion import VectorCache
from lstmix.teachers.heads import Evidence, Method, choose_method, fit_head
from lstmix.teachers.names import as_phrase

MAX_TEST_ROWS = 1_500


def model_scores(model: Model, texts: list[str], cache: VectorCache) -> dict[str, Floats]:
    sequences = model.tokenizer.encode(model.cleaned(texts)).sequences
    always = replace(model.record, second_opinion=replace(model.record.second_opinion, margin=1.0))
    return {
        "As saved": model.score(texts, cache).probabilities,
        "A second opinion on every text": replace(model, record=always).score(texts, cache).probabilities,
        "The small model alone": model.small().probabilities(texts),
        "The network alone": model.network.score(sequences),
        "The linear model alone": model.linear.logits(sequences),
    }


def head_scores(model: Model, task: Task, texts: list[str], cache: VectorCache) -> dict[str, Floats]:
    phrases = [as_phrase(label, "") for label in model.labels]
    rows, names, test = (
        cache.vectors(model.second_opinion.encoder, model.cleaned(some))
        for some in (task.texts, phrases, texts)
    )
    targets = model.task.targets(task.labels)
    ones = np.ones(len(rows), np.float32)
    evidence = Evidence(model.task, rows, targets, ones, names)
    chosen = choose_method(evidence, seed=0).method

    def logits(method: Method, first_layer: int = 0) -> Floats:
        head = fit_head(
            evidence._replace(vectors=rows[:, first_layer:], names=names[:, first_layer:]), method
        )
        return head.logits(test[:, first_layer:])

    return {
        "The head alone": logits(chosen),
        "That, without the lower layer": logits(chosen, first_layer=1),
        "Without the labels' names": logits(chosen._replace(name_rows=0)),
        "Without the correction": logits(chosen._replace(is_corrected=False)),
        "With a sphere for a covariance": logits(chosen._replace(shrinkage=1.0)),
    }


def errors(model: Model, task: Task) -> dict[str, float]:
    sample = np.random.default_rng(0).permutation(len(task.test_texts))[:MAX_TEST_ROWS]
    texts = [task.test_texts[row] for row in sample]
    truth = np.array(task.test_labels)[sample]
    cache = VectorCache()
    scores = model_scores(model, texts, cache) | head_scores(model, task, texts, cache)
    labels = np.array(model.labels)
    return {name: 100 * (labels[each.argmax(1)] != truth).mean() for name, each in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="see benchmarks/tasks.py")
    parser.add_argument("models", type=Path)
    options = parser.parse_args()
    columns = {}
    for name in EVERYDAY:
        model = load_model(options.models / f"{name}-0")
        if model.second_opinion:
            columns[name] = errors(model, load_task(options.data, name))
    print(f"| Test error, % | {' | '.join(columns)} | Mean |\n{'|---' * (len(columns) + 2)}|")
    for row in next(iter(columns.values())):
        values = [column[row] for column in columns.values()]
        print(f"| {row} | {' | '.join(f'{value:.2f}' for value in [*values, np.mean(values)])} |")


if __name__ == "__main__":
    main()
