"""The part that this process plays when `torchrun` has started several."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path


def meet(device: str, files: Sequence[Path]) -> tuple[bool, str]:
    """Whether this process leads, and the device that all are to use. One that has the `files` leads."""
    from lstmix.training import meeting

    meeting.take_share_of_cores()
    seat = meeting.meet(device, n_missing=sum(not os.access(file, os.R_OK) for file in files))
    return seat.rank == 0, seat.device


def follow(device: str) -> None:
    from lstmix.nn.hardware import choose_device
    from lstmix.training import distributed

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the leader needs us to finish its step.
    with distributed.joined(target := choose_device(device)):
        distributed.follow(target)


def is_one_of_several() -> bool:
    # A cluster's scheduler may set RANK and WORLD_SIZE for jobs that have nothing to do with each other.
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
