import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence

from lstmix.config.schema import ObjectiveConfig
from lstmix.objective.distributions import Sigmoids

P, Q = torch.randn(2, 6, 4, generator=torch.Generator().manual_seed(0)) * 3


def test_each_quantity_is_the_sum_of_bernoullis():
    task, p, q, targets = Sigmoids(), Bernoulli(logits=P), Bernoulli(logits=Q), (Q > 0).float()
    torch.testing.assert_close(task.loss(P, targets), -p.log_prob(targets).sum(1))
    torch.testing.assert_close(task.entropy(P), p.entropy().sum(1))
    torch.testing.assert_close(task.kl(P, Q), kl_divergence(p, q).sum(1))
    shares = torch.tensor([0.5, 0.1, 0.01, 0.9])
    expected = kl_divergence(Bernoulli(shares), Bernoulli(p.probs.mean(0))).sum()
    torch.testing.assert_close(task.imbalance(P, shares), expected)


def test_certainty_stays_finite():
    logits = (P * 1e3).requires_grad_()
    task = Sigmoids()
    (
        task.entropy(logits).sum() + task.kl(Q, logits).sum() + task.imbalance(logits, torch.zeros(4))
    ).backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize(("balance", "n_found"), [(0, 0), (ObjectiveConfig().balance, 2)])
def test_the_balance_term_keeps_entropy_from_silencing_a_rare_label(balance, n_found):
    # Two texts in a hundred stand out for the label, but not yet past one half.
    logits = torch.tensor([[-0.5]] * 2 + [[-6.0]] * 98, requires_grad=True)
    task, optimizer = Sigmoids(), torch.optim.SGD([logits], 20)
    for _ in range(300):
        optimizer.zero_grad()
        loss = ObjectiveConfig().em.weight * task.entropy(logits).mean()
        (loss + balance * task.imbalance(logits, torch.tensor([0.02]))).backward()
        optimizer.step()
    assert (logits > 0).flatten().tolist() == [True] * n_found + [False] * (100 - n_found)
