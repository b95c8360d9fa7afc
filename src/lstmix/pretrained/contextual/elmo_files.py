"""Reads and checks ELMo's published files: options in JSON, and weights in HDF5."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field, ValidationError
from torch import Tensor

from lstmix.core.errors import LstmixError, extra_needed

_OPTIONS = "*options.json"
_WEIGHTS = "*.hdf5"
_N_CHARACTERS = 261
# HDF5 lets a tiny file declare any size. The largest published ELMo has 94 million weights.
_MAX_WEIGHTS = 1_000_000_000
_MAX_OPTIONS_BYTES = 1_000_000

_Size = Annotated[int, Field(ge=1, le=16_384)]
_Clip = Annotated[float, Field(gt=0, le=1e30)]


class _Lstm(BaseModel):
    dim: _Size
    projection_dim: _Size
    n_layers: int = Field(ge=1, le=16)
    cell_clip: _Clip | None = None
    proj_clip: _Clip | None = None
    use_skip_connections: bool


class _Embedding(BaseModel):
    dim: int = Field(ge=1, le=1_024)


class _CharCnn(BaseModel):
    activation: Literal["relu", "tanh"]
    embedding: _Embedding
    filters: list[tuple[_Size, _Size]] = Field(min_length=1, max_length=64)
    n_highway: int = Field(ge=0, le=16)
    max_characters_per_token: int = Field(ge=3, le=256)


class Options(BaseModel):
    """The options that inference needs, under their published names. A filter is (width, count)."""

    lstm: _Lstm
    char_cnn: _CharCnn


def cell_name(direction: int, layer: int) -> str:
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def holds_elmo(folder: Path) -> bool:
    """Either file is enough, so that the lack of the other is reported as such."""
    return bool(_files(folder, _WEIGHTS) or (_files(folder, _OPTIONS) and not _files(folder, "config.json")))


def read_elmo(folder: Path) -> tuple[Options, dict[str, Tensor]]:
    """The options, and the weights by their HDF5 names. Matrices are [input, output]."""
    options_path = _only_file(folder, _OPTIONS)
    weights_path = _only_file(folder, _WEIGHTS)
    with extra_needed("elmo"):
        import h5py
    options = _read_options(options_path)
    try:
        with h5py.File(weights_path, "r") as file:
            if problem := _mismatch(file, options):
                raise LstmixError(
                    f"{weights_path} does not match {options_path.name}: {problem}. "
                    "Use the two files that were published together."
                )
            return options, {name: _read_weight(file[name]) for name in _shapes(options)}
    except LstmixError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise LstmixError(
            f"Cannot read ELMo's weights {weights_path}: {error}. Download them again."
        ) from error


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_file() and not path.name.startswith("."))


def _only_file(folder: Path, pattern: str) -> Path:
    paths = _files(folder, pattern)
    if len(paths) > 1 and pattern == _WEIGHTS:  # bilm-tf writes embeddings to HDF5 too.
        paths = _files(folder, f"*weights{pattern}") or paths
    if len(paths) != 1:
        raise LstmixError(
            f"An ELMo folder needs one {pattern} file, but {folder} has {len(paths) or 'none'}. "
            "Put one model's options and weights in a folder of their own."
        )
    return paths[0]


def _read_options(path: Path) -> Options:
    def refusal(problem: object) -> LstmixError:
        return LstmixError(f"Cannot use ELMo's options {path}: {problem}. Download them again.")

    try:
        with path.open("rb") as file:
            options = Options.model_validate_json(file.read(_MAX_OPTIONS_BYTES).removeprefix(b"\xef\xbb\xbf"))
    except OSError as error:
        raise refusal(error.strerror) from error
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}") from error
    if max(width for width, _ in options.char_cnn.filters) > options.char_cnn.max_characters_per_token:
        raise refusal("a filter is wider than max_characters_per_token")
    if (n_weights := sum(map(math.prod, _shapes(options).values()))) > _MAX_WEIGHTS:
        raise refusal(f"they declare {n_weights:,} weights, and the limit is {_MAX_WEIGHTS:,}")
    return options


def _shapes(options: Options) -> dict[str, tuple[int, ...]]:
    cnn = options.char_cnn
    cell = options.lstm.dim
    projection = options.lstm.projection_dim
    n_filters = sum(count for _, count in cnn.filters)
    shapes: dict[str, tuple[int, ...]] = {
        "char_embed": (_N_CHARACTERS, cnn.embedding.dim),
        "CNN_proj/W_proj": (n_filters, projection),
        "CNN_proj/b_proj": (projection,),
    }
    for index, (width, count) in enumerate(cnn.filters):
        shapes[f"CNN/W_cnn_{index}"] = (1, width, cnn.embedding.dim, count)
        shapes[f"CNN/b_cnn_{index}"] = (count,)
    for index in range(cnn.n_highway):
        for branch in ("carry", "transform"):
            shapes[f"CNN_high_{index}/W_{branch}"] = (n_filters, n_filters)
            shapes[f"CNN_high_{index}/b_{branch}"] = (n_filters,)
    for name in (
        cell_name(direction, layer) for direction in (0, 1) for layer in range(options.lstm.n_layers)
    ):
        shapes[f"{name}/W_0"] = (2 * projection, 4 * cell)
        shapes[f"{name}/B"] = (4 * cell,)
        shapes[f"{name}/W_P_0"] = (cell, projection)
    return shapes


def _mismatch(file: Any, options: Options) -> str | None:
    for name, shape in _shapes(options).items():
        found = getattr(file.get(name), "shape", None)
        if found != shape:
            return f"{name} is missing" if found is None else f"{name} has shape {found}, not {shape}"
    beyond = (cell_name(0, options.lstm.n_layers), f"CNN_high_{options.char_cnn.n_highway}")
    return next((f"{name} is a layer too many" for name in beyond if name in file), None)


def _read_weight(dataset: Any) -> Tensor:
    if dataset.dtype.kind != "f" or dataset.external or not dataset.id.get_storage_size():
        raise ValueError(f"{dataset.name} holds no floating-point values")
    values = np.asarray(dataset, dtype=np.float32)
    if not np.isfinite(values).all():
        raise ValueError(f"{dataset.name} has values that are not finite")
    return torch.from_numpy(values)
