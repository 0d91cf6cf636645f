"""Telling glibc what to do with freed memory, and noticing that there is none left."""

import ctypes
import gc
import platform
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import PolystyleError, TooLarge

# OpenCV, ONNX Runtime and PyTorch have no type of error for it.
_RAN_OUT = re.compile(
    "insufficient memory|out of memory|bad.alloc|(failed to|can't|cannot) allocate", re.IGNORECASE
)
_OPTIONS = {"fast_bytes": 1, "trim_threshold": -1, "mmap_threshold": -3, "arenas": -8}


def tune(**options: int) -> None:
    """Elsewhere it does nothing."""
    if platform.libc_ver()[0] == "glibc":
        for name, value in options.items():
            ctypes.CDLL(None).mallopt(_OPTIONS[name], value)


def release() -> None:
    """Collects garbage, and hands the system all that is free, which glibc would keep."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def running_out_named() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (
            isinstance(error, MemoryError)
            or (_RAN_OUT.search(str(error)) and not isinstance(error, PolystyleError))
        ):
            raise
        traceback.clear_frames(error.__traceback__)  # or they would hold the memory
        raise TooLarge(
            "it does not fit in this machine's memory. Scale it down, or give a --size."
        ) from None
