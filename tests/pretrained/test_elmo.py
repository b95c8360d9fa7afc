import json
import os
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from lstmix import LstmixError
from lstmix.pretrained.contextual import open_features

CPU = torch.device("cpu")
OPTIONS, WEIGHTS = "elmo_2x6_4_options.json", "elmo_2x6_4_weights.hdf5"
CELL = "RNN_{}/RNN/MultiRNNCell/Cell{}/LSTMCell/"
TEXTS = [["the", "café", "", "was", "unbelievably-good", "the"], ["no"], ["no", "\ud800", "goal"]]

needs_data = pytest.mark.skipif(
    "LSTMIX_DATA" not in os.environ, reason="LSTMIX_DATA does not name the data folder"
)


def write_options(folder, lstm=(), cnn=()):
    """The clips are low enough to bind."""
    sizes = {"dim": 6, "projection_dim": 4, "n_layers": 2, "cell_clip": 0.8, "proj_clip": 0.5}
    filters = {"embedding": {"dim": 3}, "filters": [[1, 2], [3, 5]], "n_highway": 2, "n_characters": 262}
    options = {
        "lstm": {**sizes, "use_skip_connections": True, **dict(lstm)},
        "char_cnn": {**filters, "activation": "relu", "max_characters_per_token": 10, **dict(cnn)},
    }
    (folder / OPTIONS).write_text(json.dumps(options))


@pytest.fixture
def weights():
    shapes = {"char_embed": (261, 3), "CNN_proj/W_proj": (7, 4), "CNN_proj/b_proj": (4,)}
    for k, (width, count) in enumerate([(1, 2), (3, 5)]):
        shapes |= {f"CNN/W_cnn_{k}": (1, width, 3, count), f"CNN/b_cnn_{k}": (count,)}
        for branch in ("carry", "transform"):
            shapes |= {f"CNN_high_{k}/W_{branch}": (7, 7), f"CNN_high_{k}/b_{branch}": (7,)}
        for cell in (CELL.format(0, k), CELL.format(1, k)):
            shapes |= {cell + "W_0": (8, 24), cell + "B": (24,), cell + "W_P_0": (6, 4)}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.6, shape).astype(np.float32) for name, shape in shapes.items()}


@pytest.fixture
def folder(tmp_path, weights):
    write_options(tmp_path)
    with h5py.File(tmp_path / WEIGHTS, "w") as file:
        file.update(weights)
    return tmp_path


def reference(w, words, activation, skips):
    """One word and one step at a time."""

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def word_vector(spelling):
        letters = w["char_embed"][[258, *spelling[:8], 259, *[260] * 8][:10]].astype(float)
        x = []
        for k, width in enumerate([1, 3]):
            kernel = w[f"CNN/W_cnn_{k}"][0]
            responses = [np.einsum("we,wec->c", letters[t : t + width], kernel) for t in range(11 - width)]
            x.extend(np.max(responses, axis=0) + w[f"CNN/b_cnn_{k}"])
        x = np.tanh(x) if activation == "tanh" else np.maximum(x, 0)
        for high in ("CNN_high_0/", "CNN_high_1/"):
            gate = sigmoid(x @ w[high + "W_carry"] + w[high + "b_carry"])
            x = gate * np.maximum(x @ w[high + "W_transform"] + w[high + "b_transform"], 0) + (1 - gate) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def lstm(inputs, cell):
        c, h = np.zeros(6), np.zeros(4)
        for x in inputs:
            i, j, f, o = np.split(np.concatenate([x, h]) @ w[cell + "W_0"] + w[cell + "B"], 4)
            c = np.clip(sigmoid(f + 1) * c + sigmoid(i) * np.tanh(j), -0.8, 0.8)
            h = np.clip((sigmoid(o) * np.tanh(c)) @ w[cell + "W_P_0"], -0.5, 0.5)
            yield h

    def stack(inputs, direction):
        first = np.array([*lstm(inputs, CELL.format(direction, 0))])
        second = np.array([*lstm(first, CELL.format(direction, 1))])
        return np.stack([inputs, first, second + skips * first], axis=1)

    vectors = np.array([word_vector(s) for s in [[256], *(x.encode(errors="ignore") for x in words), [257]]])
    return np.concatenate([stack(vectors, 0), stack(vectors[::-1], 1)[::-1]], axis=2)[1:-1]


@pytest.mark.parametrize(("activation", "skips"), [("relu", True), ("tanh", False)])
def test_a_batch_matches_numpy_on_each_text_alone(folder, weights, activation, skips):
    write_options(folder, {"use_skip_connections": skips}, {"activation": activation})
    features = open_features(str(folder), CPU, cache_bytes=0)
    features([["leaves", "no", "state"]])
    states = features(TEXTS)
    assert states.shape == (6, 3, features.n_layers, features.width) == (6, 3, 3, 8)
    for column, text in enumerate(TEXTS):
        expected = reference(weights, text, activation, skips)
        np.testing.assert_allclose(states[: len(text), column], expected, atol=1e-5)
        assert not states[len(text) :, column].any()


@needs_data
@pytest.mark.parametrize("name", ["allennlp", "bilm_tf"])
def test_the_top_layer_matches_tensorflow(name):
    """Only each stream's first sentence: TensorFlow carried its state into the others."""
    fixture = Path(os.environ["LSTMIX_DATA"], "elmo_fixture", name)
    texts = [stream[0].split() for stream in json.loads(next(fixture.glob("*sentences.json")).read_bytes())]
    states = open_features(str(fixture), CPU, cache_bytes=0)(texts)
    assert len(texts) == 3
    for stream, text in enumerate(texts):
        with h5py.File(fixture / f"lm_embeddings_{stream}.hdf5") as file:
            expected = np.concatenate(file["0"][()], axis=1)
        np.testing.assert_allclose(states[: len(text), stream, 2], expected, rtol=0, atol=1e-4)


def test_the_fingerprint_follows_weights_and_options_but_not_file_names(folder):
    first = open_features(str(folder), CPU).fingerprint
    write_options(folder, {"use_skip_connections": False})
    assert open_features(str(folder), CPU).fingerprint != first
    write_options(folder)
    (folder / OPTIONS).rename(folder / "options.json")
    (folder / WEIGHTS).rename(folder / "lm_weights.hdf5")
    assert open_features(str(folder), CPU).fingerprint == first
    with h5py.File(folder / "lm_weights.hdf5", "r+") as file:
        file["char_embed"][0, 0] += 1
    assert open_features(str(folder), CPU).fingerprint != first


@pytest.mark.parametrize(
    ("lstm", "cnn", "message"),
    [
        ({"dim": 7}, {}, r"does not match .*W_0 has shape \(8, 24\), not \(8, 28\)"),
        ({"n_layers": 3}, {}, "Cell2/LSTMCell/W_0 is missing"),
        ({"n_layers": 1}, {}, "a layer too many"),
        ({}, {"n_highway": 1}, "a layer too many"),
        ({"n_layers": 10**12}, {}, "lstm.n_layers: .* less than"),
        ({"dim": 16_000, "projection_dim": 16_000}, {}, "weights, and the limit is"),
        ({}, {"max_characters_per_token": 10**9}, "max_characters_per_token: .* less than"),
        ({}, {"filters": [[11, 7]]}, "a filter is wider"),
        ({}, {"activation": "gelu"}, "'relu' or 'tanh'"),
    ],
)
def test_wrong_options_are_refused(folder, lstm, cnn, message):
    write_options(folder, lstm, cnn)
    with pytest.raises(LstmixError, match=message):
        open_features(str(folder), CPU)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"data": np.full((261, 3), np.nan)}, "not finite"),
        ({"data": np.full((261, 3), b"a")}, "no floating-point values"),
        ({"shape": (261, 3), "dtype": "f4"}, "no floating-point values"),
        ({"shape": (10**9, 10**6), "dtype": "f4", "chunks": (1, 1)}, "char_embed has shape"),
    ],
)
def test_wrong_weights_are_refused(folder, dataset, message):
    with h5py.File(folder / WEIGHTS, "r+") as file:
        del file["char_embed"]
        file.create_dataset("char_embed", **dataset)
    with pytest.raises(LstmixError, match=message):
        open_features(str(folder), CPU)


@pytest.mark.parametrize("name", [OPTIONS, WEIGHTS])
def test_a_cut_doubled_or_missing_file_is_named(folder, name):
    path, double = folder / name, folder / f"second_{name}"
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(LstmixError, match=f"{name}.*Download them again"):
        open_features(str(folder), CPU)
    double.touch()
    with pytest.raises(LstmixError, match=f"{path.suffix} file, but .* has 2"):
        open_features(str(folder), CPU)
    path.unlink()
    double.unlink()
    with pytest.raises(LstmixError, match=f"{path.suffix} file, but .* has none"):
        open_features(str(folder), CPU)


def test_a_missing_extra_gives_the_command(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(LstmixError, match=r'pip install "\.\[elmo\]"'):
        open_features(str(folder), CPU)
