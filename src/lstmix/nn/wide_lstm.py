"""A one-way LSTM, with its backward pass written out, for wide layers in bf16 on a CPU.

oneDNN's kernel adds to the weights' gradients after every token, and with a dozen texts in a batch that
is mostly memory traffic. Here only the recurrent product is taken token by token. Every other product is
one large one. Narrow layers stay with oneDNN, as the cost of a Python loop would outweigh the gain.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_MIN_WIDTH = 384


def is_wide(hidden_width: int) -> bool:
    """Whether a layer gains here, on a CPU for which oneDNN has bf16 products at all."""
    return hidden_width >= _MIN_WIDTH and _has_bf16_products()


def _has_bf16_products() -> bool:
    """oneDNN's operations are private to PyTorch. The Mac's build lacks them, and any may change them."""
    try:
        if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return False
        ones = torch.ones(2, 2, dtype=torch.bfloat16)
        return torch.equal(_affine(ones, 2)(ones, ones), 3 * ones)
    except (AttributeError, RuntimeError):
        return False


def run_wide_lstm(inputs: Tensor, weights: tuple[Tensor, ...]) -> Tensor:
    """[n_steps, n_texts, input_width] -> [n_steps, n_texts, hidden_width]. `weights` are `nn.LSTM`'s."""
    weight_ih, weight_hh, bias_ih, bias_hh = weights
    states: Tensor = _LSTM.apply(inputs, weight_ih, weight_hh, bias_ih + bias_hh)  # type: ignore[no-untyped-call]
    return states


def _affine(weight: Tensor, n_rows: int) -> Callable[[Tensor, Tensor], Tensor]:
    """(rows, addend) -> rows @ weight.T + addend. `addmm` would lay the weight out anew on every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), n_rows)
    product = torch.ops.mkldnn._linear_pointwise.binary
    return lambda rows, addend: product(rows, addend, packed, None, "add")


class _LSTM(torch.autograd.Function):
    """`states` and `cells` have one more step than the inputs: the zeros before the first token."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias: Tensor) -> Tensor:
        n_steps, n_texts, width = *inputs.shape[:2], weight_hh.shape[1]
        gates = F.linear(inputs, weight_ih, bias)
        recur = _affine(weight_hh, n_texts)
        states, cells = (inputs.new_zeros(n_steps + 1, n_texts, width) for _ in range(2))
        squashed = torch.empty_like(states[1:])
        state = states[0]
        cell = cells[0]
        sigmoids = gates[..., : 2 * width]
        for both, gate, i, f, g, o, new_state, new_cell, tanh in zip(
            sigmoids, gates, *gates.chunk(4, 2), states[1:], cells[1:], squashed, strict=True
        ):
            gate.copy_(recur(state, gate))
            both.sigmoid_()
            cell = torch.mul(f, cell, out=new_cell).addcmul_(i, g.tanh_())
            state = torch.mul(o.sigmoid_(), torch.tanh(cell, out=tanh), out=new_state)
        ctx.save_for_backward(inputs, weight_ih, weight_hh, gates, states, cells, squashed)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor, ...]:
        inputs, weight_ih, weight_hh, gates, states, cells, squashed = ctx.saved_tensors
        i, f, g, o = gates.chunk(4, 2)
        through_sigmoid = torch.ops.aten.sigmoid_backward
        through_tanh = torch.ops.aten.tanh_backward

        # Each gate's slope: of the cell for the first three, and of the state for the last.
        slopes = torch.empty_like(gates)
        by_gate = torch.unflatten(slopes, 2, (4, -1))
        through_sigmoid(g, i, grad_input=by_gate[:, :, 0])
        through_sigmoid(cells[:-1], f, grad_input=by_gate[:, :, 1])
        through_tanh(i, g, grad_input=by_gate[:, :, 2])
        through_sigmoid(squashed, o, grad_input=by_gate[:, :, 3])

        # The chain rule, from the last token to the first, turns the slopes into gradients in place.
        recur = _affine(weight_hh.T, inputs.shape[1])
        later = torch.zeros_like(slopes[0])
        of_cell = torch.zeros_like(cells[0])
        spread = of_cell.unsqueeze(1)
        columns = (
            slopes,
            by_gate[:, :, :3],
            by_gate[:, :, 3],
            f,
            through_tanh(o, squashed),
            gradients.contiguous(),
        )
        for whole, first, last, forget, cell_slope, given in reversed(list(zip(*columns, strict=True))):
            of_state = recur(later, given)
            of_cell.addcmul_(of_state, cell_slope)
            first.mul_(spread)
            last.mul_(of_state)
            of_cell.mul_(forget)
            later = whole

        flat = slopes.flatten(0, 1).T
        return slopes @ weight_ih, flat @ inputs.flatten(0, 1), flat @ states[:-1].flatten(0, 1), flat.sum(1)
