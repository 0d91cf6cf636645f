"""The frame refiner as the graph that `runtime/faces/finder.py` runs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from polystyle.model.export.graph_parts import chain, traced
from polystyle.model.faces.refiner import Refiner
from polystyle.runtime.faces.frame import VIEW_SIZE


@torch.no_grad()
def serialized(refiner: Refiner) -> bytes:
    """Its kernels are stored in float16, which halves the file, and computed with in float32."""

    def judge(views: Tensor) -> Tensor:
        return refiner.in_real_numbers(views)[0]

    with TemporaryDirectory() as scratch:
        views = {"views": torch.zeros(2, 3, VIEW_SIZE, VIEW_SIZE)}
        model = chain(
            [traced(judge, refiner, views, ["verdicts"], Path(scratch) / "trace")], ["verdicts"]
        )
    for kernel in (one for one in model.graph.initializer if len(one.dims) == 4):
        name, values = kernel.name, numpy_helper.to_array(kernel).astype(np.float16)
        kernel.CopyFrom(numpy_helper.from_array(values, f"{name}.stored"))
        model.graph.node.insert(
            0, helper.make_node("Cast", [kernel.name], [name], to=TensorProto.FLOAT)
        )
    return bytes(model.SerializeToString())
