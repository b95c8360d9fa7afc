"""Position-aware attention (Zhang et al., 2017): which states matter, given where the entities are."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lstmix.config.schema import NetworkConfig
from lstmix.nn.batch import Batch
from lstmix.nn.noise import Noise
from lstmix.text.sequences import MAX_DISTANCE, N_DISTANCES


class PositionAttention(nn.Module):
    """a = softmax(v . tanh(W_h h + b + W_q q + W_p [p1; p2])), where q is the LSTM's last state."""

    def __init__(self, config: NetworkConfig, state_width: int) -> None:
        super().__init__()
        self.config = config
        width = config.hidden_width
        self.positions = nn.Parameter(torch.empty(2 * MAX_DISTANCE + 1, config.tag_width))
        self.weight_h = nn.Parameter(torch.empty(width, state_width))
        self.weight_q = nn.Parameter(torch.empty(width, state_width))
        self.weight_p = nn.Parameter(torch.empty(width, N_DISTANCES * config.tag_width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.v = nn.Parameter(torch.zeros(width))

    @torch.no_grad()
    def initialize(self, generator: torch.Generator) -> None:
        self.positions.uniform_(-1, 1, generator=generator)
        for weight in (self.weight_h, self.weight_q, self.weight_p):
            weight.normal_(0, 0.001, generator=generator)

    def forward(self, states: Tensor, batch: Batch, noise: Noise | None) -> Tensor:
        """[n_steps, n_texts, width] -> each state times its attention, which is 0 at padding."""
        if batch.tags is None:
            raise ValueError("position-aware attention needs marked entities")
        hidden = self.config.hidden_width
        texts = torch.arange(len(batch.lengths), device=states.device)
        # The backward direction, if there is one, ends at the first token.
        last = torch.cat([states[batch.lengths - 1, texts, :hidden], states[0, :, hidden:]], dim=1)
        if noise:
            states, last = (
                noise.dropout(values, self.config.output_dropout_prob) for values in (states, last)
            )
        positions = F.embedding(batch.tags[..., :N_DISTANCES] + MAX_DISTANCE, self.positions).flatten(2)
        energy = F.linear(states, self.weight_h, self.bias) + F.linear(positions, self.weight_p)
        scores = (energy + F.linear(last, self.weight_q)).tanh() @ self.v
        return states * scores.unsqueeze(2).masked_fill(~batch.mask, -torch.inf).softmax(0)
