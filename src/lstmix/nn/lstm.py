"""A BiLSTM as two one-way LSTMs over padded batches.

Packed input would keep PyTorch off its fused CPU kernel. Padding at the end of a text cannot reach the
states before it, so the backward LSTM reads each text reversed within its own length, and the padded
states are masked afterwards. That is the same function as a packed bidirectional `nn.LSTM`.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from lstmix.config.schema import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.noise import Noise
from lstmix.nn.parallel import side_by_side
from lstmix.nn.wide_lstm import is_wide, run_wide_lstm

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
    if inputs.is_cpu and dtype == torch.bfloat16 and is_wide(weights[1].shape[1]):
        return run_wide_lstm(inputs.to(dtype), weights)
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


class LSTM(nn.Module):
    def __init__(self, input_width: int, config: NetworkConfig) -> None:
        super().__init__()
        self.dropout_prob = config.output_dropout_prob
        self.weight_dropout_prob = config.weight_dropout_prob
        self.training_dtype = torch.float32
        hidden = config.hidden_width
        self.width = hidden * (1 + config.bidirectional)
        widths = [input_width] + [self.width] * (config.n_layers - 1)
        self.forwards = nn.ModuleList(Direction(width, hidden) for width in widths)
        self.backwards = nn.ModuleList(Direction(width, hidden) for width in widths if config.bidirectional)

    def maxima(self, vectors: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        """[n_steps, n_texts, input_width] -> the dropped states' maxima over time, [n_texts, width]."""
        return torch.cat(self._top(vectors, batch, noise, self._maxima), dim=1)

    def states(self, vectors: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        """The top layer's states, before dropout, [n_steps, n_texts, width]."""
        return _aligned(self._top(vectors, batch, noise, lambda states, *_: states), batch)

    def _top(self, vectors: Tensor, batch: Batch, noise: Noise | None, read: Readout) -> list[Tensor]:
        top = len(self.forwards) - 1
        for layer in range(top):
            vectors = _aligned(self._layer(layer, vectors, batch, noise, self._dropped), batch)
        return self._layer(top, vectors, batch, noise, read)

    def _layer(
        self, layer: int, vectors: Tensor, batch: Batch, noise: Noise | None, read: Readout
    ) -> list[Tensor]:
        dtype = self.training_dtype if noise else torch.float32

        def run(reverse: bool, own_noise: Noise | None, inputs: Tensor, *weights: Tensor) -> Tensor:
            if own_noise:  # Weight drop acts on a copy of the recurrent matrix, and leaves the parameter be.
                weights = (weights[0], own_noise.dropout(weights[1], self.weight_dropout_prob), *weights[2:])
            states = run_lstm(batch.reverse(inputs) if reverse else inputs, weights, dtype)
            return read(states, batch, own_noise).float()

        branches = [
            (partial(run, reverse, noise and noise.split()), [vectors, *stack[layer].parameters()])
            for reverse, stack in ((False, self.forwards), (True, self.backwards))
            if stack
        ]
        return list(side_by_side(branches))

    def _dropped(self, states: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        return noise.dropout(states, self.dropout_prob) if noise else states

    def _maxima(self, states: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        # Only the winners have a gradient, so they are found without a graph and then gathered.
        with torch.no_grad():
            candidates = states + torch.where(batch.mask, 0.0, -torch.inf).to(states.dtype)
            if not (noise and self.dropout_prob):
                winners = _argmax_over_time(candidates)
                scale = None
            else:
                keep = noise.keep(states.shape, self.dropout_prob) | ~batch.mask
                winners = _argmax_over_time(candidates.mul_(keep.view(torch.uint8).to(states.dtype)))
                scale = keep.gather(0, winners) / (1 - self.dropout_prob)
        maxima = states.gather(0, winners).float()
        return (maxima if scale is None else maxima * scale).squeeze(0)


def _aligned(directions: list[Tensor], batch: Batch) -> Tensor:
    return torch.cat([directions[0], *map(batch.reverse, directions[1:])], dim=2)


def _argmax_over_time(values: Tensor) -> Tensor:
    """[n_steps, n_texts, width] -> [1, n_texts, width]."""
    # Pooling's kernel is vectorised along the last dimension, which argmax's is not.
    n_steps = len(values)
    image = values.view(1, n_steps, 1, -1).permute(0, 3, 1, 2)
    _, steps = torch.nn.functional.max_pool2d(image, (n_steps, 1), return_indices=True)
    return steps.reshape(1, *values.shape[1:])
