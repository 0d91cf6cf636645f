import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import parser

from polystyle.model.export import float16, tensorrt, tracing
from polystyle.model.networks.modulated import StyledConv


class Layer(torch.nn.Module):
    """The generator's last convolution at 1024 px, on a strip of the picture."""

    def __init__(self):
        super().__init__()
        self.styled = StyledConv(32, 32, 512).requires_grad_(False)

    def forward(self, x, s):
        return self.styled(x, s, torch.zeros(1, 1, 8, 1024), None)


def in_float16(path, inputs):
    graph, options = onnx.load(path), onnxruntime.SessionOptions()
    float16.to_float16(graph)
    onnx.checker.check_model(graph, full_check=True)
    float16.with_rounding(graph)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return session.run(None, {name: value.numpy() for name, value in inputs.items()})[0]


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    inputs = {"x": torch.randn(2, 32, 8, 1024), "s": torch.randn(2, 32)}
    folder = tmp_path_factory.mktemp("layer")
    tracing.export(Layer(), inputs, ["y"], folder / "trace")
    return folder


def test_demodulation_does_not_overflow_in_float16_and_an_overflow_would_show(traced):
    layer = Layer()  # with other weights than the trace was made from
    inputs = {"x": 200 * torch.randn(3, 32, 8, 1024), "s": 2000 * torch.randn(3, 32)}
    assert (inputs["x"] * inputs["s"][:, :, None, None]).half().isinf().any()
    onnx.save(tracing.export(layer, inputs, ["y"], traced / "trace"), traced / "layer.onnx")
    wanted = layer(*inputs.values()).numpy()
    assert np.abs(in_float16(traced / "layer.onnx", inputs) - wanted).max() < 2e-3 * wanted.max()
    assert not np.isfinite(
        in_float16(traced / "layer.onnx", inputs | {"x": 1e3 * inputs["x"]})
    ).all()


@pytest.mark.parametrize(
    ("opset", "body", "found"),
    [
        (18, "y = Relu(x)", []),
        (21, "y = Relu(x)", ["opset 21"]),
        (18, "y = Det(x)", ["the operator Det"]),
        (18, "y = ReduceSum(x, axes)", ["ReduceSum with computed axes"]),
        (18, 'y = Resize <antialias = 1> (x, "", "", axes)', ["Resize with antialias = 1"]),
    ],
)
def test_what_tensorrt_does_not_document_is_named(opset, body, found):
    header = f'<ir_version: 9, opset_import: ["" : {opset}]>'
    text = f"{header} g (float[2, 2] x, int64[2] axes) => (float y) {{ {body} }}"
    assert list(tensorrt.obstacles(parser.parse_model(text))) == found
