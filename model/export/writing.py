"""Writing a model as ONNX graphs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from polystyle.model.export.float16 import to_float16
from polystyle.model.export.graph_parts import Graph, chain, made_of
from polystyle.model.export.parts import CONTENT_NAMES, PAINTING_NAMES, Parts, usual_rows
from polystyle.model.strokes.reference import ROW_LENGTH
from polystyle.model.strokes.search import CELLS
from polystyle.model.styles import controls
from polystyle.model.stylizer import Stylizer


def write_style_weights(stylizer: Stylizer, file: Path) -> None:
    """The generator graph's input for each style: its weights, and then its reference.

    A retired index has a row of zeros, which no blend is spoilt by.
    """
    count, length = len(stylizer.index), stylizer.bank.shape[1]
    shape = (count, length + ROW_LENGTH * bool(stylizer.references))
    rows = np.lib.format.open_memmap(file, "w+", np.float32, shape)
    rows[stylizer.indices, :length] = stylizer.bank.numpy()
    for index, reference in zip(stylizer.indices, stylizer.references, strict=False):
        rows[index, length:] = reference.row().numpy()
    rows.flush()


@torch.no_grad()
def graphs_of(
    stylizer: Stylizer, traces: Path, shared_traces: Path, float16: bool
) -> Iterator[tuple[str, Graph]]:
    """By file name. First the runtime's; then `stylize.onnx` and its two halves; then those in float16."""
    parts = Parts(stylizer, traces, shared_traces)
    for name, (own, outputs) in _for_the_runtime(parts).items():
        yield f"graphs/{name}.onnx", chain(own, outputs)
    yield from _for_deploying(parts, ".onnx")
    # The face network and the strokes stay in float32: rounding would change which patches are chosen.
    if float16:
        to_float16(parts.encoding)
        to_float16(parts.drawing)
        yield from _for_deploying(parts, ".fp16.onnx")


def _for_the_runtime(parts: Parts) -> dict[str, tuple[list[Graph], Sequence[str]]]:
    """Beside `encoder.onnx`. `runtime/graphs.py` calls them."""
    stylizer = parts.stylizer
    graphs: dict[str, tuple[list[Graph], Sequence[str]]] = {
        "draft": ([*parts.fade, parts.drawing], ["drawn"])
    }
    if stylizer.uses_detail:
        graphs["larger"] = [parts.larger], ["drawn"]
    if stylizer.backbone.face:
        graphs["parse"] = [parts.parsing], ["parts"]
        graphs |= {"outline": ([parts.outline], ["outline"]), "region": ([parts.region], ["mask"])}
    if stylizer.references:
        graphs["source"] = [parts.source], [one.name for one in parts.source.graph.output]
        graphs["paint"] = [parts.paint], PAINTING_NAMES
    return graphs


def _for_deploying(parts: Parts, suffix: str) -> Iterator[tuple[str, Graph]]:
    stylizer, strokes = parts.stylizer, bool(parts.stylizer.references)
    encoder = [*([parts.parsing] if stylizer.backbone.face else []), parts.encoding]
    yield f"encoder{suffix}", chain(encoder, ["w_plus", *parts.maps, *CONTENT_NAMES * strokes])

    rows = usual_rows(stylizer, 2)
    before = [_splitting(stylizer, "stored_weights" if rows else "own_weights"), *parts.fade]
    before += [parts.weighing(rows)] if rows else []
    painting = [_first_frame(), parts.source, parts.paint] if strokes else []
    last = parts.fading_to_the_photo if strokes else parts.controlling
    yield f"generator{suffix}", chain([*before, parts.drawing, *painting, last], ["stylized"])

    result = "painted" if strokes else "drawn"
    whole = chain(
        [*encoder, _looking_up(stylizer, list(parts.fading)), parts.drawing, *painting], [result]
    )
    whole.graph.node.append(helper.make_node("Identity", [result], ["stylized"]))
    whole.graph.output[0].name = "stylized"
    yield f"stylize{suffix}", whole


def _stored(values: Mapping[str, np.ndarray]) -> list[TensorProto]:
    return [numpy_helper.from_array(one, name) for name, one in values.items()]


def _splitting(stylizer: Stylizer, own: str) -> Graph:
    """From a row of `style_weights.npy` to the generator's weights and any reference."""
    lengths = [stylizer.bank.shape[1], *[ROW_LENGTH] * bool(stylizer.references)]
    node = helper.make_node(
        "Split", ["style_weights", "lengths"], [own, "reference"][: len(lengths)], axis=1
    )
    row = helper.make_tensor_value_info("style_weights", TensorProto.FLOAT, ["batch", sum(lengths)])
    return made_of([node], [row], [*node.output], _stored({"lengths": np.array(lengths)}))


def _first_frame() -> Graph:
    """What the painting takes from a video's last frame, where there is none."""
    make = helper.make_node
    nodes = [
        make("Shape", ["likeness"], ["count"]),
        make("Expand", ["neither", "count"], ["was_mirrored"]),
        make("Concat", ["count", "cells"], ["all_cells"], axis=0),
        make("Expand", ["none", "all_cells"], ["earlier_matches"]),
    ]
    stored: dict[str, np.ndarray] = {
        "neither": np.zeros(1, np.float32),
        "cells": np.array([CELLS * CELLS]),
        "none": np.array([-1]),
    }
    taken = [helper.make_tensor_value_info("likeness", TensorProto.FLOAT, ["batch"])]
    return made_of(nodes, taken, ["was_mirrored", "earlier_matches"], _stored(stored))


def _looking_up(stylizer: Stylizer, maps: Sequence[str]) -> Graph:
    """From a style's index to all that the generator's graph would be given, with the usual controls."""
    make, made = helper.make_node, ["own_weights", *(f"faded_{name}" for name in maps)]
    nodes = [make("Identity", [name], [f"faded_{name}"]) for name in maps]
    nodes += [
        make("Gather", ["rows", "style"], ["row"]),
        make("Gather", ["bank", "row"], ["own_weights"]),
    ]
    # A retired or a negative index leads past the bank's end, which ONNX Runtime refuses.
    rows = torch.full((2 * len(stylizer.index),), len(stylizer.bank))
    rows[stylizer.indices] = torch.arange(len(stylizer.bank))
    stored = {"rows": rows, "bank": stylizer.bank}
    if stylizer.references:
        usual = controls.usual(torch.device("cpu"), strokes=True)
        stored["references"] = torch.cat([one.row() for one in stylizer.references])
        stored |= {f"usual_{name}": value for name, value in usual.items()}
        nodes += [
            make("Gather", ["references", "row"], ["compact"]),
            make("Cast", ["compact"], ["reference"], to=TensorProto.FLOAT),
            make("Shape", ["style"], ["count"]),
            *(make("Expand", [f"usual_{name}", "count"], [name]) for name in usual),
        ]
        made += ["reference", *usual]
    style = helper.make_tensor_value_info("style", TensorProto.INT64, ["batch"])
    taken = [style, *map(helper.make_empty_tensor_value_info, maps)]
    return made_of(nodes, taken, made, _stored({name: one.numpy() for name, one in stored.items()}))
