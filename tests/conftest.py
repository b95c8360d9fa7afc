import subprocess
import sys

import pytest
from hypothesis import settings

from tests.toy import (
    BARELY_TRAINED,
    FILLER,
    TINY,
    TOPICS,
    multi_label_rows,
    relation_rows,
    sparse_rows,
    toy_rows,
)

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def classifier():
    """A trained model with the labels "food" and "sport". Do not change it."""
    from lstmix import TextClassifier

    return TextClassifier(settings=TINY, device="cpu").fit(*toy_rows(120), unlabeled=toy_rows(200, seed=1)[0])


@pytest.fixture(scope="session")
def multi_label_classifier():
    from lstmix import TextClassifier

    model = TextClassifier(settings=TINY, device="cpu")
    return model.fit(*multi_label_rows(200), unlabeled=multi_label_rows(200, seed=1)[0])


@pytest.fixture(scope="session")
def relation_classifier():
    from lstmix import RelationClassifier

    settings = TINY | {"network.pooling": "attention", "network.tag_width": 4}
    model = RelationClassifier(settings=settings, device="cpu")
    return model.fit(*relation_rows(200), unlabeled=relation_rows(200, seed=1)[0])


@pytest.fixture(scope="session")
def model_folder(classifier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "toy"
    classifier.save(folder)
    return folder


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """A tiny BERT whose word embeddings know which toy words share a topic."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoders") / "tiny-bert"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TOPICS["sport"], *TOPICS["food"], *FILLER, "##s"]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=40, **sizes))
        table = model.embeddings.word_embeddings.weight
        table[5:15, 0], table[15:25, 0] = 1, -1
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def paired_folders(encoder_folder, tmp_path_factory):
    """By task, a model that keeps the tiny encoder for second opinions. Do not change them."""
    from lstmix import TextClassifier

    folders = {}
    for task, make in {"single-label": sparse_rows, "multi-label": multi_label_rows}.items():
        model = TextClassifier(settings=BARELY_TRAINED, encoder=encoder_folder, device="cpu")
        model.fit(*make(24), dev=make(100, seed=1))
        assert 0 < model.summary_["second_opinion"]["share"] < 1
        folders[task] = tmp_path_factory.mktemp("paired") / task
        model.save(folders[task])
    return folders


@pytest.fixture(scope="session")
def run_cli():
    """Runs the command in a process of its own."""

    def run(*args, stdin=None):
        command = [sys.executable, "-m", "lstmix", *map(str, args)]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, encoding="utf-8", timeout=300
        )

    return run


@pytest.fixture
def call_cli(monkeypatch, capsys):
    """Runs the command in this process, which saves importing torch again."""
    from lstmix.cli import main

    def call(*args):
        monkeypatch.setattr(sys, "argv", ["lstmix", *map(str, args)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(args, exit_info.value.code, *capsys.readouterr())

    return call
