"""The part that this process plays when `torchrun` has started several."""

import os
import signal


def is_follower() -> bool:
    return is_one_of_several() and os.environ["RANK"] != "0"


def follow(device: str) -> None:
    from lstmix.nn.hardware import choose_device
    from lstmix.training import distributed

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the leader needs us to finish its step.
    with distributed.joined(target := choose_device(device)):
        distributed.follow(target)


def is_one_of_several() -> bool:
    # A cluster's scheduler may set RANK and WORLD_SIZE for jobs that have nothing to do with each other.
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
