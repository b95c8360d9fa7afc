"""Models that format 1 wrote. They are never regenerated: every release must give their predictions."""

import json
from pathlib import Path

import numpy as np
import pytest

from lstmix import load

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
