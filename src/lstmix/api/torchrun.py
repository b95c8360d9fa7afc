"""The part that this process plays when `torchrun` has started several."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstmix.training.rendezvous import Member


def join(device: str, files: Sequence[Path]) -> "Member":
    """This process's place, and the device that all are to use. One that has the `files` gets rank 0."""
    from lstmix.training.rendezvous import rendezvous, take_share_of_cores

    take_share_of_cores()
    return rendezvous(device, n_missing=sum(not os.access(file, os.R_OK) for file in files))


def follow(member: "Member") -> None:
    from lstmix.nn.hardware import choose_device
    from lstmix.training import distributed

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the leader needs us to finish its step.
    with distributed.joined(member):
        distributed.follow(choose_device(member.device))


def is_one_of_several() -> bool:
    # A cluster's scheduler may set RANK and WORLD_SIZE for jobs that have nothing to do with each other.
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
