"""Checking ONNX graphs against PyTorch, and against what TensorRT documents.

Two runtimes may break a near-tie between patches differently, and all later choices follow from it.
So PyTorch repeats the graph's own choices. Each must be as good as PyTorch's best, but for rounding,
and the picture must then agree as closely as one without strokes.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from polystyle.components.system.progress import track
from polystyle.components.system.threads import MOST_AT_ONCE, map_in_threads
from polystyle.model.export import float16, tensorrt
from polystyle.model.export.parts import usual_controls, usual_rows
from polystyle.model.ops import augment
from polystyle.model.strokes import painting
from polystyle.model.strokes.content import ContentMaps
from polystyle.model.strokes.source import source_of
from polystyle.model.styles import controls
from polystyle.model.stylizer import Encoded, Stylizer
from polystyle.runtime.drawing.styles import styles_for
from polystyle.runtime.errors import PolystyleError
from polystyle.runtime.graphs import ENCODER, Graphs
from polystyle.runtime.request import RANGES, DrawingRequest
from polystyle.runtime.sessions import open_session

# A choice's cost above the cheapest counts as this much error in a pixel. With the usual tolerance
# a tie is then 1e-5 wide, where rounding mostly leaves 2e-7. But a faint reference's costs are
# small differences of large terms, and are known only to those terms' last bit.
REGRET_WEIGHT, USUAL_ROUNDING = 200, 1e-6


class Replay:
    """Chooses as a graph did, and keeps each picture's worst choice: its cost above the cheapest."""

    def __init__(self, choices: Sequence[np.ndarray]) -> None:
        self.choices, self.regret = iter(choices), torch.zeros(())

    def __call__(self, costs: Tensor, terms: Callable[[], Tensor | float]) -> Tensor:
        chosen = torch.from_numpy(next(self.choices))
        above = costs.gather(2, chosen[..., None])[..., 0] - costs.amin(2)
        if above.max() > USUAL_ROUNDING:
            above = above - torch.finfo(costs.dtype).eps * terms()
        self.regret = self.regret.maximum(above.amax(1))
        return chosen


class Errors(NamedTuple):
    """By style, in pictures of -1..1."""

    max_error: dict[str, float]  # of any pixel in any deployed graph, from PyTorch's
    # Of the median pixel that the runtime draws under the style's name, from `stylize.onnx` at its
    # index. The two share no graph, and a near-tie moves far fewer than half of the pixels.
    served_error: dict[str, float]


@torch.inference_mode()
def check_parity(
    stylizer: Stylizer, folder: Path, faces: Tensor, tolerance: float, due: Sequence[int]
) -> Errors:
    """Of the styles at these rows, each in a batch of three mixed styles; and some alone."""
    bank, images = np.load(folder / "style_weights.npy", "r"), faces.contiguous().numpy()
    # A published encoder weighs 1 GB, and is in three of these graphs. So they are opened in turn.
    codes, errors = _codes(folder, images), dict[str, float]()
    runtime, served = Graphs(folder, _threads(), False, None), dict[str, float]()
    for_serving = [runtime.encode(one[None], runtime.card.strokes) for one in images]
    del runtime.sessions[ENCODER]
    whole, generator = (_open(folder / f"{name}.onnx") for name in ("stylize", "generator"))
    encoded, usual = stylizer.encoded(faces, start=False), usual_controls(stylizer, 3)
    rows = {k: v * torch.tensor([[1], [0], [0.6]]) for k, v in usual_rows(stylizer, 3).items()}
    given = _some_controls(usual, faces) | rows

    order, indices = (
        [*due, *sorted({*range(len(stylizer.names))} - {*due})],
        np.array(stylizer.indices),
    )

    def misses_from(first: int) -> tuple[np.ndarray, np.ndarray]:
        styles = np.take(order, range(first, first + 3), mode="wrap")
        parts = {"image": images, "style_weights": bank[indices[styles]], **codes}
        parts |= {control: values.numpy() for control, values in given.items()}
        misses = np.zeros(3)
        for session, feed, values in (
            (whole, {"image": images, "style": indices[styles]}, usual),
            (generator, parts, given),
        ):
            # A graph that mixes up a batch's pictures would do so for any style.
            for some in [slice(None), *[slice(2, 3)] * (first == 0)]:
                drawn, *choices = session.run(None, {k: v[some] for k, v in feed.items()})
                own = {name: one[some] for name, one in values.items()}
                wanted, regret = _drawn(
                    stylizer, _only(encoded, some), faces[some], styles[some], own, choices
                )
                found = np.abs(drawn - wanted.numpy()).max((1, 2, 3))
                misses[some] = np.maximum(misses[some], np.maximum(found, regret))
                if session is whole and len(drawn) == 3:
                    for row, face, picture in zip(styles, for_serving, drawn, strict=True):
                        if row in due:
                            name = stylizer.names[row]
                            served[name] = float(
                                np.median(np.abs(_served(runtime, face, name) - picture))
                            )
        return styles, misses

    firsts = track(range(0, len(due), 3), "checking ONNX")
    for styles, misses in map_in_threads(misses_from, firsts, faces.device):
        for name, miss in zip((stylizer.names[style] for style in styles), misses, strict=True):
            if not miss <= tolerance:
                raise PolystyleError(
                    f"The ONNX graph draws the style '{name}' differently from PyTorch: by {miss:.2g}, "
                    f"where {tolerance:g} is allowed. "
                    "Check the versions of torch, onnxscript and onnxruntime."
                )
            errors[name] = max(float(miss), errors.get(name, 0))
    return Errors(errors, served)


def _codes(folder: Path, images: np.ndarray) -> dict[str, np.ndarray]:
    encoder = _open(folder / ENCODER)
    names = [output.name for output in encoder.get_outputs()]
    return dict(zip(names, encoder.run(None, {"image": images}), strict=True))


def _served(runtime: Graphs, face: dict[str, np.ndarray], name: str) -> np.ndarray:
    (style,), strokes = (
        styles_for(runtime, [name], request := DrawingRequest()),
        runtime.card.strokes,
    )
    draft = runtime.draft(face, style.mixture.weights, 1)
    if not strokes:
        return draft
    return runtime.paint(face, draft, style.mixture.shares, request.controls(strokes), None).picture


def _threads() -> int:
    return -(-torch.get_num_threads() // MOST_AT_ONCE)


def _drawn(
    stylizer: Stylizer,
    face: Encoded,
    photos: Tensor,
    styles: np.ndarray,
    given: Mapping[str, Tensor],
    choices: Sequence[np.ndarray],
) -> tuple[Tensor, np.ndarray]:
    """PyTorch's pictures, and how far from a tie the graph's worst choice of a patch was in each."""
    weights = stylizer.bank[styles]
    weighed = (
        stylizer.with_rows(weights, given["row_weights"]) if "row_weights" in given else weights
    )
    detail = controls.fade(face.detail, given.get("likeness", torch.ones(len(styles))))
    draft = stylizer.draw(face.w_plus, detail, weighed)
    if not face.content:
        return stylizer.apply_controls(draft, photos, weights, given), np.zeros(len(styles))
    source = source_of(torch.cat([stylizer.references[index].row() for index in styles]).float())
    done = painting.paint(source, face.content, draft, given, choose=(replay := Replay(choices)))
    shown = (given[name] for name in ("strength", "keep_background"))
    regret = replay.regret.numpy() * REGRET_WEIGHT
    return painting.over_the_photo(done.picture, photos, done.shaped, *shown), regret


def _only(face: Encoded, some: slice) -> Encoded:
    content = face.content and ContentMaps(*(one[some] for one in face.content))
    return Encoded(
        face.w_plus[some], {row: one[some] for row, one in face.detail.items()}, None, content
    )


@torch.inference_mode()
def check_float16(
    stylizer: Stylizer, folder: Path, faces: Tensor, tolerance: float, due: Sequence[int]
) -> dict[str, float]:
    """These styles' largest errors, each on one of the faces, with every float16 value really rounded.

    The two halves have the same float16 nodes as the whole, so only the whole is run, as far as the
    generator's picture: all after that is in float32.
    """
    graph, errors = onnx.load(folder / "stylize.fp16.onnx"), {}
    _check_operators(graph, "stylize.fp16.onnx")
    onnx.checker.check_model(folder / "stylize.fp16.onnx", full_check=True)
    graph.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info("drawn"))
    float16.keep_needed(graph.graph, [*graph.graph.node])
    float16.with_rounding(graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    codes = [stylizer.encode(face) for face in faces.split(1)]
    for row in track(due, "checking float16"):
        name, face = stylizer.names[row], faces[row % len(faces), None].contiguous()
        (drawn,) = session.run(
            None, {"image": face.numpy(), "style": np.array([stylizer.indices[row]])}
        )
        wanted = stylizer.draw(*codes[row % len(faces)], stylizer.bank[[row]])
        errors[name] = float(np.abs(drawn - wanted.numpy()).max())
        if not errors[name] <= tolerance:
            raise PolystyleError(
                f"In float16 the style '{name}' is off by {errors[name]:.2g}, where {tolerance:g} is "
                "allowed. Set export.float16 to false to export only the float32 graphs."
            )
    return errors


def _some_controls(usual: Mapping[str, Tensor], faces: Tensor) -> dict[str, Tensor]:
    """For three faces: the first as it is drawn by default, and the others with every control moved."""
    given = {name: one.clone() for name, one in usual.items()}
    for name in given.keys() & RANGES:
        given[name][1:] = torch.tensor([0.3, 0.8]) * RANGES[name]
    given["keep_background"][2] = 1 - augment.oval(faces, 0.8, 0.9)
    return given


def _check_operators(graph: onnx.ModelProto, name: str) -> None:
    if found := sorted(set(tensorrt.obstacles(graph))):
        raise PolystyleError(
            f"{name} uses what TensorRT does not document: {', '.join(found)}. "
            "Install the versions of torch and onnxscript in constraints.txt."
        )


def _open(path: Path) -> onnxruntime.InferenceSession:
    """After its own outputs, it gives each of the search's choices."""
    onnx.checker.check_model(path)
    _check_operators(graph := onnx.load(path), path.name)
    chosen = (node.output[0] for node in graph.graph.node if node.op_type == "ArgMin")
    graph.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, chosen))
    serialized = graph.SerializeToString()
    del graph, chosen
    return open_session(serialized, _threads(), gpu=False)
