"""Training on several processes, under `torchrun`.

One process leads, as rank 0: it alone reads data, evaluates, keeps the clock and writes. The others are sent
the corpus, and take a step when told to. Each process takes a slice of both batches and the gradients are
summed, so a recipe means the same on any number of processes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from lstmix.core.arrays import Ints
from lstmix.nn.hardware import choose_device
from lstmix.nn.network import Network
from lstmix.nn.parallel import cores_for_workers
from lstmix.objective.mixed import Minibatch
from lstmix.pretrained.contextual import open_features
from lstmix.training.corpus import Corpus
from lstmix.training.meeting import join_group
from lstmix.training.pipeline import new_network
from lstmix.training.plan import Plan
from lstmix.training.practice import PracticeLabels
from lstmix.training.schedule import Schedule
from lstmix.training.trainer import Trainer


class _Member(Trainer):
    def _minibatch(self, rows: Ints, labeled: bool) -> Minibatch:
        own = rows[dist.get_rank() :: dist.get_world_size()]
        # With fewer texts than processes, some go through the motions with no weight.
        return replace(
            super()._minibatch(own if len(own) else rows[:1], labeled), weight=len(own) / len(rows)
        )

    def _backward(
        self, minibatches: dict[str, Minibatch], seed: list[int], schedule: Schedule
    ) -> dict[str, Tensor]:
        losses = super()._backward(minibatches, [*seed, dist.get_rank()], schedule)
        dense = list(losses.values())
        for weight in self.network.parameters():
            if weight.grad is not None and weight.grad.is_sparse:
                weight.grad = _sparse_sum(weight.grad)
            elif weight.grad is not None:
                dense.append(weight.grad)
        if dense:
            flat = torch.cat([tensor.flatten() for tensor in dense])
            dist.all_reduce(flat)
            for tensor, total in zip(dense, flat.split_with_sizes([t.numel() for t in dense]), strict=True):
                tensor.copy_(total.view_as(tensor))
        return losses

    def share_state(self) -> None:
        """Gives every process the leader's weights and optimiser, which may have come from a checkpoint."""
        for tensor in (*self.network.state_dict().values(), *self.optimizer.state.values()):
            dist.broadcast(tensor, 0)
        self.seek(_broadcast(self.n_steps))


class Leader(_Member):
    """A trainer whose steps the other processes follow. Use it within `joined`."""

    def __init__(
        self, network: Network, corpus: Corpus, soft_labels: PracticeLabels | None, plan: Plan
    ) -> None:
        super().__init__(network, corpus, soft_labels, plan)
        self._has_started = False

    def step(self, progress: float, n_plateaus: int = 0) -> tuple[dict[str, float], int]:
        if not self._has_started:
            corpus = replace(self.corpus, unlabeled=replace(self.corpus.practice, raw=[]), made_up=None)
            _broadcast((corpus, self.soft_labels, self.plan, self.network.table.shape))
            self.share_state()
            self._has_started = True
        _broadcast((progress, n_plateaus))
        return super().step(progress, n_plateaus)


def follow(device: torch.device) -> None:
    """Takes the leader's steps until it leaves `joined`."""
    if not (work := _broadcast()):
        return
    corpus, soft_labels, plan, shape = work
    features = open_features(name, device) if (name := plan.config.vectors.contextual) else None
    network = new_network(plan.config, np.zeros(shape, np.float32), corpus, device, features)
    member = _Member(network, corpus, soft_labels, plan)
    member.share_state()
    with cores_for_workers():
        while arguments := _broadcast():
            member.step(*arguments)


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Joins the processes once they have met. A leader that ends or is interrupted frees the rest."""
    join_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    except KeyboardInterrupt:
        _broadcast(None)
        raise
    else:
        if dist.get_rank() == 0:
            _broadcast(None)
    finally:
        dist.destroy_process_group()


def _broadcast(message: Any = None) -> Any:
    """The leader's message, in every process."""
    box = [message]
    dist.broadcast_object_list(box, 0)
    return box[0]


def _sparse_sum(gradient: Tensor) -> Tensor:
    """Only the rows that some process touched travel. NCCL cannot reduce sparse tensors by itself."""
    touched = torch.zeros(len(gradient), dtype=torch.uint8, device=gradient.device)
    touched[gradient._indices()[0]] = 1
    dist.all_reduce(touched, dist.ReduceOp.MAX)
    rows = touched.nonzero().squeeze(1)
    places = torch.searchsorted(rows, gradient._indices()[0])
    values = gradient._values()
    summed = values.new_zeros(len(rows), gradient.shape[1]).index_add_(0, places, values)
    dist.all_reduce(summed)
    return torch.sparse_coo_tensor(rows.unsqueeze(0), summed, gradient.shape, check_invariants=False)


@contextmanager
def leading(device: str) -> Iterator[type[Trainer]]:
    """The kind of trainer for the leader of several processes."""
    with joined(choose_device(device)):
        yield Leader
