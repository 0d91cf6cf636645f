"""Writing a model as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from polystyle.model.graphs.float16 import to_float16
from polystyle.model.graphs.tracing import export
from polystyle.model.networks.detail_encoder import ROW_32, ROW_64
from polystyle.model.stylizer import Stylizer

DETAIL_NAMES = {ROW_32: "detail_coarse", ROW_64: "detail_fine"}


class _Encoder(nn.Module):
    def __init__(self, stylizer: Stylizer) -> None:
        super().__init__()
        self.stylizer = stylizer

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        w_plus, detail = self.stylizer.encode(image)
        return w_plus, *detail.values()


class _Generator(nn.Module):
    def __init__(self, stylizer: Stylizer, detail_rows: Sequence[int]) -> None:
        super().__init__()
        self.stylizer, self.detail_rows = stylizer, detail_rows

    def forward(self, style_weights: Tensor, w_plus: Tensor, *maps: Tensor) -> Tensor:
        return self.stylizer.draw(
            w_plus, dict(zip(self.detail_rows, maps, strict=True)), style_weights
        )


@torch.no_grad()
def write_graphs(stylizer: Stylizer, folder: Path, traces: Path) -> None:
    """`stylize.onnx`, and its two halves `encoder.onnx` and `generator.onnx`.

    `traces` is a folder for this architecture and this code alone.
    """
    size = stylizer.backbone.size
    # An example batch of 1 would be taken as fixed.
    image = torch.zeros(2, 3, size, size)
    w_plus, detail = stylizer.encode(image)
    code = {"w_plus": w_plus, **{DETAIL_NAMES[row]: maps for row, maps in detail.items()}}
    export(
        _Encoder(stylizer),
        {"image": image},
        list(code),
        traces / "encoder",
        folder / "encoder.onnx",
    )
    inputs = {"style_weights": stylizer.bank[[0, 0]], **code}
    export(
        _Generator(stylizer, list(detail)),
        inputs,
        ["stylized"],
        traces / "generator",
        folder / "generator.onnx",
    )
    _join(folder, stylizer.bank, ".onnx")


def write_float16_graphs(stylizer: Stylizer, folder: Path) -> None:
    """The same three as `*.fp16.onnx`, made from those that `write_graphs` left."""
    for name in ("encoder", "generator"):
        graph = onnx.load(folder / f"{name}.onnx")
        to_float16(graph)
        onnx.save(graph, folder / f"{name}.fp16.onnx")
    _join(folder, stylizer.bank, ".fp16.onnx")


def _join(folder: Path, bank: Tensor, suffix: str) -> None:
    """The encoder, a look-up of the style's weights, then the generator."""
    whole = onnx.load(folder / f"encoder{suffix}")
    generator = onnx.compose.add_prefix_graph(
        onnx.load(folder / f"generator{suffix}").graph,
        "generator/",
        rename_inputs=False,
        rename_outputs=False,
    )
    graph = whole.graph
    graph.input.append(
        onnx.helper.make_tensor_value_info("style", onnx.TensorProto.INT64, ["batch"])
    )
    graph.node.extend(
        [onnx.helper.make_node("Gather", ["bank", "style"], ["style_weights"]), *generator.node]
    )
    graph.initializer.extend(
        [onnx.numpy_helper.from_array(bank.numpy(), "bank"), *generator.initializer]
    )
    del graph.output[:], graph.value_info[:]
    graph.output.extend(generator.output)
    onnx.save(whole, folder / f"stylize{suffix}")
