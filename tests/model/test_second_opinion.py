"""A model that holds an encoder: its scores, its files and its ensembles."""

import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnxruntime
import psutil
import pytest

from lstmix import LstmixError, Predictor, load
from lstmix.model.classifier import Ensemble
from lstmix.model.folder import load_model, save_model
from tests.programs import output_of
from tests.toy import multi_label_rows, sparse_rows, write_rows

ROWS = {"single-label": sparse_rows, "multi-label": multi_label_rows}
ODD_TEXTS = ["", "[SEP] \ud800 很好", "the soup was good " * 300]
TEXTS = ODD_TEXTS + sparse_rows(40, seed=2)[0] + multi_label_rows(40, seed=2)[0]
ENCODER_FILES = ["encoder.onnx", "encoder_tokenizer.json"]


@pytest.fixture
def folder(paired_folders, tmp_path):
    return shutil.copytree(paired_folders["single-label"], tmp_path / "model")


@pytest.fixture
def opened(monkeypatch):
    """The graphs that ONNX Runtime is given."""
    graphs = []
    session = onnxruntime.InferenceSession

    def open_session(graph, *arguments, **options):
        graphs.append(graph)
        return session(graph, *arguments, **options)

    monkeypatch.setattr(onnxruntime, "InferenceSession", open_session)
    return graphs


def sure_and_unsure(folder):
    model = load_model(folder)
    is_unsure = model.is_unsure(model.small().probabilities(TEXTS))
    return TEXTS[is_unsure.argmin()], TEXTS[is_unsure.argmax()]


@pytest.mark.parametrize("task", ROWS)
def test_only_unsure_texts_get_a_second_opinion(paired_folders, task):
    model = load_model(paired_folders[task])
    alone = model.small().probabilities(TEXTS)
    is_changed = (model.probabilities(TEXTS) != alone).any(1)
    assert 0 < is_changed.mean() < 1
    np.testing.assert_array_equal(is_changed, model.is_unsure(alone))


@pytest.mark.parametrize("task", ROWS)
def test_a_texts_scores_are_the_same_alone_in_a_batch_and_in_any_threads(paired_folders, task, monkeypatch):
    model = load_model(paired_folders[task])
    with ThreadPoolExecutor(4) as callers:
        alone = np.concatenate(list(callers.map(model.probabilities, ([text] for text in TEXTS))))
    # Enough text that the small model, too, shares it among threads.
    many = TEXTS + ["soup " * 1_000] * 30 + TEXTS[::-1]
    for n_threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        together = model.probabilities(many)
        np.testing.assert_array_equal(together[: len(TEXTS)], alone)
        np.testing.assert_array_equal(together[::-1][: len(TEXTS)], alone)
    assert model.probabilities([]).shape == (0, 2)


def test_the_encoder_is_opened_once_and_not_until_a_text_needs_it(folder, opened):
    sure, unsure = sure_and_unsure(folder)
    predictor = Predictor(folder)
    predictor.classify([sure])
    assert not opened
    predictor.classify([unsure])
    predictor.classify(TEXTS)
    assert opened == [(folder / "encoder.onnx").read_bytes()]


def test_an_encoder_that_opens_late_is_still_the_saved_one(folder, model_folder):
    expected = Predictor(folder).classify(TEXTS[3:])
    predictor = Predictor(folder)
    save_model(load_model(model_folder), folder, overwrite=True)
    assert not (folder / "encoder.onnx").exists()
    assert predictor.classify(TEXTS[3:]) == expected


@pytest.mark.parametrize("name", ENCODER_FILES)
@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_damaged_or_missing_encoder_file_is_named(folder, name, has_checksums):
    if not has_checksums:
        record = json.loads((folder / "config.json").read_text())
        del record["checksums"]
        (folder / "config.json").write_text(json.dumps(record))
        assert Predictor(folder).labels == ["food", "sport"]
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(LstmixError, match=f"damaged or incomplete: .*{name}"):
        Predictor(folder).classify(TEXTS[3:])
    with pytest.raises(LstmixError, match=f"damaged or incomplete: .*{name}"):
        load_model(folder, whole=True)
    (folder / name).unlink()
    with pytest.raises(LstmixError, match=f"{name}: it is missing"):
        Predictor(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="there the encoder is read on loading")
def test_an_encoder_that_is_damaged_after_loading_is_never_run_or_passed_on(folder, opened):
    sure, unsure = sure_and_unsure(folder)
    predictor = Predictor(folder)
    with (folder / "encoder.onnx").open("r+b") as file:
        file.seek(1_000)
        file.write(b"damage")
    assert predictor.classify([sure])
    for use in (lambda: predictor.classify([unsure]), lambda: pickle.dumps(predictor)):
        with pytest.raises(LstmixError, match=r"encoder\.onnx: it has changed"):
            use()
    assert not opened


def test_a_model_that_is_gone_leaves_no_file_open(folder):
    Predictor(folder)
    assert not [file for file in psutil.Process().open_files() if str(folder) in file.path]


@pytest.mark.parametrize("task", ROWS)
def test_a_pickle_carries_the_encoder(paired_folders, task):
    for original in (Predictor(paired_folders[task]), load(paired_folders[task])):
        assert pickle.loads(pickle.dumps(original)).classify(TEXTS[3:]) == original.classify(TEXTS[3:])


def test_a_second_opinion_imports_nothing_of_the_full_install(folder):
    code = "import sys, lstmix; lstmix.Predictor(sys.argv[1]).classify(sys.argv[2:]); print(*sys.modules)"
    imported = set(output_of(sys.executable, "-c", code, folder, *sure_and_unsure(folder)).split())
    assert "onnxruntime" in imported
    assert not imported & {"onnx", "scipy", "sklearn", "torch", "transformers"}


def test_the_card_says_what_the_model_holds(folder, model_folder):
    assert r"holds the encoder tiny\-bert" in (folder / "README.md").read_text()
    assert "No pretrained encoder taught it" in (model_folder / "README.md").read_text()


def ensemble_of_two(folder):
    """The second member leans less on the encoder."""
    first, second = load_model(folder), load_model(folder)
    second.record = replace(second.record, second_opinion=replace(second.record.second_opinion, encoder=0.5))
    return Ensemble(replace(first.record, members=[0.75, 0.25]), [], [first, second])


@pytest.mark.parametrize("is_exported", [False, True])
def test_an_ensemble_stores_and_opens_a_shared_encoder_once(folder, tmp_path, opened, is_exported):
    ensemble = ensemble_of_two(folder)
    first, second = (member.probabilities(TEXTS) for member in ensemble.members)
    out = tmp_path / "ensemble"
    save_model(ensemble, out)
    if is_exported:
        load(out).export(tmp_path / "export", check=TEXTS)
        out = tmp_path / "export"
    assert [path.parent.name for path in out.rglob("encoder*")] == ["member-1"] * 2

    opened.clear()
    loaded = load_model(out)
    np.testing.assert_allclose(loaded.probabilities(TEXTS), 0.75 * first + 0.25 * second, atol=1e-5)
    assert opened.count((folder / "encoder.onnx").read_bytes()) == 1
    assert loaded.probabilities([]).shape == (0, 2)


def test_an_ensemble_keeps_encoders_that_differ(folder, tmp_path):
    ensemble = ensemble_of_two(folder)
    encoder = ensemble.members[1].second_opinion.encoder
    encoder.tokenizer = encoder.tokenizer.replace('"soup"', '"stew"')
    save_model(ensemble, tmp_path / "ensemble")
    assert len(list((tmp_path / "ensemble").rglob("encoder*"))) == 4
    loaded = load_model(tmp_path / "ensemble")
    np.testing.assert_array_equal(loaded.probabilities(TEXTS), ensemble.probabilities(TEXTS))


@pytest.mark.parametrize("task", ROWS)
def test_joining_a_model_with_its_copy_changes_neither_kind_of_answer(
    paired_folders, task, call_cli, tmp_path, opened
):
    source = paired_folders[task]
    copy = shutil.copytree(source, tmp_path / "copy")
    dev = write_rows(tmp_path / "dev.jsonl", 60, seed=3, make=ROWS[task])
    result = call_cli("ensemble", source, copy, "--dev", dev, "--out", tmp_path / "both")
    assert result.returncode == 0, result.stderr
    assert len(opened) == 1

    one, both = load_model(source), load_model(tmp_path / "both")
    for expected, found in ((one, both), (one.small(), both.small())):
        assert found.task.thresholds == pytest.approx(expected.task.thresholds)
        np.testing.assert_allclose(found.probabilities(TEXTS), expected.probabilities(TEXTS), atol=1e-6)
    summary = both.record.summary
    assert summary.second_opinion.small_score < summary.comparison.model
