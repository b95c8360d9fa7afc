"""The CPU stands in for a GPU that works. A build without CUDA stands in for one that does not."""

from types import SimpleNamespace

import pytest
import torch

from lstmix import LstmixError, load
from lstmix.nn.hardware import choose_device, fastest_precision

without_gpu = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs a machine with no GPU"
)


@pytest.fixture
def working_gpus(monkeypatch):
    ones = torch.ones
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


@pytest.mark.usefixtures("working_gpus")
def test_auto_takes_cuda_that_works_and_never_mps(monkeypatch):
    assert choose_device("auto").type == "cuda"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    assert choose_device("mps").type == "mps"


@pytest.mark.usefixtures("working_gpus")
def test_a_card_that_holds_tensors_but_runs_no_lstm_is_not_used(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    monkeypatch.setattr(torch, "lstm", no_kernel)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(LstmixError, match=r'no kernel image is available\. Use device="cpu"'):
        choose_device("cuda")


@without_gpu
def test_a_model_predicts_where_cuda_only_claims_to_be_there(model_folder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert load(model_folder).predict(["soup and bread"]).tolist() == ["food"]


@pytest.mark.parametrize(
    ("calls", "precision"),
    [({"_init_amx": lambda: True}, "bf16"), ({"_init_amx": lambda: False}, "fp32"), ({}, "fp32")],
    ids=["permitted", "refused", "no way to ask"],
)
def test_amx_is_used_only_where_the_system_permits_it(calls, precision, monkeypatch):
    cpu_with_amx = SimpleNamespace(get_capabilities=lambda: {"amx_tile": True}, **calls)
    monkeypatch.setattr(torch, "cpu", cpu_with_amx)
    assert fastest_precision(torch.device("cpu")) == precision
