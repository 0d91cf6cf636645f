"""Checking ONNX graphs against PyTorch, and against what TensorRT documents."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from polystyle.components.support.progress import track
from polystyle.model import augment, controls
from polystyle.model.errors import PolystyleError
from polystyle.model.graphs import float16, tensorrt
from polystyle.model.graphs.writing import neutral_controls, usual_rows
from polystyle.model.stylizer import Stylizer


@torch.inference_mode()
def check_parity(
    stylizer: Stylizer, folder: Path, faces: Tensor, tolerance: float
) -> dict[str, float]:
    """Each style's largest error in any graph, alone and in a batch of three mixed styles."""
    whole, encoder, generator = (
        _open(folder / f"{name}.onnx") for name in ("stylize", "encoder", "generator")
    )
    bank, images = np.load(folder / "style_weights.npy"), faces.contiguous().numpy()
    code_names, errors = [output.name for output in encoder.get_outputs()], dict[str, float]()
    codes = dict(zip(code_names, encoder.run(None, {"image": images}), strict=True))
    encoded, given = stylizer.encode(faces), _some_controls(stylizer, faces)
    w_plus, faded = encoded[0], controls.fade(encoded[1], given.get("likeness", torch.ones(3)))
    rows = {k: v * torch.tensor([[1], [0], [0.6]]) for k, v in usual_rows(stylizer, 3).items()}
    for first in track(range(0, len(stylizer.names), 3), "checking ONNX"):
        styles = np.arange(first, first + 3) % len(stylizer.names)
        weights = stylizer.bank[styles]
        weighed = stylizer.with_rows(weights, *rows.values()) if rows else weights
        controlled = stylizer.finish(stylizer.draw(w_plus, faded, weighed), faces, weights, given)
        parts = {"image": images, "style_weights": bank[styles], **codes}
        parts |= {control: values.numpy() for control, values in (given | rows).items()}
        misses = np.maximum(
            _misses(whole, {"image": images, "style": styles}, stylizer.draw(*encoded, weights)),
            _misses(generator, parts, controlled),
        )
        for name, miss in zip((stylizer.names[style] for style in styles), misses, strict=True):
            if not miss <= tolerance:
                raise PolystyleError(
                    f"The ONNX graph draws the style '{name}' differently from PyTorch: by {miss:.2g}, "
                    f"where {tolerance:g} is allowed. "
                    "Check the versions of torch, onnxscript and onnxruntime."
                )
            errors[name] = max(float(miss), errors.get(name, 0))
    return errors


@torch.inference_mode()
def check_float16(
    stylizer: Stylizer, folder: Path, faces: Tensor, tolerance: float
) -> dict[str, float]:
    """Each style's largest error on one of the faces, with every float16 value really rounded.

    The two halves have the same float16 nodes as the whole, so only the whole is run.
    """
    graph, errors = onnx.load(folder / "stylize.fp16.onnx"), {}
    _check_operators(graph, "stylize.fp16.onnx")
    onnx.checker.check_model(folder / "stylize.fp16.onnx", full_check=True)
    float16.with_rounding(graph)
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    for index, name in enumerate(track(stylizer.names, "checking float16")):
        face, style = faces[index % len(faces), None].contiguous(), torch.tensor([index])
        (drawn,) = session.run(None, {"image": face.numpy(), "style": style.numpy()})
        errors[name] = float(np.abs(drawn - stylizer(face, style).numpy()).max())
        if not errors[name] <= tolerance:
            raise PolystyleError(
                f"In float16 the style '{name}' is off by {errors[name]:.2g}, where {tolerance:g} is "
                "allowed. Set export.float16 to false to export only the float32 graphs."
            )
    return errors


def _misses(
    session: onnxruntime.InferenceSession, feed: dict[str, np.ndarray], wanted: Tensor
) -> np.ndarray:
    """Each picture's largest error, whether it is drawn in the batch or alone."""
    alone = [
        session.run(None, {name: values[place, None] for name, values in feed.items()})[0]
        for place in range(len(wanted))
    ]
    drawn = np.stack([session.run(None, feed)[0], np.concatenate(alone)])
    return np.asarray(np.abs(drawn - wanted.numpy()).max((0, 2, 3, 4)))


def _some_controls(stylizer: Stylizer, faces: Tensor) -> dict[str, Tensor]:
    """For three faces: the first as it is drawn by default, and the others with every control moved."""
    given = neutral_controls(stylizer, 3)
    for name in stylizer.control_names:
        given[name][1:] = torch.tensor([0.3, 0.8]) * controls.RANGES[name]
    given["keep_background"][2] = 1 - augment.oval(faces, 0.8, 0.9)
    return given


def _check_operators(graph: onnx.ModelProto, name: str) -> None:
    if found := sorted(set(tensorrt.obstacles(graph))):
        raise PolystyleError(
            f"{name} uses what TensorRT does not document: {', '.join(found)}. "
            "Install the versions of torch and onnxscript in constraints.txt."
        )


def _open(path: Path) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path)
    _check_operators(onnx.load(path), path.name)
    return onnxruntime.InferenceSession(path, _options(), providers=["CPUExecutionProvider"])


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Three sessions and PyTorch take turns here, and an idle one would spin on the others' cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    return options
