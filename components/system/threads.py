"""Doing many small pieces of PyTorch's work side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_AT_ONCE = 8  # with more, they would mostly wait for Python


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> list[Result]:
    """In inference mode. A piece is too small to keep many threads busy, so each has only its share."""
    threads, work = torch.get_num_threads(), torch.inference_mode()(work)
    if device.type != "cpu" or threads == 1:
        return [*map(work, items)]
    torch.set_num_threads(threads // (count := min(threads, MOST_AT_ONCE)))
    pool = ThreadPoolExecutor(count)
    try:
        return [*pool.map(work, items)]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
