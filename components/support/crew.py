"""Starting the processes that share a fine-tuning: our own on this machine, or torchrun's."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import torch.distributed as dist

from polystyle.components.support.credentials import cause_of
from polystyle.components.support.training_job import Job
from polystyle.model.errors import PolystyleError, UsageError
from polystyle.model.finetune.team import ALONE, Team

# torchrun's helpers wait through the steps before training. A process that dies is noticed at once.
LAUNCHED_PATIENCE, OWN_PATIENCE = timedelta(hours=6), timedelta(minutes=15)


def check_processes(processes: int, device: torch.device) -> None:
    several_gpus = device.type == "cuda" and processes > 1
    if several_gpus and (device.index is not None or processes > torch.cuda.device_count()):
        raise UsageError(
            f"processes = {processes} needs a GPU for each, and this machine has "
            f"{torch.cuda.device_count()}. Leave device at auto; CUDA_VISIBLE_DEVICES picks them."
        )


@contextmanager
def under_torchrun() -> Iterator[bool]:
    """Yields whether this process is to run the pipeline. The others have helped it by then."""
    if not dist.is_torchelastic_launched():
        yield True
        return
    team = _join(int(os.environ["LOCAL_RANK"]), timeout=LAUNCHED_PATIENCE)
    if team.rank:
        _help(team, int(os.environ["LOCAL_RANK"]))
    yield not team.rank
    if dist.is_initialized():  # there was nothing to train
        team.share(b"")
        dist.destroy_process_group()


@contextmanager
def sharing(job: Job, processes: int) -> Iterator[Team]:
    """The team that this process leads, with `job` sent to all of it."""
    if processes == 1 and not dist.is_initialized():
        yield ALONE
        return
    with ExitStack() as stack, _explained():
        if not dist.is_initialized():
            meeting = Path(stack.enter_context(TemporaryDirectory())) / "meeting"
            # Gloo would otherwise listen on the network. The first interface is the loopback.
            os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])
            for rank in range(1, processes):
                stack.callback(_start_helper(meeting, rank, processes).kill)
            _meet(meeting, 0, processes)
        stack.callback(dist.destroy_process_group)
        team = Team(0, dist.get_world_size())
        team.share(job.to_bytes())
        yield team


def _start_helper(meeting: Path, rank: int, size: int) -> subprocess.Popen[bytes]:
    # The same number of threads gives the same last bits. Idle ones must not spin on a shared core.
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads()), "OMP_WAIT_POLICY": "passive"}
    call = [sys.executable, "-m", __name__, str(meeting), str(rank), str(size)]
    return subprocess.Popen(call, stdin=subprocess.PIPE, env=os.environ | threads)


def _meet(meeting: Path, rank: int, size: int) -> Team:
    store = dist.FileStore(str(meeting), size)  # type: ignore[attr-defined]
    return _join(rank, store=store, rank=rank, world_size=size, timeout=OWN_PATIENCE)


def _join(gpu: int, **how: Any) -> Team:
    with_gpus = gpu < torch.cuda.device_count()
    if with_gpus and gpu:
        torch.cuda.set_device(gpu)
    dist.init_process_group("cpu:gloo,cuda:nccl" if with_gpus else "gloo", **how)
    return Team(dist.get_rank(), dist.get_world_size())


def _help(team: Team, gpu: int) -> None:
    with _explained():
        if content := team.share(b""):
            job = Job.from_bytes(content)
            device = torch.device("cuda", gpu) if job.device_type == "cuda" else torch.device("cpu")
            job.train(team, device, report=lambda *_: None)
    dist.destroy_process_group()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, dist.DistError) and "gloo" not in str(error):
            raise
        raise PolystyleError(
            f"Another process of this training has stopped: {cause_of(error)}\n"
            "Run the same command again to resume."
        ) from error


if __name__ == "__main__":
    # Our input closes when the leader ends, however it ends.
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    try:
        _help(_meet(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])), int(sys.argv[2]))
    except PolystyleError:  # the leader meets the same fault, and reports it
        sys.exit(1)
