"""From a PyTorch network to an ONNX graph.

Tracing takes half a minute and depends only on the network's shape. So the trace is kept, with the
weights left out as inputs, and each export only fills them in.
"""

import gc
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import onnx
import torch
from onnx_ir.passes import common as passes
from onnxscript import ir, optimizer
from torch import Tensor, nn

from polystyle.runtime.media.files import write_whole

OPSET = 18
# The most numbers in a constant that is worked out now: any layer's weights, but no map of its noise.
FOLDED_SIZE = 512 * 512 * 9


def export(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: list[str],
    trace: Path,
    any_size: Mapping[str, int] | None = None,
) -> onnx.ModelProto:
    """`trace` is made if it is missing. Its name must change with the network's code and shapes.

    The batch is free. With `any_size` it is 1, and those inputs' sides are any multiples of those.
    """
    with _quiet(), _without_collecting():
        if trace.exists():
            traced = trace.read_bytes()
        else:
            traced = ir.to_proto(_trace(network, inputs, outputs, any_size)).SerializeToString()
            with suppress(OSError):  # it only saves time
                write_whole(trace, traced)
        model, weights = ir.from_proto(onnx.load_from_string(traced)), network.state_dict()
        for value in [value for value in model.graph.inputs if value.name not in inputs]:
            model.graph.inputs.remove(value)
            value.const_value = ir.tensor(weights[str(value.name)].contiguous().numpy())
            model.graph.register_initializer(value)
        optimizer.fold_constants(model, input_size_limit=FOLDED_SIZE, output_size_limit=FOLDED_SIZE)
        optimizer.remove_unused_nodes(model)
    return ir.to_proto(model)


def _trace(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: list[str],
    any_size: Mapping[str, int] | None,
) -> ir.Model:
    shapes, batch = torch.export.ShapesCollection(), torch.export.Dim.DYNAMIC
    # The exporter would take a tensor that is given twice for one input.
    arguments = tuple(one.clone(memory_format=torch.contiguous_format) for one in inputs.values())
    for name, tensor in zip(inputs, arguments, strict=True):
        if any_size is None:
            shapes[tensor] = {0: batch}
        elif name in any_size:
            shapes[tensor] = {
                axis: any_size[name] * torch.export.Dim(f"cells_{axis}", min=8) for axis in (2, 3)
            }
    program = torch.onnx.export(
        network.eval(),
        arguments,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=shapes.dynamic_shapes(network, arguments),
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    graph = program.model.graph
    for name in filter(graph.initializers.__contains__, network.state_dict()):
        weight = graph.initializers.pop(name)
        weight.const_value = None
        graph.inputs.extend([weight] if weight.uses() else [])
    # The exporter's own tidying also tries its rewriting rules on every node, for minutes.
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    for tidy in (
        passes.RemoveUnusedNodesPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(size_limit=FOLDED_SIZE),
        passes.CommonSubexpressionEliminationPass(),
        passes.NameFixPass(),
    ):
        tidy(program.model)
    for value in () if any_size else (*graph.inputs[: len(inputs)], *graph.outputs):
        assert value.shape is not None
        value.shape = ir.Shape(["batch", *value.shape[1:]])
    for node in graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths in them
    return program.model


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The exporter makes millions of objects, which Python would keep walking."""
    before = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about its own internals, which no user can act on."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
