"""Turning a float32 graph into one whose feature maps are float16.

TensorRT takes each operator's precision from the graph. Codes, demodulation, statistics and colours
stay in float32: they cost little, and their squares are what would overflow.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16
ALWAYS = {"Conv", "ConvTranspose"}
# These follow a float16 input. The number is how many inputs share its type; None for all.
FOLLOWING = {
    "Add": None, "Mul": None, "MatMul": None, "PRelu": None, "LeakyRelu": 1, "Relu": 1, "Sigmoid": 1,
    "MaxPool": 1, "Pad": 1, "Reshape": 1, "Resize": 1, "Transpose": 1,
}  # fmt: skip
COLOURS = 3


def to_float16(model: onnx.ModelProto) -> None:
    """In place. The graph's inputs and outputs stay float32."""
    graph = model.graph
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    maps: set[str] = set()  # the values that are computed in float16 and may stay so
    halves: set[str] = set()  # those that have a float16 twin

    def half(name: str) -> str:
        if name not in halves:
            halves.add(name)
            values = numpy_helper.to_array(constants[name]) if name in constants else None
            if values is None:
                nodes.append(helper.make_node("Cast", [name], [_twin(name)], to=HALF))
            else:
                graph.initializer.append(
                    numpy_helper.from_array(values.astype(np.float16), _twin(name))
                )
        return _twin(name)

    for node in graph.node:
        follows = node.op_type in FOLLOWING and maps.intersection(node.input)
        if not follows and node.op_type not in ALWAYS:
            nodes.append(node)
            continue
        for index, name in list(enumerate(node.input))[: FOLLOWING.get(node.op_type)]:
            node.input[index] = half(name)
        (result,) = node.output
        node.output[0] = _twin(result)
        nodes += [node, helper.make_node("Cast", [_twin(result)], [result], to=FLOAT)]
        halves.add(result)
        if node.op_type != "MatMul" or shapes[result][-2].dim_value != COLOURS:
            maps.add(result)

    keep_needed(graph, nodes)


def keep_needed(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """In place: the graph has those of these nodes, and of its constants, that its outputs need."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(reversed(kept))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    del graph.value_info[:]


def with_rounding(model: onnx.ModelProto) -> None:
    """In place: computes a float16 graph in float32, rounding each of its float16 results.

    On a processor ONNX Runtime quietly runs such a graph in float32 throughout, so that an overflow
    which would ruin a picture on a GPU does not show. In this form it does.
    """
    graph, nodes = model.graph, []
    for tensor in graph.initializer:
        if tensor.data_type == HALF:
            widened = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(widened, tensor.name))
    for node in graph.node:
        nodes.append(node)
        if (result := node.output[0]).endswith(_twin("")):
            if node.op_type == "Cast":
                node.attribute[0].i = FLOAT
            node.output[0] = exact = f"{result}.exact"
            nodes.append(helper.make_node("Cast", [exact], [f"{result}.rounded"], to=HALF))
            nodes.append(helper.make_node("Cast", [f"{result}.rounded"], [result], to=FLOAT))
    graph.ClearField("node")
    graph.node.extend(nodes)


def _twin(name: str) -> str:
    return f"{name}.float16"
