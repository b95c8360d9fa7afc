"""Each loss, and the whole gradient, against the paper's equations on a packed LSTM."""

import pytest
import torch
import torch.nn.functional as F
from torch.distributions import Categorical, kl_divergence

from lstmix.config.schema import ObjectiveConfig, Term
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Softmax
from lstmix.objective.losses import vat_loss
from lstmix.objective.mixed import Minibatch, MixedObjective
from lstmix.objective.perturbations import rescale
from tests.reference import CPU, N_LABELS, WIDTH, Packed, random_batch, small_network

EPSILON, XI = 0.7, 0.5
LABELED, UNLABELED = random_batch([5, 3, 1], seed=1), random_batch([6, 6, 2, 4], seed=2)
LABELS, SHARES = torch.tensor([2, 0, 1]), torch.tensor([0.7, 0.2, 0.1])


class KnownNoise(Noise):
    """Gives VAT a starting direction that the reference can have too."""

    def normal(self, shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(shape[0]))


def unit(direction):
    return direction / direction.norm(dim=(0, 2), keepdim=True)


def kl(p, q):
    return kl_divergence(Categorical(logits=p), Categorical(logits=q)).mean()


def ml(model, batch):
    return F.cross_entropy(model(batch), LABELS)


def at(model, batch):
    shift = torch.zeros(*batch.ids.shape, WIDTH, requires_grad=True)
    (gradient,) = torch.autograd.grad(F.cross_entropy(model(batch, shift), LABELS), shift)
    return F.cross_entropy(model(batch, EPSILON * unit(gradient)), LABELS)


def em(model, batch):
    return Categorical(logits=model(batch)).entropy().mean()


def vat(model, batch):
    clean = model(batch).detach()
    probe = (XI * unit(KnownNoise(0, CPU).normal((*batch.ids.shape, WIDTH)) * batch.mask)).requires_grad_()
    (gradient,) = torch.autograd.grad(kl(clean, model(batch, probe)), probe)
    return kl(clean, model(batch, EPSILON * unit(gradient)))


def run(terms, *, ramp=1.0, **settings):
    network = small_network()
    everything = {name: terms.get(name, Term(weight=0, on="labeled")) for name in ("ml", "at", "em", "vat")}
    plain = {"epsilon": EPSILON, "xi": XI, "relative": False, "balance": 0}
    objective = MixedObjective(ObjectiveConfig(**everything, **plain | settings), Softmax(), SHARES)
    minibatches = {
        "labeled": Minibatch(LABELED, F.one_hot(LABELS, N_LABELS).float()),
        "unlabeled": Minibatch(UNLABELED),
    }
    return network, objective.backward(network, minibatches, KnownNoise(0, CPU), ramp)


@pytest.mark.parametrize("shared_mask", [True, False])
@pytest.mark.parametrize(
    "terms",
    [
        {ml: (1, "labeled")},
        {at: (1, "labeled")},
        {em: (1, "unlabeled")},
        {vat: (1, "unlabeled")},
        {ml: (0.5, "labeled"), at: (2, "labeled"), em: (0.3, "unlabeled"), vat: (1.5, "labeled")},
        {ml: (1, "labeled"), vat: (1, "both"), em: (0.3, "both")},
    ],
    ids=lambda terms: "+".join(f"{loss.__name__}:{on}" for loss, (_, on) in terms.items()),
)
def test_losses_and_gradients_equal_the_equations(terms, shared_mask):
    configured = {loss.__name__: Term(weight=weight, on=on) for loss, (weight, on) in terms.items()}
    network, losses = run(configured, shared_mask=shared_mask)
    reference, total = Packed(network), 0
    for loss, (weight, on) in terms.items():
        batches = {"labeled": [LABELED], "unlabeled": [UNLABELED], "both": [LABELED, UNLABELED]}[on]
        expected = sum(loss(reference, batch) for batch in batches) / len(batches)
        torch.testing.assert_close(losses.pop(loss.__name__), expected, atol=1e-6, rtol=1e-4)
        total = total + weight * expected
    assert not losses
    total.backward()
    reference.assert_same_gradients(network, atol=1e-5, rtol=1e-3)


def test_entropy_on_the_labelled_batch_barely_turns_ats_direction():
    network, losses = run({"ml": Term(on="labeled"), "at": Term(on="labeled"), "em": Term(on="both")})
    torch.testing.assert_close(losses["at"], at(Packed(network), LABELED), atol=0, rtol=1e-3)


def test_balance_pulls_towards_the_labelled_shares():
    network, losses = run({"em": Term(on="unlabeled")}, balance=1)
    mean = Packed(network)(UNLABELED).softmax(1).mean(0)
    torch.testing.assert_close(losses["balance"], kl(SHARES.log(), mean.log()))


def test_losses_without_labels_wait_for_the_ramp():
    terms = {name: Term(on="labeled") for name in ("ml", "at", "em", "vat")}
    assert run(terms, ramp=0.0)[1].keys() == {"ml", "at"}


def test_no_perturbation_gives_no_divergence():
    logits = small_network()(UNLABELED)
    assert vat_loss(Softmax(), logits, logits).item() == 0


@pytest.mark.parametrize("size", [0.0, 1e-30, 1.0, 1e30])
def test_a_perturbation_has_its_norm_however_small_the_gradient(size):
    norms = torch.tensor([5.0, 2.0])
    shift = rescale(size * torch.linspace(-1, 2, 24).view(3, 2, 4), norms)
    torch.testing.assert_close(shift.norm(dim=(0, 2)), norms * bool(size))
