"""The model folder: arrays and JSON, never pickle. `docs/architecture.md` describes the format."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from lstmix.core.arrays import Arrays
from lstmix.core.errors import LstmixError
from lstmix.core.folders import held, read_folder, write_folder
from lstmix.core.messages import either
from lstmix.core.packing import packed
from lstmix.linear.storage import linear_arrays
from lstmix.model.card import model_card
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.destination import (
    CARD,
    CHECKSUMS,
    ENCODER,
    ENCODER_TOKENIZER,
    GRAPH,
    HEAD_GRAPH,
    HISTORY,
    INITIAL_VECTORS,
    MEMBER,
    RECORD,
    TOKENIZER,
    WEIGHTS,
    check_destination,
    checksum,
    record_checksum,
)
from lstmix.model.reading import model_from
from lstmix.model.record import FORMAT_VERSION
from lstmix.model.second_opinion import contents_of
from lstmix.model.shared_arrays import shared
from lstmix.runtime.onnx_scorer import OnnxScorer


def save_model(model: Classifier, path: Path, *, overwrite: bool = False) -> None:
    """`overwrite` replaces an earlier model, and never anything else."""
    write_folder(path, model_files(model), lambda: check_destination(path, overwrite=overwrite))


def check_beside(model: Classifier, out: Path) -> None:
    """For what is made from a model, and must not replace it."""
    if model.folder and out.resolve().is_relative_to(model.folder.resolve()):
        name = either(command="--out", python=str(out))
        raise LstmixError(f"{name} is, or is inside, the model {model.folder}. Name a new folder beside it.")


def load_model(path: Path, device: str = "auto", *, whole: bool = False) -> Classifier:
    """`whole` also reads the files that prediction does not need, so that the model can be saved again."""
    model = read_folder(path, lambda folder: _load(folder, device, whole))
    model.folder = path
    return model


def _load(path: Path, device: str, whole: bool) -> Classifier:
    if not path.is_dir():
        writer = either(command="`lstmix train --out`", python="`save` or `lstmix train`")
        raise LstmixError(f"There is no model folder at {path}. Pass the folder that {writer} wrote.")
    if not (path / RECORD).is_file():
        raise LstmixError(
            f"{path} is not an lstmix model: it has no {RECORD}. Pass the folder that training wrote."
        )

    def read(name: str) -> bytes | None:
        wanted = whole or not name.endswith((HISTORY, INITIAL_VECTORS))
        return (path / name).read_bytes() if wanted and (path / name).exists() else None

    return model_from(read, device, str(path), lambda name: None if whole else held(path / name))


def model_version(model: Classifier) -> str:
    """A short hash of the files that decide the model's answers."""
    import hashlib  # Only now, as it loads OpenSSL.

    digest = hashlib.sha256()
    for each in (model, *model.models):
        digest.update(json.dumps(each.record.to_json()).encode())
    for member in model.models:
        for _, content in _contents(replace(member, initial_vectors=None)):
            digest.update(content)
    return digest.hexdigest()[:12]


def model_files(model: Classifier) -> Iterator[tuple[str, bytes]]:
    contents = dict(_contents(model)) if isinstance(model, Model) else {}
    fields = model.record.to_json() | {"format_version": FORMAT_VERSION}
    checksums = {name: checksum(content) for name, content in contents.items()}
    fields[CHECKSUMS] = {RECORD: record_checksum(fields), **checksums}
    yield RECORD, (json.dumps(fields, indent=2, ensure_ascii=False) + "\n").encode()
    yield HISTORY, "".join(json.dumps(line) + "\n" for line in model.history).encode()
    yield CARD, model_card(model.record).encode()
    yield from contents.items()
    if isinstance(model, Ensemble):
        yield from _member_files(model)


def _member_files(ensemble: Ensemble) -> Iterator[tuple[str, bytes]]:
    """Only the first member that has an encoder holds its files. The others name it by its checksums."""
    stored = set()
    for number, member in enumerate(ensemble.members, 1):
        files = dict(model_files(member))
        if second := member.second_opinion:
            if contents_of(second.encoder) in stored:
                del files[ENCODER], files[ENCODER_TOKENIZER]
            stored.add(contents_of(second.encoder))
        yield from ((f"{MEMBER.format(number)}/{name}", content) for name, content in files.items())


def _arrays(model: Model) -> Arrays:
    arrays = {f"network.{name}": array for name, array in model.network.arrays().items()}
    if model.linear:
        parts = linear_arrays(model.linear, small=model.record.export == "int8")
        arrays |= {f"linear.{name}": array for name, array in parts.items()}
    if len(model.seen):
        arrays["seen"] = model.seen
    if len(model.dev_seen):
        arrays["dev_seen"] = model.dev_seen
    if model.novelty_weights is not None:
        arrays["novelty"] = model.novelty_weights
    if model.second_opinion:
        arrays |= {f"head.{name}": array for name, array in vars(model.second_opinion.head).items()}
    return arrays


def _contents(model: Model) -> Iterator[tuple[str, bytes]]:
    arrays = _arrays(model)
    graphs = {GRAPH: model.network.graph} if isinstance(model.network, OnnxScorer) else {}
    if second := model.second_opinion:
        yield ENCODER, second.encoder.graph
        yield ENCODER_TOKENIZER, second.encoder.tokenizer.encode()
        if second.head_graph:
            yield HEAD_GRAPH, second.head_graph
            graphs[HEAD_GRAPH] = second.head_graph
    if model.record.export == "int8":
        arrays = shared(arrays, graphs)
    yield WEIGHTS, safetensors.numpy.save(packed(arrays))
    yield TOKENIZER, model.tokenizer.to_json().encode()
    if isinstance(model.network, OnnxScorer):
        yield GRAPH, model.network.graph
    if model.initial_vectors is not None:
        first = packed({"table": model.initial_vectors})
        if first["table"].dtype == np.float32:
            first["table"] = first["table"].astype(np.float16)
        yield INITIAL_VECTORS, safetensors.numpy.save(first)
