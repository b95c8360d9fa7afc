"""Turns a model into its ONNX export, and checks the one against the other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.data import EntityPair, TaggedText
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.folder import model_files
from lstmix.model.reading import model_from
from lstmix.model.second_opinion import VectorCache, batches_of
from lstmix.runtime.onnx_scorer import OnnxScorer

_MAX_FP32_DIFFERENCE = 1e-3
# An int8 export's folder has its IDF weights in half precision.
_MAX_GRAPH_DIFFERENCE = 1e-2
_N_TRIAL_TEXTS = 500
_N_TRIED_ALONE = 8
_MAX_TRIAL_WORDS = 400


class Agreement(NamedTuple):
    """The share of texts that get the same labels, and the largest difference in any score."""

    labels: float
    difference: float


def export(model: Classifier, *, int8: bool) -> Classifier:
    """The export as it will be loaded, rounding and all."""
    if model.record.export:
        raise LstmixError("This model is an export already. Export the folder that training wrote.")
    return model_from(dict(model_files(_converted(model, int8))).get, "cpu", "that was exported")


def _converted(model: Classifier, int8: bool) -> Classifier:
    record = replace(model.record, export="int8" if int8 else "fp32")
    if isinstance(model, Ensemble):
        return replace(model, record=record, members=[_single(member, int8) for member in model.members])
    return _single(model, int8) if isinstance(model, Model) else model


def _single(model: Model, int8: bool) -> Model:
    if model.record.contextual:
        raise LstmixError(
            f"This model reads the contextual features of {model.record.settings.vectors.contextual}, "
            "which need PyTorch, so it cannot be exported. "
            f"A model that was trained with {option('encoder')} can."
        )
    # Only now, as the estimators import this module, and must predict without onnx.
    from lstmix.export.graph import build_graph
    from lstmix.export.head_graph import build_head_graph

    record = replace(model.record, export="int8" if int8 else "fp32")
    graph = build_graph(model, int8=int8)
    second = model.second_opinion
    if second and record.second_opinion:
        second = replace(second, head_graph=build_head_graph(second.head, record.second_opinion, model.task))
    return replace(
        model, record=record, network=OnnxScorer(graph), initial_vectors=None, second_opinion=second
    )


def agreement(source: Classifier, exported: Classifier, texts: list[str]) -> Agreement:
    """An fp32 export that differs is refused."""
    # Only the small model is converted. And by the least rounding, a text may gain or lose a second opinion.
    _check_small_model(source.small(), exported.small(), texts)
    same = []
    differences = []
    for batch in batches_of(texts):
        cache = VectorCache()
        expected = source.score(batch, cache).probabilities
        actual = exported.score(batch, cache).probabilities
        has_same_labels = (source.chosen(expected) == exported.chosen(actual)).all(1)
        same.append(has_same_labels & (source.answered(expected) == exported.answered(actual)))
        differences.append(abs(expected - actual).max())
    return Agreement(float(np.concatenate(same).mean()), float(np.max(differences)))


def _check_small_model(source: Classifier, exported: Classifier, texts: list[str]) -> None:
    """Over the texts in batches, and the first few alone."""
    expected = source.probabilities(texts)
    actual = exported.probabilities(texts)
    alone = np.concatenate([exported.probabilities([text]) for text in texts[:_N_TRIED_ALONE]])
    difference = float(np.maximum(abs(expected - actual).max(), abs(expected[: len(alone)] - alone).max()))
    for member in exported.models:
        _check_whole_graph(member, texts[:_N_TRIAL_TEXTS])
    if not difference <= (_MAX_FP32_DIFFERENCE if exported.record.export == "fp32" else 1):
        raise LstmixError(
            f"The export's scores differ from the model's by up to {difference:.2g}, so it was not written. "
            "Upgrade onnxruntime, and report this if it persists."
        )


def _check_whole_graph(exported: Model, texts: list[str]) -> None:
    """Other languages read the graph alone. Python adds the linear part itself, which is quicker."""
    if isinstance(exported.network, OnnxScorer):
        alone = exported.network.probabilities(exported.tokenizer.encode(exported.cleaned(texts)).sequences)
        if not (difference := abs(alone - exported.probabilities(texts)).max()) <= _MAX_GRAPH_DIFFERENCE:
            raise LstmixError(
                f"The graph's scores are up to {difference:.2g} from the model's, so it was not written. "
                "Upgrade onnxruntime, and report this if it persists."
            )


def trial_texts(model: Classifier) -> list[str]:
    """Texts of many lengths, made of the model's words at about their natural frequencies."""
    tokenizers = [member.tokenizer for member in model.models]
    words = [word for word in tokenizers[0].vocabulary[tokenizers[0].n_special :] if "<" not in word] or ["."]
    tags = {name: values for tokenizer in tokenizers for name, values in tokenizer.tags.items()}
    random = np.random.default_rng(0)
    has_entities = model.task.has_entities

    def draw(values: Sequence[str], n: int) -> list[str]:
        return [values[int(rank) - 1] for rank in (len(values) + 1) ** random.random(n)]

    def text(n: int) -> str:
        if not has_entities:
            return " ".join(draw(words, n))
        e1, e2 = (range(place, place + 1) for place in random.choice(n, 2, replace=False))
        pos, ner = (draw(tags[name], n) if tags else None for name in ("pos", "ner"))
        return TaggedText.of(EntityPair(draw(words, n), e1, e2, pos=pos, ner=ner))

    lengths = np.geomspace(1 + has_entities, _MAX_TRIAL_WORDS, _N_TRIAL_TEXTS).round().astype(int)
    return [text(n) for n in random.permutation(lengths)]
