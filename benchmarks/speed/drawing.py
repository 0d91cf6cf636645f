"""The time of drawing: with ONNX Runtime, through the Python API, in a video, and from a cold start."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw

from polystyle import api
from polystyle.components.config.settings import AlignSettings, ExportSettings, Settings
from polystyle.components.export.graphs import export_alone
from polystyle.components.media.stacks import read_stack
from polystyle.model.backbone import Backbone
from polystyle.model.faces.matting import WIDTH, MattingNetwork
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.ops.pixels import to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.runtime import cores
from polystyle.runtime.media.clips import Animation
from polystyle.runtime.media.pictures import MILLISECOND, Timed, read_picture
from polystyle.runtime.request import DrawingRequest
from polystyle.runtime.sessions import open_session
from polystyle.speed.context import BenchContext, finished, learn, model_of
from polystyle.speed.measuring import Figures, Works, apart, in_turn, peak_bytes
from polystyle.tasks.drawing import open_engine

STYLES, SETTLED_AFTER, FRAMES = 12, 20, 25
PHOTO = Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
MOUTH = (235, 255, 295, 275)  # in that photo


def measure(context: BenchContext) -> Figures:
    # Weights do not change the time of a drawing, so one step is enough.
    task, folder = context.task(STYLES, replace(RECIPES["likeness"], steps=1)), context.scratch
    drafting = model_of(task, learn(task))
    for name, model in {
        "twelve": finished(drafting, task),
        "format-4": _as_format_4(drafting),
    }.items():
        model.save(folder / name, {})
        export_alone(
            folder / name, folder / f"{name}-onnx", ExportSettings(float16=False), AlignSettings()
        )
    return {
        "onnx": apart(_beside_format_4, context),
        "twelve_styles": apart(_together_and_apart, context),
        "video": apart(_frames_and_stills, context),
        "many_inputs": apart(_many_inputs, context),
        "cold_start": _cold_starts(context),
        "busy": _among_other_work(context),
    }


def _as_format_4(model: Stylizer) -> Stylizer:
    """With the networks that 0.6.0 drew 256 px by: a matting network, and no face network or strokes."""
    own = model.backbone
    architecture = replace(
        own.architecture, figure_width=WIDTH, face_width=None, marks_person=False
    )
    backbone = Backbone(architecture, own.generator, own.encoder, own.detail, MattingNetwork())
    return Stylizer(backbone, model.prior, model.names, model.named(model.bank))


def ratio(found: Figures, one: str, other: str) -> float:
    return float(found[one]["median"] / found[other]["median"])


def graph_times(graphs: dict[str, Path], context: BenchContext) -> Figures:
    feed = {"image": _face(context), "style": np.zeros(1, np.int64)}
    works = {name: partial(open_session(file).run, None, feed) for name, file in graphs.items()}
    return in_turn(works, 6 * context.sizes.repeats)


def _beside_format_4(context: BenchContext) -> Figures:
    names = {"ours": "twelve", "format_4": "format-4"}
    found = graph_times(
        {k: context.scratch / f"{v}-onnx" / "stylize.onnx" for k, v in names.items()}, context
    )
    return found | {"ratio": ratio(found, "ours", "format_4")}


def _together_and_apart(context: BenchContext) -> Figures:
    model = api.load(context.scratch / "twelve", device=str(context.device))
    works: Works = {
        "together": partial(model.stylize_all, PHOTO),
        "separately": lambda: [model.stylize(PHOTO, style) for style in model.styles],
    }
    found = in_turn(works, context.sizes.repeats)
    return found | {"share": ratio(found, "together", "separately")}


class _Filmed(Animation):
    """The photo under a drifting camera with sensor noise. If it `talks`, the mouth is new in every frame."""

    def __init__(self, length: int, talks: bool) -> None:
        self.length, self.rate, self.pictures = length, 24, []
        chance = np.random.default_rng(0)
        for index in range(length):
            picture = read_picture(PHOTO)
            if (
                talks
            ):  # in five shades by turns, as a shade that came back at once would be remembered
                ImageDraw.Draw(picture).ellipse(MOUTH, (50 * (2 * index % 5),) * 3)
            pixels = np.asarray(picture)[:, 2 * index :][:, :460]
            self.pictures.append(
                Image.fromarray(np.uint8((pixels + chance.normal(0, 3, pixels.shape)).clip(0, 255)))
            )

    def frames(self) -> Iterator[Timed]:
        return ((picture, 42 * index * MILLISECOND) for index, picture in enumerate(self.pictures))


def _frames_and_stills(context: BenchContext) -> Figures:
    """A frame's time holds its share of finding and following the face."""
    engine = open_engine(str(context.scratch / "twelve"), Settings(device=str(context.device)))
    style = engine.styles(engine.card.styles[:1], request := DrawingRequest())[0]

    def drawn(clip: _Filmed) -> None:
        deque(engine.sequence(clip, request).frames(style), 0)

    clips = {
        "first": _Filmed(1, False),
        "calm": _Filmed(FRAMES, False),
        "talking": _Filmed(FRAMES, True),
    }
    works: Works = {name: partial(drawn, clip) for name, clip in clips.items()}
    still = clips["first"].pictures[0]
    found = in_turn(
        {**works, "still": lambda: engine.still(still, request).draw(style)}, context.sizes.repeats
    )
    later = {
        name: ratio(found, name, "still") - ratio(found, "first", "still")
        for name in ("calm", "talking")
    }
    return found | {f"{name}_share": share / (FRAMES - 1) for name, share in later.items()}


def _many_inputs(context: BenchContext) -> Figures:
    session, face, early = (
        open_session(context.scratch / "twelve-onnx" / "stylize.onnx"),
        _face(context),
        0,
    )
    for number in range(context.sizes.inputs):
        session.run(None, {"image": np.roll(face, number), "style": np.array([number % STYLES])})
        early = peak_bytes() if number < SETTLED_AFTER else early
    return {"inputs": context.sizes.inputs, "early_peak_bytes": early}


def command(
    folder: Path, *arguments: object, python: object = sys.executable, **variables: str
) -> partial[object]:
    """Python, as a user would start it: without what this process has set for its own threads."""
    own = {name: value for name, value in os.environ.items() if name not in cores.SET_HERE}
    call = [str(one) for one in (python, "-m", *arguments)]
    return partial(
        subprocess.run, call, cwd=folder, env=own | variables, check=True, capture_output=True
    )


def _stylizing(model: str) -> tuple[object, ...]:
    return "polystyle", "stylize", PHOTO, f"--model={model}", "--style=style-0", "--out=drawn"


def _cold_starts(context: BenchContext) -> Figures:
    folder = context.scratch
    alone = ("polystyle_runtime", "draw", PHOTO, "--style=style-0", "--out=../drawn")
    works = {
        "stylize": command(folder, *_stylizing("twelve")),
        "export": command(folder / "twelve-onnx", *alone),
    }
    return in_turn(works, context.sizes.repeats)


@contextmanager
def _busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(cores.usable()):
            # It ends by itself if this process is killed.
            spinning = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", spinning])).kill
            )
        yield


def _among_other_work(context: BenchContext) -> Figures:
    every_style = [one for one in _stylizing("twelve") if one != "--style=style-0"]
    works = {
        "defaults": command(context.scratch, *every_style),
        "one_thread": command(context.scratch, *every_style, OMP_NUM_THREADS="1"),
    }
    with _busy_cores():
        found = in_turn(works, min(2, context.sizes.repeats))
    return found | {"ratio": ratio(found, "defaults", "one_thread")}


def _face(context: BenchContext) -> np.ndarray:
    return to_signed(read_stack([next(iter(context.sample.inputs.values()))])).contiguous().numpy()
