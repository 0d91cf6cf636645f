"""How many threads to compute with, and how they wait."""

import math
import os
from contextlib import suppress
from pathlib import Path

SET_HERE: set[str] = set()  # the variables that the user had not
CGROUPS = Path("/sys/fs/cgroup")


def usable() -> int:
    """The cores that this process may use. A container sees all of its machine's, whatever its quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, quota() or 2**16)


def quota() -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            share, period = map(int, " ".join((CGROUPS / n).read_text() for n in files).split())
            return max(1, math.floor(share / period)) if share > 0 else None
    return None


def threads() -> int:
    """For one piece of work."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else usable()


def _is_idle() -> bool:
    """Whether Linux has nothing else to run just now."""
    with suppress(OSError):
        return Path("/proc/loadavg").read_text().split()[3].startswith("1/")
    return False


def share_fairly() -> None:
    """Call it before the libraries load. On a busy machine, threads that spin starve each other."""
    usual = {"OPENBLAS_THREAD_TIMEOUT": "12", "OPENCV_FOR_THREADS_NUM": str(threads())}
    if "OMP_WAIT_POLICY" not in os.environ:
        usual |= {"GOMP_SPINCOUNT": "15000" if _is_idle() else "1000", "KMP_BLOCKTIME": "0"}
    if quota():
        usual["OMP_NUM_THREADS"] = str(usable())
    for name in usual.keys() - os.environ.keys():
        os.environ[name] = usual[name]
        SET_HERE.add(name)
