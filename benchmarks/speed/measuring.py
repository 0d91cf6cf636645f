"""Timing with a warm-up and a spread, and measuring memory in a process of its own."""

import platform
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any

import torch

from polystyle.components.system.processes import Helper
from polystyle.model.ops import hardware

Figures = dict[str, Any]
Works = Mapping[str, Callable[[], object]]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def in_turn(works: Works, repeats: int) -> dict[str, Figures]:
    """Each work's seconds. They take turns, so that a machine's drifting speed falls on all alike."""
    rounds = [[seconds(work) for work in works.values()] for _ in range(1 + repeats)][1:]
    return {
        name: {"median": median(own), "least": min(own), "most": max(own), "repeats": repeats}
        for name, own in zip(works, zip(*rounds, strict=True), strict=True)
    }


def timed(work: Callable[[], object], repeats: int) -> Figures:
    return in_turn({"only": work}, repeats)["only"]


def peak_bytes() -> int:
    """The most that this process has held, on the GPU if it has used one."""
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    if (status := Path("/proc/self/status")).exists():  # getrusage would count the parent's too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])

    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def apart(work: Callable[..., Figures], *arguments: object) -> Figures:
    """The work's figures, with its peak memory unless it gives one."""
    with Helper(_with_peak, work, *arguments, threads=torch.get_num_threads()) as helper:
        return helper.result()


def _with_peak(work: Callable[..., Figures], *arguments: object) -> Figures:
    hardware.keep_freed_memory()
    figures = work(*arguments)
    return {"peak_bytes": peak_bytes()} | figures


def machine(device: torch.device) -> Figures:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "processor": next(names, platform.processor()),
        "device": hardware.describe(device),
        "torch": str(torch.__version__),
    }
