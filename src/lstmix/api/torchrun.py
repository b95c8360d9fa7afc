"""The part that this process plays when `torchrun` has started several."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lstmix.cli.allocator import keep_freed_memory

if TYPE_CHECKING:
    from lstmix.training.trainer import Trainer


def is_follower() -> bool:
    return is_one_of_several() and os.environ["RANK"] != "0"


def follow(device: str) -> None:
    from lstmix.nn.hardware import choose_device
    from lstmix.training import distributed as team

    keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the leader needs us to finish its step.
    with team.joined(target := choose_device(device)):
        team.follow(target)


@contextmanager
def leading(device: str) -> Iterator[type["Trainer"]]:
    """The kind of trainer for a first or only process."""
    from lstmix.nn.hardware import choose_device
    from lstmix.training import distributed as team
    from lstmix.training.trainer import Trainer

    if not is_one_of_several():
        yield Trainer
        return
    with team.joined(choose_device(device)):
        yield team.Leader


def is_one_of_several() -> bool:
    # A cluster's scheduler may set RANK and WORLD_SIZE for jobs that have nothing to do with each other.
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
