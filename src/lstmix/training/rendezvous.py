"""What the processes under `torchrun` settle before any work: their cores, their device, and who leads.

torchrun numbers machines by their names, so its rank 0 may lack the data. The processes number
themselves anew, and the leader is rank 0 of the group that they then form.
"""

import json
import os
from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from lstmix.core.cores import usable_cores
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.nn.hardware import choose_device

# The others wait while the leader trains word vectors or evaluates. A process that dies is noticed at once.
_TIMEOUT = timedelta(days=1)


class Member(NamedTuple):
    """This process's place among `n_processes`. They find one another through `store`."""

    rank: int
    n_processes: int
    device: str
    store: Any


def take_share_of_cores() -> None:
    """torchrun sets OMP_NUM_THREADS to 1 unless the user set it. An LSTM's two directions need two."""
    n_processes = int(os.environ["LOCAL_WORLD_SIZE"])
    if n_processes > 1 and os.environ.get("OMP_NUM_THREADS") == "1":
        torch.set_num_threads(max(usable_cores() // n_processes, 1))


def rendezvous(device: str, n_missing: int) -> Member:
    """Waits for every process. The first of those that miss the fewest of the run's files is to lead."""
    own_device = _claim(device)
    store, rank, n_processes = next(dist.rendezvous("env://", timeout=_TIMEOUT))  # type: ignore[attr-defined]
    store.set(f"lstmix/reports/{rank}", json.dumps({"n_missing": n_missing, "device": own_device}))
    reports = [json.loads(store.get(f"lstmix/reports/{each}")) for each in range(n_processes)]
    order = sorted(range(n_processes), key=lambda each: reports[each]["n_missing"])
    is_unanimous = all(report["device"] == own_device for report in reports)
    return Member(order.index(rank), n_processes, own_device if is_unanimous else "cpu", store)


def join_group(member: Member, backend: str) -> None:
    store = dist.PrefixStore("lstmix/group", member.store)  # type: ignore[attr-defined]
    dist.init_process_group(
        backend, store=store, rank=member.rank, world_size=member.n_processes, timeout=_TIMEOUT
    )


def _claim(device: str) -> str:
    """The kind of device that this process can use. It tries its own GPU, and not the machine's first."""
    if device == "mps":
        raise LstmixError(f"PyTorch cannot spread training over mps devices. Use {option('device', 'cpu')}.")
    if device in ("auto", "cuda") and torch.cuda.is_available():
        n_gpus = torch.cuda.device_count()
        if int(os.environ["LOCAL_WORLD_SIZE"]) <= n_gpus:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        elif choose_device(device).type == "cuda":
            raise LstmixError(f"Each process needs a GPU of its own. Use --nproc-per-node {n_gpus}.")
    return choose_device(device).type
