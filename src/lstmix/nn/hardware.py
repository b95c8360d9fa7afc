"""Chooses the device, and the precision in which the LSTM trains on it."""

import platform
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import torch

from lstmix.config.schema import Device
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.nn.lstm import run_lstm


def choose_device(name: str) -> torch.device:
    """A device that has just run an LSTM, or the CPU.

    "auto" passes over mps, which compiles a graph for each shape of input, and so for most batches.
    """
    if name == "auto":
        has_gpu = torch.cuda.is_available() and not _failure_of("cuda")
        return torch.device("cuda" if has_gpu else "cpu")
    if name == "cpu":
        return torch.device(name)
    is_present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    if name not in is_present:
        raise LstmixError(f"There is no device {name!r}. Choose one of: {', '.join(get_args(Device))}.")
    advice = f"Use {option('device', 'cpu')}."
    if not is_present[name]():
        raise LstmixError(f"PyTorch finds no {name} device on this machine. {advice}")
    if failure := _failure_of(name):
        raise LstmixError(f"PyTorch finds a {name} device, but cannot run on it: {failure}. {advice}")
    return torch.device(name)


@torch.no_grad()
def _failure_of(device: str) -> str | None:
    """Why a tiny LSTM fails there, if it does. A card is "available" even if PyTorch has no code for it."""
    try:
        inputs = torch.ones(2, 1, 8, device=device)
        weights = tuple(inputs.new_ones(shape) for shape in [(32, 8), (32, 8), (32,), (32,)])
        run_lstm(inputs, weights, torch.float32).sum().item()  # A GPU reports errors once it is waited for.
    except Exception as error:  # The type depends on the driver and on the build.
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None


def fastest_precision(device: torch.device) -> str:
    """Goes by the instruction set, not by a timing, so that one machine always gives one model."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if device.type == "cpu" and _has_fast_bf16() else "fp32"


def _has_fast_bf16() -> bool:
    # Intel's AVX-512 bf16 product is slower than its fp32 one; only its AMX tiles gain. AMD's is faster.
    # oneDNN's own answer will not do, as it counts emulation.
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("amx_tile"):
        # The system must permit the tiles, and PyTorch has only this private call to ask it.
        return hasattr(torch.cpu, "_init_amx") and torch.cpu._init_amx()
    cpuinfo = Path("/proc/cpuinfo")
    vendor = cpuinfo.read_text() if cpuinfo.exists() else platform.processor()
    return bool(capabilities.get("avx512_bf16")) and "AuthenticAMD" in vendor
