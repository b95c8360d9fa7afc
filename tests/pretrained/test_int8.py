"""The encoder as a model saves it, beside the same encoder in transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, PreTrainedTokenizerFast

from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder
from lstmix.pretrained.encoder import Encoder
from tests.toy import german_rows, toy_rows

TEXTS = toy_rows(10)[0]
CPU = torch.device("cpu")


@pytest.fixture
def folder(encoder_folder, tmp_path):
    """With weights large enough for every layer to matter."""
    folder = shutil.copytree(encoder_folder, tmp_path / "encoder")
    model = AutoModel.from_pretrained(folder)
    generator = torch.Generator().manual_seed(0)
    for weight in model.encoder.parameters():
        weight.data += 0.2 * torch.randn(weight.shape, generator=generator)
    model.save_pretrained(folder)
    return folder


def pooling(folder, mode):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": mode}))


@pytest.mark.parametrize("fits_the_kernel", [False, True])
@pytest.mark.parametrize(("mode", "prompt"), [("mean", ""), ("cls", "it was ")])
def test_it_gives_the_two_layers_of_the_original(folder, mode, prompt, fits_the_kernel):
    if fits_the_kernel:
        sizes = {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.1}
        with torch.random.fork_rng():
            torch.manual_seed(0)
            BertModel(BertConfig.from_pretrained(folder, **sizes)).save_pretrained(folder)
    pooling(folder, mode)
    usage = {"prompts": {"a": prompt}, "default_prompt_name": "a"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(usage))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder)
    for text, ours in zip(TEXTS, Encoder(str(folder), CPU).layers(TEXTS), strict=True):
        with torch.no_grad():
            *_, lower, top = model(
                **tokenizer(prompt + text, return_tensors="pt"), output_hidden_states=True
            )[2]
        theirs = torch.stack([lower[0].mean(0), top[0, 0] if mode == "cls" else top[0].mean(0)])
        np.testing.assert_allclose(ours, torch.nn.functional.normalize(theirs).numpy(), atol=0.03)


def test_one_that_cannot_be_converted_still_reads(folder):
    pooling(folder, "max")
    encoder = Encoder(str(folder), CPU)
    assert encoder.for_saving(TEXTS, []) is None
    np.testing.assert_array_equal(encoder.layers(TEXTS)[:, 0], encoder.vectors(TEXTS))


def test_a_large_vocabulary_is_cut_to_the_pieces_that_matter_and_its_texts_read_alike(tmp_path):
    words = [f"\u2581w{number}" for number in range(70_000)]
    pieces = ["<s>", "</s>", "<unk>", "\u2581", "w", *"0123456789", *words]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(tmp_path)

    encoder = Encoder(str(tmp_path), CPU)
    secret = "w4539 w1488"
    corpus = ["w69999 w5", "w5 w5 w69999 w6", "w69999 w6 w5", secret, f"w6 {secret}"]
    saved = encoder.for_saving(corpus, words={"w77"})
    assert not any(word in saved.tokenizer for word in secret.split())
    assert len(saved.graph) < 20_000
    texts = ["w69999 w5", "w77"]
    np.testing.assert_array_equal(saved.vectors(texts), encoder.layers(texts))
    assert len(saved.ids(["w123"])[0]) == 2 + len("\u2581w123")


@pytest.mark.parametrize(
    ("other", "share", "expected"),
    [
        ("No puedo entrar en mi cuenta", 0.5, MULTILINGUAL),
        (german_rows(1)[0][0], 0.4, MULTILINGUAL),
        ("我的包裹还没到", 0.3, MULTILINGUAL),
        ("No puedo entrar en mi cuenta", 0.02, ENGLISH),
        ("ok", 0.5, ENGLISH),
    ],
)
def test_a_mixture_of_languages_gets_the_multilingual_encoder(other, share, expected):
    n_other = round(500 * share)
    english = ["I was charged twice for my order, and would like my money back."] * (500 - n_other)
    assert default_encoder([other] * n_other + english) == expected
