"""Training's random draws. Nothing in lstmix touches a global generator."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


class Noise:
    """A seeded source of dropout masks and Gaussian noise. A network that is given none is evaluating."""

    def __init__(self, seed: int | Sequence[int], device: torch.device) -> None:
        self._device = device
        self._numpy = np.random.Generator(np.random.SFC64(seed))
        self._torch = torch.Generator(device).manual_seed(self._seed())

    def split(self) -> "Noise":
        """An independent source, so that threads need not share one."""
        return Noise(self._seed(), self._device)

    def keep(self, shape: Sequence[int], drop_prob: float) -> Tensor:
        """A boolean mask, false with probability `drop_prob`."""
        if self._device.type != "cpu":
            return torch.rand(shape, generator=self._torch, device=self._device) >= drop_prob
        # Four 16-bit draws from each raw word: several times the rate of torch's CPU generator.
        size = int(np.prod(shape))
        draws = self._numpy.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]
        return torch.from_numpy(draws >= round(drop_prob * 2**16)).view(*shape)

    def dropout(self, values: Tensor, drop_prob: float) -> Tensor:
        if not drop_prob:
            return values
        # Bytes become floats much faster than booleans do.
        mask = self.keep(values.shape, drop_prob).view(torch.uint8).to(values.dtype)
        return values * mask.mul_(1 / (1 - drop_prob))

    def normal(self, shape: Sequence[int]) -> Tensor:
        return torch.randn(shape, generator=self._torch, device=self._device)

    def _seed(self) -> int:
        return int(self._numpy.integers(2**62))
