import json
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import onnxruntime
import pytest

from lstmix import LstmixError, RelationClassifier, TextClassifier, load
from lstmix.api.export import export as export_job
from lstmix.core.packing import rounded
from lstmix.data import EntityPair, TaggedText
from lstmix.export.conversion import agreement, export, trial_texts
from lstmix.linear.model import LinearModel
from lstmix.linear.ngrams import PAIR_BASE
from lstmix.model.classifier import Ensemble
from lstmix.model.folder import load_model, save_model
from lstmix.runtime.array_scorer import ArrayScorer
from lstmix.server.app import create_app
from tests.toy import TINY, multi_label_rows, relation_rows, toy_rows, write_rows

TASKS = {
    "classifier": toy_rows,
    "multi_label_classifier": multi_label_rows,
    "relation_classifier": relation_rows,
}

WITHOUT_TORCH = """
import sys
import lstmix
from lstmix.cli import build_app

for model, data, text in zip(*[iter(sys.argv[1:])] * 3):
    for args in (["predict", model, data], ["evaluate", model, data], ["explain", model, "--text", text]):
        build_app()(args, standalone_mode=False)
    lstmix.load(model).predict([text])
assert not {"torch", "onnx", "numba"} & set(sys.modules)
"""

TORCH_IS_MISSING = """
import sys


class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)


sys.meta_path.insert(0, NoTorch())
"""


class Case(NamedTuple):
    source: object
    texts: list


@pytest.fixture(params=TASKS)
def case(request):
    return Case(request.getfixturevalue(request.param)._model, TASKS[request.param](200, seed=5)[0])


def in_batches(model, texts, size):
    return np.concatenate([model.probabilities(texts[i : i + size]) for i in range(0, len(texts), size)])


def test_fp32_scores_match_at_every_batch_size_and_length(case):
    texts, exported = case.texts[:20] + trial_texts(case.source)[:40], export(case.source, int8=False)
    texts.append(texts[0] + " goal soup" * 700)
    for size in (1, 2, 7, len(texts)):
        np.testing.assert_allclose(
            in_batches(exported, texts, size), case.source.probabilities(texts), atol=1e-5
        )
    assert exported.probabilities([]).shape == (0, len(exported.labels))


def test_int8_agrees_and_a_text_s_scores_ignore_the_other_texts(case):
    exported, texts = export(case.source, int8=True), case.texts[:40] + trial_texts(case.source)[:40]
    assert agreement(case.source, exported, case.texts).labels >= 0.98
    alone = in_batches(exported, texts, 1)
    np.testing.assert_allclose(exported.probabilities(texts * 20), np.tile(alone, (20, 1)), atol=1e-6)


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.3)])
def test_an_export_weighs_the_same_words(case, int8, tolerance):
    tokens, weights = export(case.source, int8=int8).contributions(case.texts[0])
    assert tokens == case.source.contributions(case.texts[0])[0]
    np.testing.assert_allclose(weights, case.source.contributions(case.texts[0])[1], atol=tolerance)


def tagged_rows():
    texts, labels = toy_rows(40)
    pairs = [
        EntityPair(words, range(1), range(2, 4), ("A", "B"), [w[0] for w in words], [w[-1] for w in words])
        for words in map(str.split, texts)
    ]
    return list(map(TaggedText.of, pairs)), labels


@pytest.mark.parametrize(
    ("kind", "rows", "settings"),
    [
        (TextClassifier, toy_rows(40), {"network.n_layers": 2, "network.relu": True, "teacher.blend": False}),
        (TextClassifier, toy_rows(40), {"network.bidirectional": False}),
        (RelationClassifier, tagged_rows(), {"network.pooling": "max"}),
        (
            RelationClassifier,
            tagged_rows(),
            {"network.pooling": "attention", "network.n_layers": 2, "network.bidirectional": False},
        ),
    ],
)
def test_every_kind_of_network_exports(kind, rows, settings):
    source = kind(settings=TINY | settings, vectors="random", max_steps=10, device="cpu").fit(*rows)._model
    texts, small = trial_texts(source)[:30], export(source, int8=True)
    assert agreement(source, export(source, int8=False), texts).difference < 1e-5
    assert agreement(source, small, texts).difference < 0.05
    np.testing.assert_allclose(small.probabilities(texts), in_batches(small, texts, 1), atol=1e-6)


def test_an_ensemble_exports(classifier, tmp_path):
    member = classifier._model
    source = Ensemble(replace(member.record, members=[0.7, 0.3]), [], [member, member])
    save_model(export(source, int8=False), tmp_path / "onnx")
    assert agreement(source, load_model(tmp_path / "onnx"), trial_texts(source)[:30]).difference < 1e-5


def test_an_export_imports_no_torch(request, tmp_path):
    arguments = []
    for name, make in TASKS.items():
        save_model(export(request.getfixturevalue(name)._model, int8=True), tmp_path / name)
        arguments += [tmp_path / name, write_rows(tmp_path / f"{name}.jsonl", 10, make=make), make(1)[0][0]]
    result = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "from lstmix.cli import main; sys.argv[1:] = 'train', 'rows.jsonl', '--out', 'model'; main()",
        "from lstmix.cli import main; sys.argv[1:] = 'tune', 'rows.jsonl', '--out', 'search'; main()",
        "import lstmix; lstmix.TextClassifier().fit(['soup', 'goal'], ['food', 'sport'])",
    ],
    ids=["train", "tune", "fit"],
)
def test_training_without_torch_says_what_to_install(code, tmp_path):
    write_rows(tmp_path / "rows.jsonl", 60)
    command = [sys.executable, "-c", TORCH_IS_MISSING + code]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.stderr.endswith('torch, which is missing. Install lstmix. In a clone: pip install "."\n')


def test_the_command_reports_agreement_and_writes_a_model(call_cli, model_folder, classifier, tmp_path):
    out, data = tmp_path / "onnx", write_rows(tmp_path / "rows.jsonl", 30)
    assert "500 made-up texts: 100.00%" in call_cli("export", model_folder, "--out", out).stdout
    assert "--overwrite" in call_cli("export", model_folder, "--out", out).stderr
    result = call_cli("export", model_folder, "--out", out, "--int8", "--check", data, "--overwrite")
    assert f"30 texts from {data}: 100.00%" in result.stdout
    assert json.loads((out / "config.json").read_text())["export"] == "int8"
    texts = ["", *toy_rows(30)[0]]
    np.testing.assert_allclose(load(out).predict_proba(texts), classifier.predict_proba(texts), atol=0.05)

    again = call_cli("export", out, "--out", tmp_path / "again")
    assert (again.returncode, "an export already" in again.stderr) == (2, True)
    (out / "model.onnx").write_bytes(b"broken")
    damaged = call_cli("predict", out, "--text", "soup")
    assert (damaged.returncode, "model.onnx" in damaged.stderr) == (2, True)


def test_the_source_is_never_replaced(call_cli, model_folder):
    result = call_cli("export", model_folder, "--out", model_folder, "--overwrite")
    assert result.returncode == 2
    assert not (model_folder / "model.onnx").exists()


def test_a_wrong_export_and_contextual_features_are_refused(classifier):
    source = classifier._model
    with pytest.raises(LstmixError, match="from the model's"):
        agreement(source, replace(export(source, int8=False), linear=None), trial_texts(source)[:30])
    with pytest.raises(LstmixError, match="need PyTorch"):
        export(replace(source, record=replace(source.record, contextual="hash")), int8=False)


def test_int8_weights_are_at_most_a_third_of_the_source_s(tmp_path):
    texts, labels = toy_rows(100)
    more = [" ".join(f"w{row}x{word}" for word in range(50)) for row in range(100)] * 2
    model = TextClassifier(vectors="random", max_steps=1).fit(texts, labels, unlabeled=more)
    model.save(tmp_path / "source")
    result = model.export(tmp_path / "int8", int8=True)
    assert result.source_bytes == (tmp_path / "source/model.safetensors").stat().st_size
    assert result.bytes == sum(path.stat().st_size for path in (tmp_path / "int8").glob("model.*"))
    assert 3 * result.bytes <= result.source_bytes


def test_an_int8_export_of_a_packed_model_with_many_labels_stores_nothing_twice(paired_folders, tmp_path):
    model = load_model(paired_folders["single-label"])
    random = np.random.default_rng(0)
    labels = list(range(500))

    def weights(*shape):
        return rounded(random.normal(size=shape).astype(np.float32))

    arrays = model.network.arrays()
    bias = np.zeros(len(labels), np.float32)
    arrays |= {"table": rounded(arrays["table"]), "output_bias": bias}
    arrays["output_weight"] = random.normal(size=(len(labels), arrays["output_weight"].shape[1])).astype("f")
    ids = np.arange(2, len(model.linear.ngrams.word_idf))
    pairs = (ids[:, None] * PAIR_BASE + ids).ravel()[:5_000]
    ngrams = replace(model.linear.ngrams, pairs=pairs, pair_idf=1 + random.random(len(pairs), np.float32))
    head = model.second_opinion.head
    head = replace(head, weights=random.normal(size=(len(head.weights), len(labels))).astype("f"), bias=bias)
    source = replace(
        model,
        record=replace(model.record, labels=labels, profile=None, commonest=[0]),
        network=ArrayScorer.of(model.record.settings, arrays),
        linear=LinearModel(ngrams, weights(ngrams.n_features, len(labels)), bias),
        second_opinion=replace(model.second_opinion, head=head),
    )
    result = export_job(source, tmp_path / "int8", int8=True, overwrite=False, check=toy_rows(20)[0])
    # The graph's nodes take some room. Rounding a real LSTM saves ten times that, but not this toy's.
    assert result.bytes <= result.source_bytes + 30_000
    assert result.difference < 0.1

    save_model(load_model(tmp_path / "int8", whole=True), tmp_path / "again")
    for path in (tmp_path / "int8").glob("*.onnx"):
        assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()
    assert (tmp_path / "again/model.safetensors").stat().st_size < result.bytes / 20


def test_a_model_that_needs_a_file_s_tags_is_not_served_and_mixed_tags_are_reported():
    texts, labels = tagged_rows()
    model = RelationClassifier(settings=TINY, max_steps=1).fit(texts, labels)
    with pytest.raises(LstmixError, match=r'"text\.tags": "none"'):
        create_app(model._model, "tagged")
    warnings = model.fit(texts, labels, unlabeled=relation_rows(1)[0]).warnings_
    assert any("uses none" in warning for warning in warnings)
    assert any("labels.negative" in warning for warning in warnings)


def graph_alone(folder, model, texts):
    """As the manual tells another language to."""
    session = onnxruntime.InferenceSession((folder / "model.onnx").read_bytes())
    sequences = model.tokenizer.encode(texts).sequences
    rows = np.arange(len(texts))
    inputs = {"ids": sequences.padded(rows), "lengths": sequences.lengths.astype(np.int32)}
    if "tags" in [each.name for each in session.get_inputs()]:
        inputs["tags"] = sequences.padded_tags(rows)
    return session.run(["logits", "probabilities"], inputs), list(inputs)


def test_the_graph_alone_is_the_whole_model(case, tmp_path):
    texts = case.texts[:30] + trial_texts(case.source)[:60]
    save_model(export(case.source, int8=False), tmp_path)
    (logits, probabilities), _ = graph_alone(tmp_path, case.source, texts)

    assert case.source.record.calibration.linear > 0
    np.testing.assert_allclose(probabilities, case.source.probabilities(texts), atol=1e-5)
    expected = case.source.network.score(case.source.tokenizer.encode(texts).sequences)
    np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.parametrize("markers", [True, False])
def test_a_relation_s_graph_finds_the_entities_by_their_markers_if_it_can(markers, tmp_path):
    settings = TINY | {"text.entity_markers": markers, "text.max_tokens": 30}
    source = RelationClassifier(settings=settings, max_steps=5).fit(*relation_rows(100))._model
    texts = relation_rows(30, seed=3)[0] + trial_texts(source)[:60]
    save_model(export(source, int8=False), tmp_path)
    (_, probabilities), inputs = graph_alone(tmp_path, source, texts)

    assert ("tags" in inputs) != markers
    np.testing.assert_allclose(probabilities, source.probabilities(texts), atol=1e-5)
