"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from logging import getLogger
from pathlib import Path
from typing import Any, Unpack

import torch
from PIL import Image

from polystyle.components.config.methods import with_method
from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import only, read_project_file
from polystyle.components.config.settings import Settings
from polystyle.components.media.finders import framer_for
from polystyle.components.storage import outputs, s3, step_files
from polystyle.components.system import extras
from polystyle.components.validation import catalogue
from polystyle.model import bundled_networks
from polystyle.model.faces import parsing
from polystyle.model.io.manifests import read_json
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.pipelines.steps import ARTIFACTS, PIPELINES
from polystyle.runtime.drawing import stills
from polystyle.runtime.drawing.styles import Style, notice_small_references
from polystyle.runtime.errors import UsageError
from polystyle.runtime.faces.reports import Face
from polystyle.runtime.media import clips, pictures
from polystyle.runtime.request import DrawingKeywords, DrawingRequest
from polystyle.tasks.drawing import SETTINGS, open_engine

log = getLogger(__name__)
PathLike = str | os.PathLike[str]
Picture = PathLike | Image.Image


Paths = PathLike | Sequence[PathLike]


class Model:
    """A trained model, ready to draw. `polystyle.load` makes one."""

    def __init__(self, address: PathLike, settings: Settings) -> None:
        self._engine = open_engine(os.fspath(address), settings)

    @property
    def styles(self) -> list[str]:
        return list(self._engine.card.styles)

    def stylize(
        self, picture: Picture, style: str | None = None, **options: Unpack[DrawingKeywords]
    ) -> Image.Image:
        """The picture in one style or blend, which a model with several must be told.

        The result's `info["faces"]` tells where each face was, and whether it was drawn.
        """
        chosen = self._only(style, request := DrawingRequest(**options))
        return _drawn(self._still(picture, request), chosen)

    def stylize_all(
        self,
        picture: Picture,
        styles: Sequence[str] | None = None,
        **options: Unpack[DrawingKeywords],
    ) -> dict[str, Image.Image]:
        """The picture in these styles, or in all, by name."""
        chosen = self._chosen(styles, request := DrawingRequest(**options))
        still = self._still(picture, request)
        return {style.name: _drawn(still, style) for style in chosen}

    def stylize_video(
        self,
        video: PathLike,
        out: PathLike,
        style: str | None = None,
        **options: Unpack[DrawingKeywords],
    ) -> list[Face]:
        """Writes a video as an MP4 file, or an animation as a GIF. Returns its faces."""
        chosen = self._only(style, request := DrawingRequest(**options))
        clip, file = clips.open_clip(Path(video)), Path(out)
        if clip is None:
            raise UsageError(f"{video} is a still picture. Use `stylize`.")
        if file.suffix != clip.suffix or file.resolve() == Path(video).resolve():
            raise UsageError(
                f"The result of {video} needs a name of its own, ending in {clip.suffix}."
            )
        sequence = self._engine.sequence(clip, request)
        outputs.write_files(file.parent, {file.name: partial(sequence.write, chosen)})
        return sequence.faces

    def _chosen(self, styles: Sequence[str] | None, request: DrawingRequest) -> list[Style]:
        notice_small_references(
            self._engine.card, chosen := self._engine.styles(styles, request), request
        )
        return chosen

    def _only(self, style: str | None, request: DrawingRequest) -> Style:
        chosen, *others = self._chosen(None if style is None else [style], request)
        if others:
            raise UsageError(f"Name one of the model's styles: {', '.join(self.styles)}.")
        return chosen

    def _still(self, picture: Picture, request: DrawingRequest) -> stills.Still:
        opened, path = open_picture(picture, alpha=request.whole)
        return self._engine.still(opened, request, path)


def _drawn(still: stills.Still, style: Style) -> Image.Image:
    drawn = Image.open(BytesIO(still.encoded(style))) if still.request.format else still.draw(style)
    drawn.info["faces"] = still.faces
    return drawn


def open_picture(picture: Picture, alpha: bool = False) -> tuple[Image.Image, Path | None]:
    if isinstance(picture, Image.Image):
        return pictures.as_seen(picture.copy(), alpha), None
    return pictures.read_picture(Path(picture), alpha=alpha), Path(picture)


@dataclass(frozen=True)
class RunResult:
    folder: Path  # for an s3:// address, the copy on this machine
    address: str  # of the registered version, for `load`
    store: str
    metrics: dict[str, Any]
    skipped: list[str]  # each picture that was left out, with its cause and remedy
    review: str  # the gates' verdict: "pass", "fail" or "not enough data"
    promoted: bool
    alarm: str  # with `review.alarm`, why the version needs a person; else empty


def load(model: PathLike, *, device: str = "auto", finder: str = "auto") -> Model:
    """Opens a model folder, here or on S3, `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    return Model(model, only(SETTINGS, values={"device": device, "align.finder": finder}))


def align(picture: Picture, *, prior: PathLike = "mini", finder: str = "auto") -> Image.Image:
    """The picture's largest face in the FFHQ frame, at the prior's size."""
    settings = only(("prior", "align"), values={"prior": os.fspath(prior), "align.finder": finder})
    return framer_for(settings.align, settings.prior).align(*open_picture(picture))


def background(face: Picture) -> Image.Image:
    """For an aligned face, a grey picture that is white on its background and black on the person."""
    picture, size = open_picture(face)[0], (256, 256)
    with torch.inference_mode():
        seen = batch_of(picture.resize(size, Image.Resampling.LANCZOS))
        person = parsing.outline(
            parsing.parse(bundled_networks.shared_face_network(seen.device), seen), seen
        )[0]
    return to_pillow(1 - 2 * person.expand(3, -1, -1)).convert("L").resize(picture.size)


def run(
    styles: Paths,
    out: PathLike,
    *,
    inputs: Paths = (),
    target: Paths = (),
    pool: Paths = (),
    method: str | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    runner: str = "local",
) -> RunResult:
    """The whole pipeline. `settings` takes dotted keys, such as `{"finetune.steps": 50}`."""
    kinds = {"styles": styles, "inputs": inputs, "targets": target, "pool": pool}
    values = with_method(method, preset, settings or {})
    return _run_on("styles", kinds, out, preset, config, values, runner)


def fuse(
    style_set: Paths,
    teachers: Sequence[PathLike],
    out: PathLike,
    *,
    inputs: Paths = (),
    target: Paths = (),
    pool: Paths = (),
    preset: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    runner: str = "local",
) -> RunResult:
    """FISTNet's pipeline. With no `teachers`, they are those that the settings name."""
    kinds = {"style_set": style_set, "inputs": inputs, "targets": target, "pool": pool}
    named = {"teachers": [os.fspath(one) for one in teachers]} if teachers else {}
    return _run_on("fusion", kinds, out, preset, config, {**(settings or {}), **named}, runner)


def _run_on(
    pipeline: str,
    kinds: Mapping[str, Paths],
    out: PathLike,
    preset: str | None,
    config: PathLike | None,
    values: Mapping[str, Any],
    runner: str,
) -> RunResult:
    file = read_project_file(Path(config) if config else None)
    addresses = {kind: _addresses(paths) for kind, paths in kinds.items()}
    request = Request(addresses, preset=preset, values=dict(values), pipeline=pipeline, file=file)
    result = _run(request, os.fspath(out), runner)
    assert result is not None
    return result


def run_revision(
    repository: PathLike,
    out: PathLike,
    *,
    revision: str = "HEAD",
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    runner: str = "local",
    pipeline: str = "styles",
) -> RunResult | None:
    """The pipeline on a git revision's pictures and settings. None if nothing has changed."""
    if pipeline not in PIPELINES:
        raise UsageError(f"There is no pipeline '{pipeline}'. Choose {' or '.join(PIPELINES)}.")
    if s3.is_address(os.fspath(out)) and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise UsageError(
            "MLFLOW_TRACKING_URI is not set, so the results would go to S3 and their version into a "
            "registry on this machine alone. Set it to the team's server, or to sqlite:///FILE."
        )
    address, values = os.fspath(repository) or ".", dict(settings or {})
    request = Request({}, address, revision, preset, values, force, pipeline=pipeline)
    return _run(request, os.fspath(out), runner)


def _run(request: Request, out: str, runner: str) -> RunResult | None:
    from polystyle.pipelines.workspace import run_into

    if runner == "local":
        from polystyle.pipelines.local import run_steps

        folder = run_into(out, request, run_steps)
    elif runner == "kfp":
        extras.require("kubeflow")
        from polystyle.pipelines.kubeflow.here import run_graph

        folder = run_into(out, request, run_graph)
    else:
        raise UsageError(f"There is no runner '{runner}'. Choose local or kfp.")
    return result_in(folder) if folder else None


def result_in(folder: Path) -> RunResult:
    version = read_json(folder / ARTIFACTS["registered"].place / step_files.VERSION)
    return RunResult(
        folder,
        f"models:/{version['name']}/{version['version']}",
        version["store"],
        read_json(folder / ARTIFACTS["metrics"].place),
        catalogue.problems(catalogue.load(folder / ARTIFACTS["checked"].place)),
        version["review"],
        version["promoted"],
        version["alarm"],
    )


def _addresses(paths: Paths) -> list[str]:
    texts = [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return [text if s3.is_address(text) else str(Path(text)) for text in texts]
