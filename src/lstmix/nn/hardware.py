"""Chooses the device, and the precision in which the LSTM trains on it."""

import platform
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import torch

from lstmix.config.schema import Device
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option


def choose_device(name: str) -> torch.device:
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(kind for kind, is_present in present.items() if is_present())
    if name not in present:
        raise LstmixError(f"There is no device {name!r}. Choose one of: {', '.join(get_args(Device))}.")
    if not present[name]():
        raise LstmixError(f"PyTorch finds no {name} device on this machine. Use {option('device', 'cpu')}.")
    return torch.device(name)


def choose_precision(name: str, device: torch.device) -> str:
    """Goes by the instruction set, not by a timing, so that one machine always gives one model."""
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if device.type == "cpu" and _has_fast_bf16() else "fp32"


def _has_fast_bf16() -> bool:
    # Intel's AVX-512 bf16 product is slower than its fp32 one; only its AMX tiles gain. AMD's is faster.
    # oneDNN's own answer will not do, as it counts emulation.
    if torch.cpu._is_amx_tile_supported():
        return torch.cpu._init_amx()
    cpuinfo = Path("/proc/cpuinfo")
    vendor = cpuinfo.read_text() if cpuinfo.exists() else platform.processor()
    return torch.cpu._is_avx512_bf16_supported() and "AuthenticAMD" in vendor
