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

from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Ints
from lstmix.corpus.corpus import Corpus
from lstmix.nn.network import Network
from lstmix.nn.parallel import cores_for_workers
from lstmix.objective.mixed import Minibatch
from lstmix.pretrained.contextual import open_features
from lstmix.teachers.pool import PoolLabels
from lstmix.training.rendezvous import Member, join_group
from lstmix.training.schedule import Schedule
from lstmix.training.start import new_network
from lstmix.training.trainer import Trainer


class _Worker(Trainer):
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


class Leader(_Worker):
    """A trainer whose steps the other processes follow. Use it within `joined`."""

    def __init__(
        self, network: Network, corpus: Corpus, soft_labels: PoolLabels | None, config: SizedConfig
    ) -> None:
        super().__init__(network, corpus, soft_labels, config)
        self._has_started = False

    def step(self, progress: float, n_plateaus: int = 0) -> tuple[dict[str, float], int]:
        if not self._has_started:
            corpus = replace(self.corpus, unlabeled=replace(self.corpus.pool, raw=[]), augmented=None)
            _broadcast((corpus, self.soft_labels, self.config, self.network.table.shape))
            self.share_state()
            self._has_started = True
        _broadcast((progress, n_plateaus))
        return super().step(progress, n_plateaus)


def follow(device: torch.device) -> None:
    """Takes the leader's steps until it leaves `joined`."""
    if not (work := _broadcast()):
        return
    corpus, soft_labels, config, shape = work
    features = open_features(name, device) if (name := config.vectors.contextual) else None
    network = new_network(config, np.zeros(shape, np.float32), corpus, device, features)
    worker = _Worker(network, corpus, soft_labels, config)
    worker.share_state()
    with cores_for_workers():
        while arguments := _broadcast():
            worker.step(*arguments)


@contextmanager
def joined(member: Member) -> Iterator[None]:
    """Joins the processes after their rendezvous. A leader that ends or is interrupted frees the rest."""
    join_group(member, "cpu:gloo,cuda:nccl" if member.device == "cuda" else "gloo")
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
