"""Telling glibc what to do with freed memory."""

import ctypes
import platform

_OPTIONS = {"fast_bytes": 1, "trim_threshold": -1, "mmap_threshold": -3, "arenas": -8}


def tune(**options: int) -> None:
    """Elsewhere it does nothing."""
    if platform.libc_ver()[0] == "glibc":
        for name, value in options.items():
            ctypes.CDLL(None).mallopt(_OPTIONS[name], value)
