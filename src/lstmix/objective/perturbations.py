"""The adversarial and virtual adversarial perturbations of Sachan et al., section 2."""

import torch
from torch import Tensor

from lstmix.nn.batch import Batch
from lstmix.nn.network import Perturbable
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Distribution


def rescale(direction: Tensor, norm: Tensor) -> Tensor:
    """r = norm * g / ||g||, for each text of g [n_steps, n_texts, width]. Zero stays zero."""
    # A confident text's gradient is so small that its square underflows: bring it near 1 first.
    largest = torch.maximum(direction.amax(0), -direction.amin(0)).amax(1, keepdim=True)
    direction = direction / largest.clamp_min(torch.finfo(direction.dtype).tiny)
    length = direction.square().sum(0).sum(1).sqrt().clamp_min(1.0)
    return direction.mul_((norm / length).unsqueeze(1))


def virtual_ascent(
    network: Perturbable,
    distribution: Distribution,
    vectors: Tensor,
    batch: Batch,
    clean: Tensor,
    xi: Tensor,
    noise: Noise,
) -> Tensor:
    """g = the gradient of KL(p(.|v) || p(.|v + xi * d)) for a random unit d: one power iteration."""
    start = rescale(noise.normal(vectors.shape).mul_(batch.mask.float()), xi)
    probe = start.add_(vectors.detach()).requires_grad_()
    divergence = distribution.kl(clean.detach(), network.logits(probe, batch, noise)).sum()
    return torch.autograd.grad(divergence, probe)[0]
