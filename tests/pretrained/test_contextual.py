import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, RobertaConfig, RobertaModel

from lstmix import LstmixError
from lstmix.pretrained.contextual import Features, open_features

CPU = torch.device("cpu")
TEXTS = [["the", "goals", "was", "good"], [], ["soup"], ["\u200b"], ["the", "soups", "\ud800"] * 30]


class Counting:
    """A word's state is its length over three, which fp16 cannot hold. A text takes 20 kB a word."""

    n_layers, width, fingerprint = 2, 5_000, ""

    def __init__(self):
        self.seen = []

    def states(self, texts):
        self.seen += texts
        return [torch.stack([torch.full((2, 5_000), len(word) / 3) for word in text]) for text in texts]


@pytest.fixture(scope="module")
def features(encoder_folder):
    return open_features(str(encoder_folder), CPU, cache_bytes=0)


def hidden_states(folder, text):
    with torch.no_grad():
        inputs = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
        output = AutoModel.from_pretrained(folder)(inputs["input_ids"], output_hidden_states=True)
    return torch.stack(output.hidden_states, 2)[0]


@pytest.mark.parametrize(("cache_bytes", "n_computed"), [(0, 4), (1, 4), (30_000, 3), (10**6, 2)])
def test_the_cache_keeps_what_fits_and_values_do_not_depend_on_it(cache_bytes, n_computed):
    reader, texts = Counting(), [["a"], ["bb"], ["a"]]
    features = Features(reader, CPU, cache_bytes)
    expected = torch.tensor([1 / 3, 2 / 3, 1 / 3], dtype=torch.float16 if cache_bytes else torch.float32)
    for _ in range(2):
        states = features(texts)
        assert torch.equal(states[0, :, 0, 0], expected.float())
        states.zero_()
    assert len(reader.seen) == n_computed


def test_a_value_beyond_fp16_stays_finite():
    assert Features(Counting(), CPU, 1)([["a" * 300_000]]).isfinite().all()


def test_a_word_is_the_mean_of_its_pieces(features, encoder_folder):
    _, the, goal, s, good, _ = hidden_states(encoder_folder, "the goals good")
    expected = torch.stack([the, (goal + s) / 2, torch.zeros(3, 16), good])
    torch.testing.assert_close(features([["the", "goals", "", "good"]])[:, 0], expected)


def test_a_text_does_not_depend_on_its_batch_or_on_autocast(features):
    with torch.autocast("cpu", torch.bfloat16):
        states = features(TEXTS)
    assert (states.shape, states.dtype, states.requires_grad) == ((90, 5, 3, 16), torch.float32, False)
    for column, text in enumerate(TEXTS):
        torch.testing.assert_close(states[: len(text), column], features([text])[:, 0])
        assert not states[len(text) :, column].any()
    assert features([]).shape == (0, 0, 3, 16)


def test_a_long_text_is_read_in_windows(features):
    text = ["the", "soup", "was", "good", "goal"] * 18
    windows = [features([text[start : start + 38]]) for start in (0, 38, 76)]
    torch.testing.assert_close(features([text]), torch.cat(windows))


def test_a_deep_model_with_offset_positions_and_no_pooler(encoder_folder, features, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoder_folder)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 6, "num_attention_heads": 2, "intermediate_size": 8}
    config = RobertaConfig(vocab_size=len(tokenizer), max_position_embeddings=12, pad_token_id=0, **sizes)
    RobertaModel(config, add_pooling_layer=False).save_pretrained(tmp_path)

    state = torch.get_rng_state()
    deep = open_features(str(tmp_path), CPU, cache_bytes=0)
    assert torch.equal(torch.get_rng_state(), state)
    expected = hidden_states(tmp_path, "goal " * 9)[1:-1, [0, 2, 4, 6]]
    torch.testing.assert_close(deep([["goal"] * 30])[:9, 0], expected)
    assert open_features(str(tmp_path), CPU).fingerprint == deep.fingerprint != features.fingerprint


def test_an_encoder_that_lacks_weights_is_refused(encoder_folder, tmp_path):
    path = shutil.copytree(encoder_folder, tmp_path / "copy") / "model.safetensors"
    kept = {name: weight.clone() for name, weight in load_file(path).items() if "layer.1" not in name}
    save_file(kept, path, {"format": "pt"})
    with pytest.raises(LstmixError, match=r"its files lack \d+ weights"):
        open_features(str(path.parent), CPU)


@pytest.mark.parametrize(
    ("name", "message"), [("", "Cannot use the encoder"), ("gone", "no folder"), ("file", "is a file")]
)
def test_a_path_that_is_no_model_is_refused(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(LstmixError, match=message):
        open_features(str(tmp_path / name), CPU)
