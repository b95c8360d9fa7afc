"""What format 2 wrote. It is never regenerated: every release must open it, and give its answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from lstmix import load

FOLDER = Path(__file__).parent / "format_2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_predictions(name, tmp_path):
    expected = EXPECTED[name]
    load(FOLDER / name, device="cpu").save(tmp_path / "again")
    # Processors differ in how they round an int8 product.
    tolerance = 0.02 if name == "int8" else 1e-4
    for folder in (FOLDER / name, tmp_path / "again"):
        scores = load(folder, device="cpu").predict_proba(expected["texts"])
        np.testing.assert_allclose(scores, expected["scores"], atol=tolerance)
