"""A BiLSTM as two one-way LSTMs over padded batches.

Packed input would keep PyTorch off its fused CPU kernel. Padding at the end of a text cannot reach the
states before it, so the backward LSTM reads each text reversed within its own length, and the padded
states are masked afterwards. That is the same function as a packed bidirectional `nn.LSTM`.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from lstmix.nn.batch import Batch
from lstmix.nn.noise import Noise
from lstmix.nn.parallel import side_by_side

Readout = Callable[[Tensor, Batch, Noise | None], Tensor]


class Direction(nn.Module):
    """The weights of one layer in one direction, laid out as `nn.LSTM` lays them out."""

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.weight_ih = nn.Parameter(torch.empty(4 * hidden_width, input_width))
        self.weight_hh = nn.Parameter(torch.empty(4 * hidden_width, hidden_width))
        self.bias_ih = nn.Parameter(torch.empty(4 * hidden_width))
        self.bias_hh = nn.Parameter(torch.empty(4 * hidden_width))


def run_lstm(inputs: Tensor, weights: tuple[Tensor, ...], dtype: torch.dtype) -> Tensor:
    """[n_steps, n_texts, input_width] -> [n_steps, n_texts, hidden_width], computed in `dtype`."""
    weights = tuple(weight.to(dtype) for weight in weights)
    if inputs.is_cuda:  # cuDNN wants its weights in one block of memory.
        pieces = torch.cat([w.flatten() for w in weights]).split_with_sizes([w.numel() for w in weights])
        weights = tuple(piece.view_as(weight) for piece, weight in zip(pieces, weights, strict=True))
    start = inputs.new_zeros(1, inputs.shape[1], weights[1].shape[1], dtype=dtype)
    return torch.lstm(
        inputs.to(dtype),
        (start, start),
        weights,
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=False,
        batch_first=False,
    )[0]


class BiLSTM(nn.Module):
    def __init__(self, input_width: int, hidden_width: int, n_layers: int, dropout_prob: float) -> None:
        """`dropout_prob` acts on the states of every layer."""
        super().__init__()
        self.dropout_prob = dropout_prob
        self.training_dtype = torch.float32
        widths = [input_width] + [2 * hidden_width] * (n_layers - 1)
        self.forwards = nn.ModuleList(Direction(width, hidden_width) for width in widths)
        self.backwards = nn.ModuleList(Direction(width, hidden_width) for width in widths)

    def forward(self, vectors: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        """[n_steps, n_texts, input_width] -> each unit's maximum over time, [n_texts, 2 * hidden_width]."""
        *lower, top = zip(self.forwards, self.backwards, strict=True)
        for layer in lower:
            ahead, behind = self._layer(layer, vectors, batch, noise, self._states)
            vectors = torch.cat([ahead, batch.reverse(behind)], dim=2)
        return torch.cat(self._layer(top, vectors, batch, noise, self._maxima), dim=1)

    def _layer(
        self, layer: tuple[nn.Module, ...], vectors: Tensor, batch: Batch, noise: Noise | None, read: Readout
    ) -> list[Tensor]:
        dtype = self.training_dtype if noise else torch.float32

        def run(reverse: bool, own_noise: Noise | None, inputs: Tensor, *weights: Tensor) -> Tensor:
            states = run_lstm(batch.reverse(inputs) if reverse else inputs, weights, dtype)
            return read(states, batch, own_noise).float()

        branches = [
            (partial(run, reverse, noise and noise.split()), [vectors, *direction.parameters()])
            for reverse, direction in zip((False, True), layer, strict=True)
        ]
        return list(side_by_side(branches))

    def _states(self, states: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        return noise.dropout(states, self.dropout_prob) if noise else states

    def _maxima(self, states: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        # Only the winners have a gradient, so they are found without a graph and then gathered.
        with torch.no_grad():
            candidates = states + torch.where(batch.mask, 0.0, -torch.inf).to(states.dtype)
            if not (noise and self.dropout_prob):
                winners, scale = _argmax_over_time(candidates), None
            else:
                keep = noise.keep(states.shape, self.dropout_prob) | ~batch.mask
                winners = _argmax_over_time(candidates.mul_(keep.view(torch.uint8).to(states.dtype)))
                scale = keep.gather(0, winners) / (1 - self.dropout_prob)
        maxima = states.gather(0, winners).float()
        return (maxima if scale is None else maxima * scale).squeeze(0)


def _argmax_over_time(values: Tensor) -> Tensor:
    """[n_steps, n_texts, width] -> [1, n_texts, width]."""
    # Pooling's kernel is vectorised along the last dimension, which argmax's is not.
    n_steps = len(values)
    image = values.view(1, n_steps, 1, -1).permute(0, 3, 1, 2)
    _, steps = torch.nn.functional.max_pool2d(image, (n_steps, 1), return_indices=True)
    return steps.reshape(1, *values.shape[1:])
