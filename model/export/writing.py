"""Writing a model as ONNX graphs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from polystyle.model.export.float16 import to_float16
from polystyle.model.export.tracing import export
from polystyle.model.faces.parsing import Parsed, parse
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64, margin_at
from polystyle.model.strokes import painting
from polystyle.model.strokes.content import ContentMaps, content_of
from polystyle.model.strokes.reference import ROW_LENGTH
from polystyle.model.strokes.source import source_of
from polystyle.model.styles import controls
from polystyle.model.stylizer import Stylizer

DETAIL_NAMES = {ROW_32: "detail_coarse", ROW_64: "detail_fine", PERSON: "person"}
CONTENT_NAMES = ("face_maps", "face_mesh", "face_traits")
Graph = onnx.ModelProto


class _Part(nn.Module):
    """A function of a network's weights and of some inputs, as the exporter wants it."""

    def __init__(self, network: nn.Module | None, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


def usual_controls(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """The generator graph's controls, at the values with which it draws what `stylize.onnx` does."""
    strokes, size = bool(stylizer.references), stylizer.backbone.size
    usual = controls.Controls().values(strokes)
    scalars = {name: torch.full((batch,), usual[name]) for name in stylizer.control_names(strokes)}
    return scalars | {"keep_background": torch.zeros(batch, 1, size, size)}


def usual_rows(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """A fused model's further input: the weight of each site of its extrinsic path."""
    rows = stylizer.named(stylizer.bank[[0] * batch]).get("fuse.rows")
    return {} if rows is None else {"row_weights": rows.clone()}


def write_style_weights(stylizer: Stylizer, file: Path) -> None:
    """The generator graph's input for each style: its weights, and then its reference."""
    count, length = stylizer.bank.shape
    shape = (count, length + ROW_LENGTH * bool(stylizer.references))
    rows = np.lib.format.open_memmap(file, "w+", np.float32, shape)
    rows[:, :length] = stylizer.bank.numpy()
    for index, reference in enumerate(stylizer.references):
        rows[index, length:] = reference.row().numpy()
    rows.flush()


@torch.no_grad()
def write_graphs(
    stylizer: Stylizer, folder: Path, traces: Path, shared_traces: Path, float16: bool
) -> None:
    """`stylize.onnx`, and its two halves `encoder.onnx` and `generator.onnx`; then `*.fp16.onnx`.

    `traces` is a folder for this architecture and this code alone, and `shared_traces` one for this code.
    """
    backbone, strokes = stylizer.backbone, bool(stylizer.references)
    # An example batch of 1 would be taken as fixed.
    image, style = torch.zeros(2, 3, backbone.size, backbone.size), stylizer.bank[[0, 0]]
    (w_plus, detail), given = stylizer.encode(image), usual_controls(stylizer, 2)
    maps = {DETAIL_NAMES[row]: one for row, one in detail.items()}
    faded_rows = [row for row in detail if row != PERSON]
    fading = {DETAIL_NAMES[row]: detail[row] for row in faded_rows}
    taken = {f"faded_{name}" if name in fading else name: one for name, one in maps.items()}

    def part(function: Callable[..., Any], inputs: Mapping[str, Tensor], *outputs: str) -> Graph:
        trace = traces / function.__name__
        return export(_Part(stylizer, function), inputs, list(outputs), trace)

    def encode(image: Tensor, *parsed: Tensor) -> tuple[Tensor, ...]:
        if not stylizer.uses_detail:
            return (backbone.encoder(image),)
        seen = Parsed(parsed[0], image, image) if parsed else None  # only its parts are read
        code, found = backbone.encode(image, margin_at(backbone.size), seen)
        return code, *found.values()

    def fade(likeness: Tensor, *found: Tensor) -> tuple[Tensor, ...]:
        return tuple(controls.fade(dict(zip(faded_rows, found, strict=True)), likeness).values())

    def draw(weights: Tensor, code: Tensor, *found: Tensor) -> Tensor:
        return stylizer.draw(code, dict(zip(detail, found, strict=True)), weights)

    def finish(drawn: Tensor, photo: Tensor, weights: Tensor, *values: Tensor) -> Tensor:
        return stylizer.apply_controls(drawn, photo, weights, dict(zip(given, values, strict=True)))

    def weigh(weights: Tensor, rows: Tensor) -> Tensor:
        return stylizer.with_rows(weights, rows)

    parsing, parts, own = list[Graph](), {}, "own_weights" if strokes else "style_weights"
    if backbone.face:
        parsing = [_parsing(stylizer, image, shared_traces)]
        parts = (
            {"parts": parse(backbone.face, image).parts}
            if backbone.architecture.marks_person
            else {}
        )
    encoder = part(encode, {"image": image, **parts}, "w_plus", *maps)
    faded = [f"faded_{name}" for name in fading]
    before = [part(fade, {"likeness": given["likeness"], **fading}, *faded)] if faded else []
    if rows := usual_rows(stylizer, 2):
        before.append(part(weigh, {own: style, **rows}, own := "weighed"))
    drawing = part(draw, {own: style, "w_plus": w_plus, **taken}, "drawn")
    if strokes:
        before.insert(0, _splitting(style.shape[1]))
        after = _strokes(stylizer, image, given, shared_traces)
    else:
        pictures = {"drawn": image.clone(), "image": image}
        after = [part(finish, {**pictures, "style_weights": style, **given}, "stylized")]
    codes = ["w_plus", *maps, *CONTENT_NAMES * strokes]
    looking_up = _looking_up(stylizer, own, list(fading))

    # The face network and the strokes stay in float32: rounding would change which patches are chosen.
    for suffix in (".onnx", ".fp16.onnx")[: 1 + float16]:
        if suffix != ".onnx":
            to_float16(encoder)
            to_float16(drawing)
        onnx.save(_chain([*parsing, encoder], codes), folder / f"encoder{suffix}")
        onnx.save(_chain([*before, drawing, *after], ["stylized"]), folder / f"generator{suffix}")
        last = "painted" if strokes else "drawn"
        whole = _chain([*parsing, encoder, looking_up, drawing, *after[:strokes]], [last])
        whole.graph.node.append(helper.make_node("Identity", [last], ["stylized"]))
        whole.graph.output[0].name = "stylized"
        onnx.save(whole, folder / f"stylize{suffix}")


def _parsing(stylizer: Stylizer, image: Tensor, traces: Path) -> Graph:
    network = stylizer.backbone.face
    assert network is not None

    def read(image: Tensor) -> tuple[Tensor, ...]:
        return (parsed := parse(network, image)).parts, *content_of(image, parsed)

    trace = traces / f"parse-{network.width}-{image.shape[-1]}"
    return export(_Part(network, read), {"image": image}, ["parts", *CONTENT_NAMES], trace)


def _strokes(
    stylizer: Stylizer, image: Tensor, given: Mapping[str, Tensor], traces: Path
) -> list[Graph]:
    """The painting, and its fading to the photo."""
    content = stylizer.encoded(image, start=False).content
    assert content is not None
    scalars = {name: given[name] for name in controls.RANGES}

    def paint(row: Tensor, draft: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        values = dict(zip(scalars, rest[3:], strict=True))
        done = painting.paint(source_of(row), ContentMaps(*rest[:3]), draft, values)
        return done.picture, done.shaped

    row = stylizer.references[0].row().float().repeat(2, 1)
    inputs = {
        "reference": row,
        "drawn": image,
        **dict(zip(CONTENT_NAMES, content, strict=True)),
        **scalars,
    }
    inputs = {
        name: one.clone(memory_format=torch.contiguous_format) for name, one in inputs.items()
    }
    painted, shaped = paint(*inputs.values())
    fading = {"painted": painted, "image": image, "shaped": shaped}
    fading |= {name: given[name] for name in ("strength", "keep_background")}
    size = image.shape[-1]
    return [
        export(_Part(None, paint), inputs, ["painted", "shaped"], traces / f"paint-{size}"),
        export(_Part(None, painting.over_the_photo), fading, ["stylized"], traces / f"fade-{size}"),
    ]


def _splitting(length: int) -> Graph:
    """From a row of `style_weights.npy` to the generator's weights and the reference."""
    lengths = numpy_helper.from_array(np.array([length, ROW_LENGTH], np.int64), "lengths")
    node = helper.make_node(
        "Split", ["style_weights", "lengths"], ["own_weights", "reference"], axis=1
    )
    row = helper.make_tensor_value_info(
        "style_weights", TensorProto.FLOAT, ["batch", length + ROW_LENGTH]
    )
    return _made_of([node], [row], [*node.output], [lengths])


def _looking_up(stylizer: Stylizer, own: str, maps: Sequence[str]) -> Graph:
    """From a style's index to all that the generator's graph would be given, with the usual controls."""
    make, made = helper.make_node, [own, *(f"faded_{name}" for name in maps)]
    nodes = [make("Identity", [name], [f"faded_{name}"]) for name in maps]
    nodes.append(make("Gather", ["bank", "style"], [own]))
    stored = {"bank": stylizer.bank}
    if stylizer.references:
        usual = controls.Controls().tensors(torch.device("cpu"), strokes=True)
        stored["references"] = torch.cat([one.row() for one in stylizer.references])
        stored |= {f"usual_{name}": value for name, value in usual.items()}
        nodes += [
            make("Gather", ["references", "style"], ["compact"]),
            make("Cast", ["compact"], ["reference"], to=TensorProto.FLOAT),
            make("Shape", ["style"], ["count"]),
            *(make("Expand", [f"usual_{name}", "count"], [name]) for name in usual),
        ]
        made += ["reference", *usual]
    style = helper.make_tensor_value_info("style", TensorProto.INT64, ["batch"])
    taken = [style, *map(helper.make_empty_tensor_value_info, maps)]
    tensors = [numpy_helper.from_array(one.numpy(), name) for name, one in stored.items()]
    return _made_of(nodes, taken, made, tensors)


def _made_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[str],
    stored: Sequence[TensorProto],
) -> Graph:
    made = [*map(helper.make_empty_tensor_value_info, outputs)]
    return helper.make_model(helper.make_graph(nodes, "part", inputs, made, stored))


def _chain(parts: Sequence[Graph], outputs: Sequence[str]) -> Graph:
    """One graph, in which each part's inputs are earlier parts' outputs of the same name."""
    whole = helper.make_model(
        helper.make_graph([], "polystyle", [], []), opset_imports=parts[-1].opset_import,
        ir_version=parts[-1].ir_version,
    )  # fmt: skip
    graph, known = whole.graph, dict[str, onnx.ValueInfoProto]()
    for index, one in enumerate(parts):
        part = onnx.compose.add_prefix_graph(
            one.graph, f"{index}/", rename_inputs=False, rename_outputs=False
        )
        graph.input.extend(value for value in part.input if value.name not in known)
        graph.node.extend(part.node)
        graph.initializer.extend(part.initializer)
        known |= {value.name: value for value in (*part.input, *part.output)}
    graph.output.extend(known[name] for name in outputs)
    return whole
