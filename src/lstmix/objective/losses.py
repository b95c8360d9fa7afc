"""The four losses of Sachan et al., section 2. Each is a mean over one batch."""

from torch import Tensor

from lstmix.objective.distributions import Distribution


def ml_loss(
    distribution: Distribution, clean: Tensor, targets: Tensor, sample_weight: Tensor | float = 1.0
) -> Tensor:
    """L_ML = -sum_k y_k log p(k | v)."""
    return (sample_weight * distribution.loss(clean, targets)).mean()


def at_loss(
    distribution: Distribution, perturbed: Tensor, targets: Tensor, sample_weight: Tensor | float = 1.0
) -> Tensor:
    """L_AT = -sum_k y_k log p(k | v + r_at), where r_at is the step of norm epsilon up L_ML's gradient."""
    return (sample_weight * distribution.loss(perturbed, targets)).mean()


def em_loss(distribution: Distribution, clean: Tensor) -> Tensor:
    """L_EM = -sum_k p(k | v) log p(k | v)."""
    return distribution.entropy(clean).mean()


def vat_loss(distribution: Distribution, clean: Tensor, perturbed: Tensor) -> Tensor:
    """L_VAT = KL(p(. | v) || p(. | v + r_vat)), with the first distribution held constant."""
    return distribution.kl(clean.detach(), perturbed).mean()
