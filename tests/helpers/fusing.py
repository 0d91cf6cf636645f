"""What a fusion needs, made without training."""

import onnx
import torch
from onnx import TensorProto, helper

from polystyle.model import prior
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.fistnet.baselines import pencil
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.ops.pixels import to_pillow, to_signed
from polystyle.model.stylizer import Stylizer

BRIEF_FUSION = {
    "align.aligned": True, "fuse.intrinsic_steps": 2, "fuse.structure_steps": 1, "fuse.style_steps": 2,
    "fuse.photos": 2, "fuse.offset_directions": 0,
}  # fmt: skip


def write_sketches(folder, count=10):
    folder.mkdir(parents=True)
    for number, face in enumerate(pencil(to_signed(prior.load("mini").pool[:count]))):
        to_pillow(face).save(folder / f"{number}.png")
    return folder


def write_model(folder):
    """Three styles of the bundled head start, as `one`, `two` and `three`."""
    own = head_start.begin(with_face_network(prior.load("mini")))
    styles = own.named(own.bank[torch.tensor([0, 5, 10])])
    Stylizer(own.backbone, own.prior, ["one", "two", "three"], styles).save(folder, {})
    return folder


def write_graph(file, shape, operator="Neg", **attributes):
    given, drawn = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in (("x", shape), ("y", None))
    )
    graph = helper.make_graph(
        [helper.make_node(operator, ["x"], ["y"], **attributes)], "g", [given], [drawn]
    )
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), file
    )
    return file
