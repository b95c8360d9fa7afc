"""A model from its files, whether they are in a folder or in a pickle."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import safetensors.numpy

from lstmix.core.arrays import Arrays, Floats
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.packing import EXPONENTS, unpacked
from lstmix.linear.model import LinearModel
from lstmix.linear.storage import linear_from
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.destination import (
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
    checksum,
    record_checksum,
)
from lstmix.model.head import Head
from lstmix.model.record import EARLIER_MIN_COUNT, FORMAT_VERSION, Record
from lstmix.model.second_opinion import SecondOpinion
from lstmix.model.shared_arrays import unshared
from lstmix.pretrained.onnx_encoder import OnnxEncoder
from lstmix.runtime.array_scorer import ArrayScorer, check_shapes
from lstmix.runtime.onnx_scorer import OnnxScorer
from lstmix.runtime.scorer import Scorer
from lstmix.tasks import task_named
from lstmix.text import tokenizer_type
from lstmix.text.tokenizer import Tokenizer

# The largest array. It is left packed.
_TABLE = "network.table"

# Gives a file's contents by its name, or `None` if there is no such file.
Read = Callable[[str], bytes | None]
# Gives a function that reads a file later, whatever becomes of its folder, or `None` if it cannot.
Hold = Callable[[str], Callable[[], bytes] | None]


def model_from(read: Read, device: str, origin: str, hold: Hold = lambda _: None) -> Classifier:
    """`origin` is what errors call the model. With `hold`, an encoder is read only when it is needed."""
    files = _Files(read, hold, origin)
    record = files.record()
    if not record.members:
        return files.model(record, device)
    members = [files.member(number, record, device) for number in range(1, len(record.members) + 1)]
    return Ensemble(record, files.history(), members)


def needs_torch(record: Record, device: str) -> bool:
    """Even where there is a GPU, "auto" predicts on the CPU: it is done before PyTorch would have started."""
    return bool(record.settings.vectors.contextual) or device not in ("auto", "cpu")


@dataclass
class _Files:
    """`encoders` has those of an ensemble's earlier members, by their two files' checksums and their cut."""

    read: Read
    hold: Hold
    origin: str
    checksums: dict[str, str] = field(default_factory=dict)
    encoders: dict[tuple[str, str, bool], OnnxEncoder] = field(default_factory=dict)

    def record(self) -> Record:
        with self._blaming(RECORD):
            fields = _fields(self._required(RECORD), self.origin)
            self.checksums = dict(fields.pop(CHECKSUMS, {}))
            # Users may edit the file. Until they do, it holds what was checked as it was written.
            is_unchanged = self.checksums.get(RECORD) == record_checksum(fields)
            record = Record.trusted(fields) if is_unchanged else Record.checked(fields)
        if record.format_version < 3 and record.settings.text.min_count == EARLIER_MIN_COUNT:
            return replace(record, asked=record.asked | {"text.min_count": None})
        return record

    def history(self) -> list[dict[str, Any]]:
        with self._blaming(HISTORY):
            return [json.loads(line) for line in (self.read(HISTORY) or b"").splitlines()]

    def member(self, number: int, ensemble: Record, device: str) -> Model:
        folder = MEMBER.format(number)
        files = _Files(
            lambda name: self.read(f"{folder}/{name}"),
            lambda name: self.hold(f"{folder}/{name}"),
            f"{self.origin}/{folder}",
        )
        files.encoders = self.encoders
        model = files.model(files.record(), device)
        with self._blaming(RECORD):
            if model.labels != ensemble.labels:
                raise ValueError(f"{folder} has other labels")
        return model

    def model(self, record: Record, device: str) -> Model:
        history = self.history()
        tokenizer = self._tokenizer(record)
        arrays = self._arrays()
        linear = self._linear(record, arrays) if record.calibration.linear else None
        scorer = self._scorer(record, tokenizer, arrays, device)
        model = Model(record, history, tokenizer, scorer, linear, self._initial_vectors())
        model.seen = arrays.get("seen", model.seen)
        model.dev_seen = arrays.get("dev_seen", model.dev_seen)
        if record.novelty:
            with self._blaming(WEIGHTS):
                model.novelty_weights = arrays["novelty"].reshape(len(tokenizer.ids), 2)
        if record.second_opinion:
            model.second_opinion = self._second_opinion(record, arrays)
        return model

    def _second_opinion(self, record: Record, arrays: Arrays) -> SecondOpinion:
        with self._blaming(WEIGHTS):
            head = Head(**_section(arrays, "head."))
            n_labels = len(record.labels)
            if (head.weights.shape, head.bias.shape) != ((head.centre.size, n_labels), (n_labels,)):
                raise ValueError("its arrays do not fit config.json")
        with self._blaming(HEAD_GRAPH):
            head_graph = self._required(HEAD_GRAPH) if record.export else None
        keeps_end = record.settings.text.clean
        if {ENCODER, ENCODER_TOKENIZER} <= self.checksums.keys():
            key = self.checksums[ENCODER], self.checksums[ENCODER_TOKENIZER], keeps_end
            if key not in self.encoders:
                self.encoders[key] = self._encoder(keeps_end)
            return SecondOpinion(self.encoders[key], head, head_graph)
        second = SecondOpinion(self._encoder(keeps_end), head, head_graph)
        with self._blaming(f"{ENCODER} or {ENCODER_TOKENIZER}"):
            second.logits(["a"])  # Using them is then the only check on the files.
        return second

    def _encoder(self, keeps_end: bool) -> OnnxEncoder:
        with self._blaming(ENCODER_TOKENIZER):
            tokenizer = self._required(ENCODER_TOKENIZER).decode()
        with self._blaming(ENCODER):
            return OnnxEncoder(
                self._later(ENCODER) or self._required(ENCODER), tokenizer, keeps_end=keeps_end
            )

    def _later(self, name: str) -> Callable[[], bytes] | None:
        """To read and check an encoder takes longer than all the rest of a load."""
        if not (read := self.hold(name)):
            return None
        files = replace(self, encoders={})  # A cycle would keep the file open after the model has gone.

        def checked() -> bytes:
            with files._blaming(name):
                content = read()
                files._check(name, content)
                return content

        return checked

    def _tokenizer(self, record: Record) -> Tokenizer:
        with self._blaming(TOKENIZER):
            saved = self._required(TOKENIZER).decode()
            kind = tokenizer_type(record.settings.text, has_entities=task_named(record.task).has_entities)
            tokenizer = kind(saved, record.settings.text, spells=bool(record.contextual))
            if TOKENIZER not in self.checksums:
                tokenizer.normalize("a")  # Using it is then the only check on the file.
        tokenizer.tags = record.tags
        return tokenizer

    def _arrays(self) -> Arrays:
        with self._blaming(WEIGHTS):
            stored = unshared(safetensors.numpy.load(self._required(WEIGHTS)), cache(self._graph))
            if not all(np.isfinite(array).all() for array in stored.values() if array.dtype.kind == "f"):
                raise ValueError("it holds numbers that are not finite")
            # A model of format 1 has no checksums. No layer is ever trained to nothing but zeros.
            if any(not array.any() for name, array in stored.items() if "weight" in name and "lstm" in name):
                raise ValueError("its weights are zeroed")
            table = {name: stored.pop(name) for name in (_TABLE, _TABLE + EXPONENTS) if name in stored}
            return unpacked(stored) | table

    def _graph(self, name: str) -> bytes:
        if name not in (GRAPH, HEAD_GRAPH):
            raise ValueError("it refers to a file that is no graph")
        with self._blaming(name):
            return self._required(name)

    def _linear(self, record: Record, arrays: Arrays) -> LinearModel:
        with self._blaming(WEIGHTS):
            return linear_from(_section(arrays, "linear."), record.make_task(), small=record.export == "int8")

    def _scorer(self, record: Record, tokenizer: Tokenizer, arrays: Arrays, device: str) -> Scorer:
        if record.export:
            with self._blaming(GRAPH):
                return OnnxScorer(self._required(GRAPH))
        settings = record.settings
        weights = _section(arrays, "network.")
        if needs_torch(record, device):
            with extra_needed():
                from lstmix.runtime.torch_scorer import load_features, load_network, moved

            features = load_features(settings, record.contextual, device, self.origin)
            with self._blaming(WEIGHTS):
                network = load_network(settings, tokenizer, len(record.labels), unpacked(weights), features)
            return moved(network, device)
        with self._blaming(WEIGHTS):
            table = (max(tokenizer.ids.values()) + 1, settings.vectors.width)
            n_tags = [len(tags) for tags in tokenizer.tags.values()]
            check_shapes(settings.network, weights, table, n_tags, len(record.labels))
            if any(array.dtype not in (np.float32, np.int8) for array in weights.values()):
                raise ValueError("its numbers are not float32")
            return ArrayScorer.of(settings, weights)

    def _initial_vectors(self) -> Floats | None:
        with self._blaming(INITIAL_VECTORS):
            content = self._checked(INITIAL_VECTORS)
            return unpacked(safetensors.numpy.load(content))["table"] if content else None

    def _required(self, name: str) -> bytes:
        if (content := self._checked(name)) is None:
            raise ValueError("it is missing")
        return content

    def _checked(self, name: str) -> bytes | None:
        if (content := self.read(name)) is not None:
            self._check(name, content)
        return content

    def _check(self, name: str, content: bytes) -> None:
        if name in self.checksums and checksum(content) != self.checksums[name]:
            raise ValueError("it has changed since it was written")

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        """Puts a failure down to the file `name`."""
        try:
            yield
        except (LstmixError, MemoryError):
            raise
        except Exception as error:  # tokenizers and safetensors raise nothing narrower.
            raise LstmixError(
                f"The model {self.origin} is damaged or incomplete: {name}: {_cause(error)}. "
                "Copy or train it again."
            ) from error


def _fields(content: bytes, origin: str) -> dict[str, Any]:
    """Those of a record, in today's format."""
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
    # The earliest models have no scale, and those that were made from them have it as null.
    vectors = fields["settings"]["vectors"]
    vectors["scale"] = vectors.get("scale") or 1.0
    # Format 3 only adds fields, whose defaults suit the earlier ones.
    return _from_format_1(fields) if fields["format_version"] == 1 else fields


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had whole words alone, made up no texts, and never refitted. Its arrays read as they are."""
    settings = fields["settings"]
    settings["text"]["pieces"] = False
    settings["teacher"]["made_up_tokens"] = 0
    settings["training"]["refit"] = False
    return fields


def _section(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _cause(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
