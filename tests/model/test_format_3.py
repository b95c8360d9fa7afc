"""What format 3 wrote. It is never regenerated: every release must open it, and give its answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from lstmix import Predictor, load
from lstmix.model.folder import load_model

FOLDER = Path(__file__).parent / "format_3"
# Each model has a second opinion, which most of its texts get.
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_predictions(name, tmp_path):
    expected = EXPECTED[name]
    texts = expected["texts"]
    load(FOLDER / name, device="cpu").save(tmp_path / "again")
    for folder in (FOLDER / name, tmp_path / "again"):
        model = load_model(folder, "cpu")
        np.testing.assert_allclose(model.small().probabilities(texts), expected["small_scores"], atol=1e-4)
        # Processors differ in how they round the encoder's int8 products.
        np.testing.assert_allclose(model.probabilities(texts), expected["scores"], atol=0.02)
        predictions = Predictor(folder).classify(texts)
        assert [set(each.labels) for each in predictions] == list(map(set, expected["labels"]))
        assert [each.unfamiliar for each in predictions] == expected["unfamiliar"]


def test_a_calibrated_export_keeps_both_rules():
    model = load_model(FOLDER / "calibrated-export")
    assert model.rule.precision == model.small().rule.precision == 0.7
    assert model.rule.answered > model.small().rule.answered
