"""What format 1 wrote. It is never regenerated: every release must open it, and give its answers."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from lstmix import load
from lstmix.config.schema import Config, TextConfig
from lstmix.data import dataset_from
from lstmix.training.migration import renumbered
from tests.toy import TOPICS, toy_rows

FOLDER = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_predictions(name, tmp_path):
    expected, model = EXPECTED[name], load(FOLDER / name, device="cpu")
    model.save(tmp_path / "again")
    for each in (model, load(tmp_path / "again", device="cpu")):
        assert each.classes_.tolist() == expected["classes"]
        assert each.predict(expected["texts"]).tolist() == expected["labels"]
        # Processors differ in how they round an int8 product.
        tolerance = 0.02 if name == "int8" else 1e-4
        np.testing.assert_allclose(each.predict_proba(expected["texts"]), expected["scores"], atol=tolerance)
        assert each.history_ == model.history_


@pytest.fixture
def unpickled():
    return pickle.loads((FOLDER / "pickle/estimator.pickle").read_bytes())


def test_a_stored_pickle_keeps_its_predictions(unpickled):
    expected = json.loads((FOLDER / "pickle/expected.json").read_text(encoding="utf-8"))
    assert unpickled.classes_.tolist() == expected["classes"]
    assert unpickled.predict(expected["texts"]).tolist() == expected["labels"]
    np.testing.assert_allclose(unpickled.predict_proba(expected["texts"]), expected["scores"], atol=1e-4)


def test_a_stored_pickle_has_the_methods_that_came_later(unpickled, tmp_path):
    assert unpickled.classify(["garlic soup"])[0].label == "food"
    assert unpickled.evaluate(*toy_rows(20, seed=5)).accuracy == 1
    assert unpickled.explain("garlic soup").tokens == ["garlic", "soup"]
    assert unpickled.suggest(["garlic soup", "the", "goal team"], 1) == [1]
    assert unpickled.neighbors("soup").after[0].word in TOPICS["food"]
    assert unpickled.export(tmp_path / "onnx").agreement == 1


def test_a_stored_checkpoint_resumes_from_its_weights(call_cli, tmp_path, monkeypatch):
    # By step 40 the teacher's weight is 0. The run has no balance term, which would still consult it.
    monkeypatch.chdir(shutil.copytree(FOLDER / "interrupted", tmp_path / "run"))
    _, *arguments = Path("command.txt").read_text().split()
    result = call_cli(*arguments, "--resume")
    assert result.returncode == 0, result.stderr
    assert "Resuming from step 40" in result.stderr
    assert json.loads(Path("model/config.json").read_text())["settings"]["teacher"]["encoder"] is None
    resumed = load_file("model/model.safetensors")
    for name, expected in load_file("unbroken.safetensors").items():
        # Processors differ in how they round, and twenty steps add that up.
        np.testing.assert_allclose(resumed[name], expected, atol=1e-3, err_msg=name)


def test_a_stored_table_loses_the_rows_of_card_numbers_and_keeps_each_words_own():
    data = dataset_from(["soup soup soup 4539 1488 0343 goal"] * 2, ["food", "sport"])
    # As that release numbered them: commonest first, and then in alphabetical order.
    was = ["[ pad ]", "[ unknown ]", "soup", "0343", "1488", "4539", "goal"]
    arrays = {"network/table": np.arange(len(was)), "network/output_bias": np.arange(len(was))}
    config = Config(text=TextConfig(min_count=2))
    once = renumbered(arrays, data, config)
    for migrated in (once, renumbered(once, data, config)):
        assert [was[row] for row in migrated["network/table"]] == ["[ pad ]", "[ unknown ]", "soup", "goal"]
        assert len(migrated["network/output_bias"]) == len(was)
