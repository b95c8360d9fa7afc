"""Whole runs on a GPU. `tests/nn/test_network.py` checks its outputs and gradients."""

import numpy as np
import pytest
import torch

import lstmix
from tests.toy import TINY, multi_label_rows, relation_rows, toy_rows

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

_ATTENTION = {"network.pooling": "attention", "network.tag_width": 4}
_DROPOUTS = {"network.row_dropout_prob": 0.1, "network.weight_dropout_prob": 0.1, "optimizer.beta1": 0.9}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize(
    ("kind", "rows", "settings"),
    [
        (lstmix.TextClassifier, toy_rows, {}),
        (lstmix.TextClassifier, multi_label_rows, _DROPOUTS),
        (lstmix.RelationClassifier, relation_rows, _ATTENTION),
    ],
)
def test_a_network_learns_on_cuda_and_answers_alike_on_the_cpu(kind, rows, settings, precision, tmp_path):
    alone = {"teacher.blend": False, "training.precision": precision, "training.steps": 300}
    model = kind(settings=TINY | settings | alone, device="cuda")
    model.fit(*rows(200), unlabeled=rows(200, seed=1)[0])
    model.save(tmp_path / "model")

    texts, labels = rows(100, seed=2)
    assert model.summary_["device"] == "cuda"
    assert model.score(texts, labels) > 0.8
    on_cpu = lstmix.load(tmp_path / "model", device="cpu")
    np.testing.assert_allclose(on_cpu.predict_proba(texts), model.predict_proba(texts), atol=0.01)
