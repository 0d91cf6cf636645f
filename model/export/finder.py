"""The detector and the frame refiner as the graphs that `runtime/faces/finder.py` runs."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from polystyle.model.export.graph_parts import chain, traced
from polystyle.model.faces.detector import Detector
from polystyle.model.faces.refiner import Refiner
from polystyle.runtime.faces.frame import VIEW_SIZE


def refiner_graph(refiner: Refiner) -> bytes:
    def judge(views: Tensor) -> Tensor:
        return refiner.in_real_numbers(views)[0]

    return _graph(judge, refiner, {"views": torch.zeros(2, 3, VIEW_SIZE, VIEW_SIZE)}, "verdicts")


def detector_graph(detector: Detector) -> bytes:
    pixels = {"pixels": torch.zeros(1, 3, 160, 192, dtype=torch.uint8)}
    return _graph(detector.forward, detector, pixels, "cells", {"pixels": 16})


@torch.no_grad()
def _graph(
    function: Callable[[Tensor], Tensor],
    network: nn.Module,
    inputs: dict[str, Tensor],
    output: str,
    any_size: dict[str, int] | None = None,
) -> bytes:
    """Its kernels are stored in float16, which halves the file, and computed with in float32."""
    with TemporaryDirectory() as scratch:
        model = chain(
            [traced(function, network, inputs, [output], Path(scratch) / "trace", any_size)],
            [output],
        )
    for kernel in (one for one in model.graph.initializer if len(one.dims) == 4):
        name, values = kernel.name, numpy_helper.to_array(kernel).astype(np.float16)
        kernel.CopyFrom(numpy_helper.from_array(values, f"{name}.stored"))
        model.graph.node.insert(
            0, helper.make_node("Cast", [kernel.name], [name], to=TensorProto.FLOAT)
        )
    return bytes(model.SerializeToString())
