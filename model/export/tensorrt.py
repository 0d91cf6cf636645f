"""What TensorRT documents that it can parse (onnx-tensorrt, docs/operators.md, release 10.0)."""

from collections.abc import Iterator

import onnx

OPSETS = range(9, 21)
# The documented operators that a network of this kind has any use for.
OPERATORS = {
    "Abs", "Add", "ArgMin", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat",
    "Constant", "ConstantOfShape", "Conv", "ConvTranspose", "DepthToSpace", "Div", "Exp", "Expand",
    "Flatten", "Floor", "Gather", "GatherElements", "GatherND", "Gemm", "GlobalAveragePool", "Greater",
    "GridSample", "Identity", "InstanceNormalization", "LeakyRelu", "Less", "MatMul", "Max",
    "MaxPool", "Min", "Mul", "Neg", "Pad", "Pow", "PRelu", "Range", "Reciprocal", "ReduceMax",
    "ReduceMean", "ReduceMin", "ReduceSum", "Relu", "Reshape", "Resize", "Round", "Shape",
    "Sigmoid", "Slice", "Softmax", "SpaceToDepth", "Split", "Sqrt", "Squeeze", "Sub", "Tanh",
    "Tile", "Transpose", "Unsqueeze", "Where",
}  # fmt: skip
# The input that holds an operator's axes, which must be stored in the graph.
AXES_INPUT = {
    "Pad": 3, "ReduceMax": 1, "ReduceMean": 1, "ReduceMin": 1,
    "ReduceSum": 1, "Slice": 3, "Squeeze": 1, "Unsqueeze": 1,
}  # fmt: skip
ATTRIBUTES: dict[tuple[str, str], list[object]] = {
    ("AveragePool", "dilations"): [[1, 1]],
    ("MaxPool", "dilations"): [[1, 1]],
    ("Resize", "antialias"): [0],
    ("Resize", "coordinate_transformation_mode"): [
        b"half_pixel", b"pytorch_half_pixel", b"tf_half_pixel_for_nn", b"asymmetric", b"align_corners",
    ],
    ("Resize", "keep_aspect_ratio_policy"): [b"stretch"],
    ("Resize", "mode"): [b"nearest", b"linear"],
}  # fmt: skip


def obstacles(model: onnx.ModelProto) -> Iterator[str]:
    """Each thing in the graph that TensorRT does not document."""
    for opset in model.opset_import:
        if not opset.domain and opset.version not in OPSETS:
            yield f"opset {opset.version}"
    stored = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.domain or node.op_type not in OPERATORS:
            yield f"the operator {node.op_type}"
        if node.op_type in AXES_INPUT:
            axes = node.input[AXES_INPUT[node.op_type] :][:1]
            if any(name and name not in stored for name in axes):
                yield f"{node.op_type} with computed axes"
        for attribute in node.attribute:
            allowed = ATTRIBUTES.get((node.op_type, attribute.name))
            if allowed and (value := onnx.helper.get_attribute_value(attribute)) not in allowed:
                yield f"{node.op_type} with {attribute.name} = {value!r}"
