import copy

import pytest
import torch
from torch import nn

from lstmix.config.schema import OptimizerConfig
from lstmix.training.optimizer import Optimizer


def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Embedding(40, 4, sparse=True), nn.Linear(4, 2))


@pytest.mark.parametrize("beta1", [0.0, 0.9])
@pytest.mark.parametrize("average_decay", [0.7, 0.999])
def test_sparse_steps_equal_dense_adam_with_clipping_and_averaging(beta1, average_decay):
    ours = model()
    dense = copy.deepcopy(ours)
    dense[0].sparse = False
    optimizer = Optimizer(ours, OptimizerConfig(beta1=beta1, clip_norm=2.0, average_decay=average_decay))
    adam = torch.optim.Adam(dense.parameters(), 0.01, (beta1, 0.98))
    average = copy.deepcopy(dense.state_dict())
    for step in range(1, 61):
        ids = torch.randint(40, (5,))  # Most rows sit out most steps, and some come up twice.
        for network in (ours, dense):
            network(ids).square().sum().backward()
        optimizer.step(0.01)
        nn.utils.clip_grad_norm_(dense.parameters(), 2.0)
        adam.step()
        adam.zero_grad()
        for name, weight in dense.state_dict().items():
            average[name].lerp_(weight, 1 - min(average_decay, (1 + step) / (10 + step)))
    torch.testing.assert_close(ours.state_dict(), dense.state_dict())
    torch.testing.assert_close(optimizer.averaged(), dict(average))


def test_sparse_steps_equal_dense_sgd():
    ours = model()
    dense = copy.deepcopy(ours)
    dense[0].sparse = False
    optimizer = Optimizer(ours, OptimizerConfig(kind="sgd", clip_norm=2.0))
    sgd = torch.optim.SGD(dense.parameters(), 0.1)
    for ids in torch.randint(40, (20, 5)):
        for network in (ours, dense):
            network(ids).square().sum().backward()
        optimizer.step(0.1)
        nn.utils.clip_grad_norm_(dense.parameters(), 2.0)
        sgd.step()
        sgd.zero_grad()
    torch.testing.assert_close(ours.state_dict(), dense.state_dict())


def test_a_gradient_that_is_not_finite_moves_nothing():
    network = model()
    before, optimizer = copy.deepcopy(network.state_dict()), Optimizer(network, OptimizerConfig())
    (network(torch.tensor([1])).sum() * torch.inf).backward()
    optimizer.step(0.1)
    torch.testing.assert_close(network.state_dict(), before, atol=0, rtol=0)
