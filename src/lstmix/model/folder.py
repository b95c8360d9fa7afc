"""The model folder: arrays and JSON, never pickle. `docs/architecture.md` describes the format."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import tokenizers
from pydantic import ValidationError

from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.files import write_folder
from lstmix.linear.storage import linear_arrays, linear_from
from lstmix.model.card import model_card
from lstmix.model.classifier import Classifier, Ensemble, Model, Scorer
from lstmix.model.destination import CARD, GRAPH, HISTORY, INITIAL_VECTORS, MEMBER, RECORD, TOKENIZER, WEIGHTS
from lstmix.model.record import FORMAT_VERSION, Record
from lstmix.runtime.onnx_scorer import OnnxNetwork
from lstmix.text.entities import PairTokenizer
from lstmix.text.words import Tokenizer

Arrays = dict[str, np.ndarray]


def save_model(model: Classifier, path: Path) -> None:
    """Replaces the folder at `path`, so call `check_destination` first."""
    write_folder(path, model_files(model))


def load_model(path: Path, device: str = "auto", *, whole: bool = False) -> Classifier:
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
        wanted = whole or not name.endswith((HISTORY, INITIAL_VECTORS))
        return (path / name).read_bytes() if wanted and (path / name).exists() else None

    return model_from(read, device, str(path))


def model_files(model: Classifier) -> Iterator[tuple[str, bytes]]:
    yield RECORD, (model.record.model_dump_json(indent=2) + "\n").encode()
    yield HISTORY, "".join(json.dumps(line) + "\n" for line in model.history).encode()
    yield CARD, model_card(model.record).encode()
    if isinstance(model, Ensemble):
        for number, member in enumerate(model.members, 1):
            yield from ((f"{MEMBER.format(number)}/{name}", content) for name, content in model_files(member))
    if not isinstance(model, Model):
        return
    arrays = {f"network.{name}": array for name, array in model.network.arrays().items()}
    if model.linear:
        parts = linear_arrays(model.linear, small=model.record.export == "int8")
        arrays |= {f"linear.{name}": array for name, array in parts.items()}
    yield WEIGHTS, safetensors.numpy.save(arrays)
    yield TOKENIZER, model.tokenizer.backend.to_str().encode()
    if isinstance(model.network, OnnxNetwork):
        yield GRAPH, model.network.graph
    if model.initial_vectors is not None:
        yield INITIAL_VECTORS, safetensors.numpy.save({"table": model.initial_vectors.astype(np.float16)})


def model_from(
    read: Callable[[str], bytes | None], device: str, origin: str, *, is_member: bool = False
) -> Classifier:
    """`read` gives a file's contents by its name, or `None` if there is no such file."""
    name = RECORD

    def member(folder: str) -> Model:
        model = model_from(
            lambda file: read(f"{folder}/{file}"), device, f"{origin}/{folder}", is_member=True
        )
        if not isinstance(model, Model) or model.labels != record.labels:
            raise ValueError(f"{folder} has other labels")
        return model

    def required() -> bytes:
        if (content := read(name)) is None:
            raise ValueError("it is missing")
        return content

    try:
        record = _record(required(), origin)
        name = HISTORY
        history = [json.loads(line) for line in (read(name) or b"").splitlines()]
        if record.members and not is_member:
            name = RECORD
            return Ensemble(
                record, history, [member(MEMBER.format(n + 1)) for n in range(len(record.members))]
            )
        name = TOKENIZER
        tokenizer = _tokenizer(record, required())
        name = WEIGHTS
        arrays = safetensors.numpy.load(required())
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
        linear = linear_from(_section(arrays, "linear."), record) if record.calibration.linear else None
        if record.export:
            name = GRAPH
            network: Scorer = OnnxNetwork(required())
        else:
            with extra_needed():
                from lstmix.runtime.torch_scorer import load_network

            network = load_network(
                record, max(tokenizer.ids.values()) + 1, _section(arrays, "network."), device, origin
            )
        name = INITIAL_VECTORS
        initial = safetensors.numpy.load(content)["table"] if (content := read(name)) else None
    except LstmixError:
        raise
    except Exception as error:  # tokenizers and safetensors raise nothing narrower.
        raise LstmixError(
            f"The model {origin} is damaged or incomplete: {name}: {_cause(error)}. Copy or train it again."
        ) from error
    return Model(record, history, tokenizer, network, linear, initial)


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


def _section(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
