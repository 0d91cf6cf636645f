"""Starting the processes that share a fine-tuning: our own on this machine, or torchrun's."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import torch.distributed as dist

from polystyle.components.system.credentials import cause_of
from polystyle.components.system.processes import Helper, tell
from polystyle.components.training.job import TrainingJob
from polystyle.model.ops import hardware
from polystyle.model.training.process_group import ALONE, ProcessGroup
from polystyle.runtime.errors import PolystyleError, UsageError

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
    process_group = _join(int(os.environ["LOCAL_RANK"]), timeout=LAUNCHED_PATIENCE)
    if process_group.rank:
        _help(process_group, int(os.environ["LOCAL_RANK"]))
    yield not process_group.rank
    if dist.is_initialized():  # there was nothing to train
        process_group.share(b"")
        dist.destroy_process_group()


@contextmanager
def sharing(job: TrainingJob, processes: int) -> Iterator[ProcessGroup]:
    """The process group that this process leads, with `job` sent to all of it."""
    if processes == 1 and not dist.is_initialized():
        yield ALONE
        return
    with ExitStack() as stack, _explained():
        if not dist.is_initialized():
            meeting = Path(stack.enter_context(TemporaryDirectory())) / "meeting"
            # Gloo would otherwise listen on the network. The first interface is the loopback.
            os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])
            threads = torch.get_num_threads()  # the same number gives the same last bits
            helpers = [
                stack.enter_context(
                    Helper(_meet_and_help, meeting, rank, processes, threads=threads, spin=False)
                )
                for rank in range(1, processes)
            ]
            for helper in helpers:  # the meeting would wait for one that has died
                next(helper.messages())
            _meet(meeting, 0, processes)
        stack.callback(dist.destroy_process_group)
        process_group = ProcessGroup(0, dist.get_world_size())
        process_group.share(job.to_bytes())
        yield process_group


def _meet_and_help(meeting: Path, rank: int, size: int) -> None:
    """The leader meets any fault too, and reports it."""
    _take_gpu(rank)
    tell("ready")
    _help(_meet(meeting, rank, size), rank)


def _meet(meeting: Path, rank: int, size: int) -> ProcessGroup:
    store = dist.FileStore(str(meeting), size)  # type: ignore[attr-defined]
    return _join(rank, store=store, rank=rank, world_size=size, timeout=OWN_PATIENCE)


def _take_gpu(gpu: int) -> bool:
    if not (gpu < torch.cuda.device_count() and torch.cuda.is_available()):
        return False
    torch.cuda.set_device(gpu)
    return not hardware.gpu_fault()


def _join(gpu: int, **how: Any) -> ProcessGroup:
    dist.init_process_group("cpu:gloo,cuda:nccl" if _take_gpu(gpu) else "gloo", **how)
    return ProcessGroup(dist.get_rank(), dist.get_world_size())


def _help(process_group: ProcessGroup, gpu: int) -> None:
    with _explained():
        if content := process_group.share(b""):
            job = TrainingJob.from_bytes(content)
            device = torch.device("cuda", gpu) if job.device_type == "cuda" else torch.device("cpu")
            job.train(process_group, device, report=lambda *_: None)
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
