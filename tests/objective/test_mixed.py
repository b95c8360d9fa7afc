"""Each loss, and the whole gradient, against the paper's equations on a packed LSTM."""

import pytest
import torch
import torch.nn.functional as F
from torch.distributions import Categorical, kl_divergence

from lstmix.config.schema import ObjectiveConfig, Term
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Sigmoids, Softmax
from lstmix.objective.mixed import Minibatch, MixedObjective
from lstmix.objective.perturbations import rescale
from tests.reference import CPU, N_LABELS, WIDTH, Packed, random_batch, small_network

EPSILON, XI = 0.7, 0.5
LABELED, UNLABELED = random_batch([5, 3, 1], seed=1), random_batch([6, 6, 2, 4], seed=2)
LABELS, SHARES = torch.tensor([2, 0, 1]), torch.tensor([0.7, 0.2, 0.1])
SOFT_LABELS = torch.tensor([[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.5, 0.0, 0.5], [0.2, 0.1, 0.7]])


class KnownNoise(Noise):
    """Gives VAT a starting direction that the reference can have too."""

    def normal(self, shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(shape[0]))


class Recorded:
    """A network that keeps the vectors of each pass."""

    def __init__(self, network):
        self.network = network
        self.embed = network.embed
        self.passes = []

    def logits(self, vectors, batch, noise):
        self.passes.append(vectors.detach().clone())
        return self.network.logits(vectors, batch, noise)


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


def run(terms, network=None, *, kind=Softmax, ramp=1.0, soft_labels=None, teacher_weight=0.0, **settings):
    network = network or small_network()
    everything = {name: terms.get(name, Term(weight=0, on="labeled")) for name in ("ml", "at", "em", "vat")}
    plain = {"epsilon": EPSILON, "xi": XI, "relative": False, "balance": 0}
    objective = MixedObjective(ObjectiveConfig(**everything, **plain | settings), kind(), SHARES)
    minibatches = {
        "labeled": Minibatch(LABELED, F.one_hot(LABELS, N_LABELS).float()),
        "unlabeled": Minibatch(UNLABELED, soft_labels),
    }
    return network, objective.backward(network, minibatches, KnownNoise(0, CPU), ramp, teacher_weight)


def passes(network, **settings):
    """The labelled batch's vectors in the clean pass, in AT's, in VAT's probe and in VAT's own."""
    terms = {name: Term(on="labeled") for name in ("ml", "at", "vat")}
    recorded, _ = run(terms, Recorded(network), **settings)
    return recorded.passes


# Dropout is off, so the masks do not differ. The gradient's way back to the table does.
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


def test_with_a_teacher_balance_pulls_towards_its_shares():
    network, losses = run({"em": Term(on="unlabeled")}, balance=1, soft_labels=SOFT_LABELS)
    mean = Packed(network)(UNLABELED).softmax(1).mean(0)
    torch.testing.assert_close(losses["balance"], kl(torch.tensor([0.45, 0.2, 0.35]).log(), mean.log()))


def softmax_cross_entropy(logits, targets):
    return -(targets * logits.softmax(1).log()).sum(1).mean()


def sigmoid_cross_entropy(logits, targets):
    yes = logits.sigmoid()
    return -(targets * yes.log() + (1 - targets) * (1 - yes).log()).sum(1).mean()


@pytest.mark.parametrize(
    ("kind", "cross_entropy"), [(Softmax, softmax_cross_entropy), (Sigmoids, sigmoid_cross_entropy)]
)
def test_the_teachers_loss_is_cross_entropy_against_its_soft_labels(kind, cross_entropy):
    network, losses = run({}, kind=kind, soft_labels=SOFT_LABELS, teacher_weight=0.4)
    reference = Packed(network)
    expected = cross_entropy(reference(UNLABELED), SOFT_LABELS)
    torch.testing.assert_close(losses, {"teacher": expected})
    (0.4 * expected).backward()
    reference.assert_same_gradients(network, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("shared_mask", [True, False])
def test_the_perturbed_passes_have_the_clean_dropout_mask_only_if_it_is_shared(shared_mask):
    network = small_network(input_dropout_prob=0.5)
    recorded = passes(network, shared_mask=shared_mask, epsilon=1e-6, xi=1e-6)
    clean, at_pass, probe, vat_pass = (vectors.abs() < 1e-5 for vectors in recorded)
    assert clean.any()
    assert torch.equal(at_pass, clean) == shared_mask
    assert torch.equal(vat_pass, clean) == shared_mask
    assert torch.equal(vat_pass, probe)


def test_with_no_perturbation_vat_measures_only_the_dropout_that_is_not_shared():
    def divergence(**settings):
        _, losses = run({"vat": Term(on="unlabeled")}, small_network(input_dropout_prob=0.5), **settings)
        return abs(losses["vat"].item())

    assert divergence(epsilon=1e-9, shared_mask=True) < 1e-6
    assert divergence(epsilon=1e-9, shared_mask=False) > 1e-4
    assert divergence(epsilon=EPSILON, shared_mask=True) > 1e-4


@pytest.mark.parametrize("scale", [0.1, 3.0])
def test_a_relative_norm_is_the_vectors_rms_times_the_root_of_the_length(scale):
    network = small_network()
    network.table.data *= scale
    clean, *perturbed = passes(network, relative=True)
    texts = [clean[:length, column] for column, length in enumerate(LABELED.lengths)]
    units = torch.stack([text.square().mean().sqrt() * len(text) ** 0.5 for text in texts])
    for vectors, multiple in zip(perturbed, (EPSILON, XI, EPSILON), strict=True):
        torch.testing.assert_close((vectors - clean).norm(dim=(0, 2)), multiple * units)


@pytest.mark.parametrize("size", [0.0, 1e-30, 1.0, 1e30])
def test_a_perturbation_has_its_norm_however_small_the_gradient(size):
    norms = torch.tensor([5.0, 2.0])
    shift = rescale(size * torch.linspace(-1, 2, 24).view(3, 2, 4), norms)
    torch.testing.assert_close(shift.norm(dim=(0, 2)), norms * bool(size))
