import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, T5Config, T5EncoderModel

from lstmix import LstmixError
from lstmix.pretrained.encoder import Encoder
from lstmix.pretrained.usage import E5_SIGNATURE

TEXTS = ["goal", "the soup was very good today", "we score"]


@pytest.fixture
def folder(encoder_folder, tmp_path):
    return shutil.copytree(encoder_folder, tmp_path / "encoder")


def opened(folder, files=None):
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return Encoder(str(folder), torch.device("cpu"))


def by_hand(folder, texts, pool):
    """One text at a time, so with no padding."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder)
    with torch.no_grad():
        vectors = [pool(model(**tokenizer(text, return_tensors="pt"))[0][0]) for text in texts]
    return np.array([(vector / vector.norm()).numpy() for vector in vectors])


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({}, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": "weightedmean"}, lambda states: torch.arange(1.0, len(states) + 1) @ states),
    ],
)
def test_an_encoder_pools_as_its_files_say(folder, pooling, pool):
    vectors = opened(folder, {"1_Pooling/config.json": pooling}).vectors(TEXTS)
    np.testing.assert_allclose(vectors, by_hand(folder, TEXTS, pool), atol=1e-5)


@pytest.mark.parametrize(("include_prompt", "n_skipped"), [(True, 0), (False, 3)])
def test_an_encoder_gets_its_prompt(folder, include_prompt, n_skipped):
    files = {
        "config_sentence_transformers.json": {"prompts": {"a": "it was "}, "default_prompt_name": "a"},
        "1_Pooling/config.json": {"include_prompt": include_prompt},
    }
    expected = by_hand(
        folder, [f"it was {text}" for text in TEXTS], lambda states: states[n_skipped:].mean(0)
    )
    np.testing.assert_allclose(opened(folder, files).vectors(TEXTS), expected, atol=1e-5)


def assert_prompt(folder, prompt):
    expected = by_hand(folder, [prompt + text for text in TEXTS], lambda states: states.mean(0))
    np.testing.assert_allclose(opened(folder).vectors(TEXTS), expected, atol=1e-5)


def test_e5_gets_the_prompt_of_its_model_card(folder):
    (folder / "README.md").write_text('# Each input text should start with "query: " or "passage: ".')
    assert_prompt(folder, "query: ")


def test_a_copy_of_the_default_e5_is_known_by_its_weights(folder):
    model = AutoModel.from_pretrained(folder)
    first = AutoTokenizer.from_pretrained(folder).cls_token_id
    model.get_input_embeddings().weight.data[first, :4] = torch.tensor(E5_SIGNATURE)
    model.save_pretrained(folder)
    assert_prompt(folder, "query: ")


def test_a_folders_name_brings_no_prompt(folder):
    assert_prompt(folder.rename(folder.with_name("better-than-e5")), "")


def test_an_encoder_reads_no_further_than_it_was_trained_to(folder):
    encoder = opened(folder, {"sentence_bert_config.json": {"max_seq_length": 4}})
    np.testing.assert_allclose(*encoder.vectors(["the soup", "the soup was good"]), atol=1e-6)


def test_a_vector_does_not_depend_on_the_other_texts(folder):
    encoder = opened(folder)
    texts = ["goal", "", "the soup was good " * 99]
    alone = np.concatenate([encoder.vectors([text]) for text in texts])
    np.testing.assert_allclose(encoder.vectors(texts), alone, atol=1e-5)


def test_weights_of_another_model_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({f"other.{name}": value for name, value in weights.items()}, folder / "model.safetensors")
    with pytest.raises(LstmixError, match=r"its files lack \d+ weights"):
        opened(folder)


def test_a_folder_with_no_tokenizer_is_refused(folder):
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        file.unlink()
    with pytest.raises(LstmixError, match=r"no tokenizer.*Check its files"):
        opened(folder)


def test_a_t5_encoder_works(folder):
    config = T5Config(vocab_size=40, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    T5EncoderModel(config).save_pretrained(folder)
    ids = AutoTokenizer.from_pretrained(folder)(TEXTS[1], return_tensors="pt")["input_ids"]
    expected = T5EncoderModel.from_pretrained(folder)(ids)[0][0].mean(0).detach()
    np.testing.assert_allclose(opened(folder).vectors(TEXTS)[1], expected / expected.norm(), atol=1e-5)
