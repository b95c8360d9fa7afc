"""The model folder: arrays and JSON, never pickle. `docs/architecture.md` describes the format."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import tokenizers
import torch
from pydantic import ValidationError

from lstmix.errors import LstmixError
from lstmix.model.atomic import write_folder
from lstmix.model.card import model_card
from lstmix.model.classifier import Model
from lstmix.model.destination import CARD, HISTORY, INITIAL_VECTORS, RECORD, TOKENIZER, WEIGHTS
from lstmix.model.record import FORMAT_VERSION, Record
from lstmix.nn.contextual import Features, open_features
from lstmix.nn.hardware import choose_device
from lstmix.nn.network import Network
from lstmix.text.ngrams import DOCUMENT_ZONES, RELATION_ZONES, LinearModel, Ngrams
from lstmix.text.pairs import PairTokenizer
from lstmix.text.tokenizer import Tokenizer

Arrays = dict[str, np.ndarray]


def save_model(model: Model, path: Path) -> None:
    """Replaces the folder at `path`, so call `check_destination` first."""
    write_folder(path, model_files(model))


def load_model(path: Path, device: str = "auto", *, whole: bool = False) -> Model:
    """`whole` also reads the files that prediction does not need, so that the model can be saved again."""
    if not path.is_dir():
        raise LstmixError(
            f"There is no model folder at {path}. Pass the folder that `lstmix train --out` wrote."
        )
    if not (path / RECORD).is_file():
        raise LstmixError(
            f"{path} is not an lstmix model: it has no {RECORD}. Pass the folder that training wrote."
        )

    def read(name: str) -> bytes | None:
        wanted = whole or name not in (HISTORY, INITIAL_VECTORS)
        return (path / name).read_bytes() if wanted and (path / name).exists() else None

    return model_from(read, device, str(path))


def model_files(model: Model) -> Iterator[tuple[str, bytes]]:
    arrays = {f"network.{name}": value.cpu().numpy() for name, value in model.network.state_dict().items()}
    if linear := model.linear:
        parts = {"weights": linear.weights, "bias": linear.bias, **vars(linear.ngrams)}
        arrays |= {
            f"linear.{name}": np.ascontiguousarray(value) for name, value in parts.items() if name != "zones"
        }
    yield RECORD, (model.record.model_dump_json(indent=2) + "\n").encode()
    yield WEIGHTS, safetensors.numpy.save(arrays)
    yield TOKENIZER, model.tokenizer.backend.to_str().encode()
    yield HISTORY, "".join(json.dumps(line) + "\n" for line in model.history).encode()
    yield CARD, model_card(model.record).encode()
    if model.initial_vectors is not None:
        yield INITIAL_VECTORS, safetensors.numpy.save({"table": model.initial_vectors.astype(np.float16)})


def model_from(read: Callable[[str], bytes | None], device: str, origin: str) -> Model:
    """`read` gives a file's contents by its name, or `None` if there is no such file."""
    target, name = choose_device(device), RECORD

    def required() -> bytes:
        if (content := read(name)) is None:
            raise ValueError("it is missing")
        return content

    try:
        record = _record(required(), origin)
        name = TOKENIZER
        tokenizer = _tokenizer(record, required())
        name = WEIGHTS
        arrays = safetensors.numpy.load(required())
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
        network, linear = (
            _network(record, tokenizer, arrays, _features(record, target, origin)),
            _linear(record, arrays),
        )
        name = HISTORY
        history = [json.loads(line) for line in (read(name) or b"").splitlines()]
        name = INITIAL_VECTORS
        initial = safetensors.numpy.load(content)["table"] if (content := read(name)) else None
    except LstmixError:
        raise
    except Exception as error:  # tokenizers and safetensors raise nothing narrower.
        raise LstmixError(
            f"The model {origin} is damaged or incomplete: {name}: {_cause(error)}. Copy or train it again."
        ) from error
    return Model(record, tokenizer, network.to(target), linear, history, initial)


def _record(content: bytes, origin: str) -> Record:
    fields = json.loads(content)
    if not isinstance(fields, dict) or "lstmix_version" not in fields:
        raise LstmixError(
            f"{origin} is not an lstmix model: its {RECORD} is another program's. Check the path."
        )
    if fields["format_version"] > FORMAT_VERSION:
        raise LstmixError(
            f"The model {origin} has format {fields['format_version']}, and this lstmix reads formats up to "
            f"{FORMAT_VERSION}. Upgrade lstmix."
        )
    return Record.model_validate(fields)


def _tokenizer(record: Record, content: bytes) -> Tokenizer:
    kind = PairTokenizer if record.task == "relation" else Tokenizer
    tokenizer = kind(
        tokenizers.Tokenizer.from_buffer(content), record.settings.text, spells=bool(record.contextual)
    )
    tokenizer.tags = {str(name): tags for name, tags in record.tags.items()}
    return tokenizer


def _features(record: Record, device: torch.device, origin: str) -> Features | None:
    if not (source := record.settings.vectors.contextual):
        return None
    needs = f"The model {origin} needs the contextual features of {source}"
    advice = f"If they have moved, correct vectors.contextual in its {RECORD}."
    try:
        features = open_features(source, device, cache_bytes=0)
    except LstmixError as error:
        raise LstmixError(f"{needs}. {error} {advice}") from error
    if features.fingerprint != record.contextual:
        raise LstmixError(f"{needs}, and the weights there are not those that it learned from. {advice}")
    return features


def _network(record: Record, tokenizer: Tokenizer, arrays: Arrays, features: Features | None) -> Network:
    settings, n_words = record.settings, max(tokenizer.backend.get_vocab().values()) + 1
    # Built without memory, so that sizes which the weights do not bear out cost nothing.
    with torch.device("meta"):
        network = Network(
            settings.network,
            n_words,
            settings.vectors.width,
            len(record.labels),
            [len(tags) for tags in record.tags.values()],
            features,
        )
    weights = {name: torch.from_numpy(array).float() for name, array in _section(arrays, "network.").items()}
    if {name: w.shape for name, w in weights.items()} != {
        name: w.shape for name, w in network.named_parameters()
    }:
        raise ValueError(f"its arrays do not fit {RECORD} and {TOKENIZER}")
    network.load_state_dict(weights, assign=True)
    return network


def _linear(record: Record, arrays: Arrays) -> LinearModel | None:
    if not record.calibration.linear:
        return None
    parts = _section(arrays, "linear.")
    zones = RELATION_ZONES if record.task == "relation" else DOCUMENT_ZONES
    ngrams = Ngrams(zones, parts["word_idf"], parts["pairs"], parts["pair_idf"])
    shapes = parts["weights"].shape, parts["bias"].shape, ngrams.pair_idf.shape
    if shapes != ((ngrams.n_features, len(record.labels)), (len(record.labels),), ngrams.pairs.shape):
        raise ValueError(f"its arrays do not fit {RECORD}")
    return LinearModel(ngrams, parts["weights"], parts["bias"])


def _section(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
