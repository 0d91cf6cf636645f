"""Tracing functions as parts of graphs, and joining such parts."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper
from torch import Tensor, nn

from polystyle.model.export.float16 import keep_needed
from polystyle.model.export.tracing import export

Graph = onnx.ModelProto


class _Function(nn.Module):
    """A function of a network's weights and of some inputs, as the exporter wants it."""

    def __init__(self, network: nn.Module | None, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


def traced(
    function: Callable[..., Any],
    network: nn.Module | None,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    trace: Path,
    any_size: Mapping[str, int] | None = None,
) -> Graph:
    """`network` holds the weights that the function uses. See `tracing.export` for the rest."""
    return export(_Function(network, function), inputs, list(outputs), trace, any_size)


def made_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[str],
    stored: Sequence[TensorProto],
) -> Graph:
    made = [*map(helper.make_empty_tensor_value_info, outputs)]
    return helper.make_model(helper.make_graph(nodes, "part", inputs, made, stored))


def chain(parts: Sequence[Graph], outputs: Sequence[str]) -> Graph:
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
    keep_needed(graph, [*graph.node])
    return whole
