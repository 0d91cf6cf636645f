"""Writing a model as ONNX graphs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from polystyle.model import controls
from polystyle.model.graphs.float16 import to_float16
from polystyle.model.graphs.tracing import export
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64
from polystyle.model.stylizer import Stylizer

DETAIL_NAMES = {ROW_32: "detail_coarse", ROW_64: "detail_fine", PERSON: "person"}


class _Part(nn.Module):
    """A function of a model's weights and of some inputs, as the exporter wants it."""

    def __init__(self, stylizer: Stylizer, function: Callable[..., Any]) -> None:
        super().__init__()
        self.stylizer, self.function = stylizer, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


def neutral_controls(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """The generator graph's controls, at the values that change nothing."""
    usual, size = controls.Controls(), stylizer.backbone.size
    scalars = {n: torch.full((batch,), float(getattr(usual, n))) for n in stylizer.control_names}
    return scalars | {"keep_background": torch.zeros(batch, 1, size, size)}


def usual_rows(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """A fused model's further input: the weight of each site of its extrinsic path."""
    rows = stylizer.named(stylizer.bank[[0] * batch]).get("fuse.rows")
    return {} if rows is None else {"row_weights": rows.clone()}


@torch.no_grad()
def write_graphs(stylizer: Stylizer, folder: Path, traces: Path, float16: bool) -> None:
    """`stylize.onnx`, and its two halves `encoder.onnx` and `generator.onnx`; then `*.fp16.onnx`.

    `traces` is a folder for this architecture and this code alone.
    """
    # An example batch of 1 would be taken as fixed.
    image = torch.zeros(2, 3, stylizer.backbone.size, stylizer.backbone.size)
    (w_plus, detail), given = stylizer.encode(image), neutral_controls(stylizer, 2)
    maps, style = {DETAIL_NAMES[row]: one for row, one in detail.items()}, stylizer.bank[[0, 0]]
    faded_rows = [row for row in detail if row != PERSON]
    fading = {DETAIL_NAMES[row]: detail[row] for row in faded_rows}
    taken = {f"faded_{name}" if name in fading else name: one for name, one in maps.items()}

    def part(function: Callable[..., Any], inputs: Mapping[str, Tensor], *outputs: str) -> Any:
        trace = traces / function.__name__
        return export(_Part(stylizer, function), inputs, list(outputs), trace)

    def encode(image: Tensor) -> tuple[Tensor, ...]:
        code, found = stylizer.encode(image)
        return code, *found.values()

    def fade(likeness: Tensor, *found: Tensor) -> tuple[Tensor, ...]:
        return tuple(controls.fade(dict(zip(faded_rows, found, strict=True)), likeness).values())

    def draw(weights: Tensor, code: Tensor, *found: Tensor) -> Tensor:
        return stylizer.draw(code, dict(zip(detail, found, strict=True)), weights)

    def finish(drawn: Tensor, photo: Tensor, weights: Tensor, *values: Tensor) -> Tensor:
        return stylizer.finish(drawn, photo, weights, dict(zip(given, values, strict=True)))

    def weigh(weights: Tensor, rows: Tensor) -> Tensor:
        return stylizer.with_rows(weights, rows)

    encoder = part(encode, {"image": image}, "w_plus", *maps)
    faded = [f"faded_{name}" for name in fading]
    before = [part(fade, {"likeness": given["likeness"], **fading}, *faded)] if faded else []
    if rows := usual_rows(stylizer, 2):
        before.append(part(weigh, {"style_weights": style, **rows}, "weighed"))
    own = "weighed" if rows else "style_weights"
    drawing = part(draw, {own: style, "w_plus": w_plus, **taken}, "drawn")
    pictures = {"drawn": image.clone(), "image": image}
    finishing = part(finish, {**pictures, "style_weights": style, **given}, "stylized")

    for suffix in (".onnx", ".fp16.onnx")[: 1 + float16]:
        if suffix != ".onnx":
            to_float16(encoder)
            to_float16(drawing)
        onnx.save(encoder, folder / f"encoder{suffix}")
        onnx.save(_chain([*before, drawing, finishing]), folder / f"generator{suffix}")
        onnx.save(
            _whole(encoder, drawing, stylizer.bank, own, list(fading)), folder / f"stylize{suffix}"
        )


def _whole(
    encoder: onnx.ModelProto, drawing: onnx.ModelProto, bank: Tensor, own: str, maps: Sequence[str]
) -> onnx.ModelProto:
    """The encoder, a look-up of the style's weights, then the drawing, with no controls."""
    nodes = [helper.make_node("Identity", [name], [f"faded_{name}"]) for name in maps]
    nodes.append(helper.make_node("Gather", ["bank", "style"], [own]))
    style = helper.make_tensor_value_info("style", TensorProto.INT64, ["batch"])
    made = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    stored = onnx.numpy_helper.from_array(bank.numpy(), "bank")
    taken = [style, *(one for one in encoder.graph.output if one.name in maps)]
    between = helper.make_model(helper.make_graph(nodes, "style", taken, made, [stored]))
    whole = _chain([encoder, between, drawing])
    whole.graph.node.append(helper.make_node("Identity", ["drawn"], ["stylized"]))
    whole.graph.output[0].name = "stylized"
    return whole


def _chain(parts: Sequence[onnx.ModelProto]) -> onnx.ModelProto:
    """One graph, in which each part's inputs are earlier parts' outputs of the same name."""
    whole = onnx.ModelProto()
    whole.CopyFrom(parts[0])
    graph = whole.graph
    known = {value.name for value in (*graph.input, *graph.output)}
    for index, one in enumerate(parts[1:], 1):
        part = onnx.compose.add_prefix_graph(
            one.graph, f"{index}/", rename_inputs=False, rename_outputs=False
        )
        graph.input.extend(value for value in part.input if value.name not in known)
        graph.node.extend(part.node)
        graph.initializer.extend(part.initializer)
        known |= {value.name for value in (*part.input, *part.output)}
    del graph.output[:], graph.value_info[:]
    graph.output.extend(parts[-1].graph.output)
    return whole
