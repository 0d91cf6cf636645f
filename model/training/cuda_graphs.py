"""Replaying a training step as a CUDA graph.

A step of a small network is thousands of short kernels, which take longer to launch than to run.
"""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

Step = Callable[[], dict[str, Tensor]]
PLAIN_STEPS = 2  # before recording: optimisers and libraries set themselves up in these


def replayed(step: Step, device: torch.device) -> Step:
    """On a GPU, `step` must launch the same kernels every time, and never wait for a value."""
    return partial(next, _results(step, device)) if device.type == "cuda" else step


def _results(step: Step, device: torch.device) -> Iterator[dict[str, Tensor]]:
    stream, graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
    for _ in range(PLAIN_STEPS):
        torch.cuda.synchronize(device)
        with torch.cuda.stream(stream):
            result = step()
        stream.synchronize()
        yield result
    with torch.cuda.graph(graph, stream=stream):
        result = step()
    while True:
        graph.replay()
        yield result
