"""What format 2 wrote. It is never regenerated: every release must open it, and give its answers."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from lstmix import Predictor, load
from tests.toy import toy_rows

FOLDER = Path(__file__).parent / "format_2"


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


EXPECTED = read_json(FOLDER / "expected.json")
# An ensemble, an export and a calibrated model, made from those models.
DERIVED = read_json(FOLDER / "derived.json")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_predictions(name, tmp_path):
    expected = EXPECTED[name]
    load(FOLDER / name, device="cpu").save(tmp_path / "again")
    # Processors differ in how they round an int8 product.
    tolerance = 0.02 if name == "int8" else 1e-4
    for folder in (FOLDER / name, tmp_path / "again"):
        scores = load(folder, device="cpu").predict_proba(expected["texts"])
        np.testing.assert_allclose(scores, expected["scores"], atol=tolerance)


@pytest.mark.parametrize("name", DERIVED)
def test_a_model_made_from_others_keeps_its_labels_and_scores(name, tmp_path):
    expected = DERIVED[name]
    texts = expected["texts"]
    load(FOLDER / name, device="cpu").save(tmp_path / "again")
    for folder in (FOLDER / name, tmp_path / "again"):
        model = load(folder, device="cpu")
        np.testing.assert_allclose(model.predict_proba(texts), expected["scores"], atol=1e-4)
        assert model.predict(texts).tolist() == expected["labels"]
        assert [each.label for each in Predictor(folder).classify(texts)] == expected["labels"]


def test_a_calibrated_model_keeps_its_promise():
    evaluation = load(FOLDER / "calibrated", device="cpu").evaluate(*toy_rows(20, seed=5))
    assert evaluation.promised_precision == 0.95


def unpickled(name):
    return pickle.loads((FOLDER / "pickle" / f"{name}.pickle").read_bytes())


def test_a_pickled_estimator_keeps_its_predictions_and_parameters():
    expected = read_json(FOLDER / "pickle/expected.json")["estimator"]
    model = unpickled("estimator")
    assert model.predict(expected["texts"]).tolist() == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected["scores"], atol=1e-4)
    assert model.classes_.tolist() == ["food", "sport"]
    assert model.summary_["n_labeled"] == 60
    assert model.get_params().items() >= {"encoder": "tiny-bert", "seed": 3}.items()


def test_a_pickled_predictor_keeps_its_predictions():
    expected = EXPECTED["single-label"]
    predictor = unpickled("predictor")
    predictions = predictor.classify(expected["texts"])
    assert predictor.labels == ["food", "sport"]
    assert [each.label for each in predictions] == ["sport", "food", "food"]
    scores = [each.score for each in predictions]
    np.testing.assert_allclose(scores, np.max(expected["scores"], axis=1), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "encoder"),
    [
        # Word pieces, made-up text and the refit.
        ("encoder", "tiny-bert"),
        # In that release `text.min_count` meant whole words and no encoder, and `--max-steps` no refit.
        ("whole-words", None),
        ("earlier-model", None),
    ],
)
def test_a_stored_checkpoint_resumes_as_it_began(name, encoder, call_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER / "interrupted" / name, tmp_path / "run"))
    _, *arguments = Path("command.txt").read_text().split()
    result = call_cli(*arguments, "--resume")
    assert result.returncode == 0, result.stderr
    assert "Resuming from step 40" in result.stderr

    assert read_json("model/config.json")["settings"]["teacher"]["encoder"] == encoder
    # Each row of the checkpoint's table belongs to the token that has its id.
    assert read_json("model/tokenizer.json")["model"] == read_json("unbroken-tokenizer.json")["model"]

    model = load("model", device="cpu")
    # These lines hold speeds, which a run that began again would not repeat.
    so_far = [json.loads(line) for line in Path("history-so-far.jsonl").read_text().splitlines()]
    assert model.history_[: len(so_far)] == so_far
    assert model.summary_["n_steps"] > 40
    assert model.score(*toy_rows(100, seed=9)) >= 0.95
