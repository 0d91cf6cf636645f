"""Doing many small pieces of PyTorch's work side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import torch

MOST_AT_ONCE = 8  # with more, they would mostly wait for Python


def map_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> list[Result]:
    """In inference mode. A piece is too small to keep many threads busy, so each has only its share."""
    threads, work = torch.get_num_threads(), torch.inference_mode()(work)
    if device.type != "cpu" or threads == 1:
        return [*map(work, items)]
    torch.set_num_threads(threads // (count := min(threads, MOST_AT_ONCE)))
    pool = ThreadPoolExecutor(count)
    try:
        # Items are taken only as they are needed: each may be large, or move a progress bar.
        pending = list[Future[Result]]()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * count:
                pending[-2 * count - 1].result()
        return [one.result() for one in pending]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
