"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from PIL import Image

from polystyle.components.support import catalogue, extras, layout, pictures, s3
from polystyle.components.support.framing import Framer
from polystyle.components.support.plans import Request
from polystyle.components.support.settings import Settings, resolve
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError
from polystyle.model.manifests import read_json
from polystyle.model.pixels import from_pillow, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.pipelines.steps import ARTIFACTS

PathLike = str | os.PathLike[str]
Picture = PathLike | Image.Image
Paths = PathLike | Sequence[PathLike]


class Model:
    """A trained model, ready to draw. `polystyle.load` makes one."""

    def __init__(self, address: PathLike, settings: Settings) -> None:
        self._stylizer = _read_model(os.fspath(address)).to(settings.torch_device)
        self._framer = Framer(settings.align, self._stylizer.prior)

    @property
    def styles(self) -> list[str]:
        return list(self._stylizer.names)

    def stylize(
        self, picture: Picture, style: str | None = None, *, aligned: bool = False
    ) -> Image.Image:
        """The picture's largest face in one style, which a model with several must be told."""
        if style is None and len(self.styles) > 1:
            raise UsageError(f"Name one of the model's styles: {', '.join(self.styles)}.")
        (drawn,) = self.stylize_all(
            picture, None if style is None else [style], aligned=aligned
        ).values()
        return drawn

    @torch.inference_mode()
    def stylize_all(
        self, picture: Picture, styles: Sequence[str] | None = None, *, aligned: bool = False
    ) -> dict[str, Image.Image]:
        """The picture's largest face in these styles, or in all, by name."""
        names = self.check_styles(styles)
        face = to_signed(from_pillow(self._framer.align(*_open(picture), aligned=aligned)))
        drawn = self._stylizer.draw_styles(
            face, [self._stylizer.names.index(name) for name in names]
        )
        return dict(zip(names, map(to_pillow, drawn), strict=True))

    def check_styles(self, styles: Sequence[str] | None) -> list[str]:
        """The model's own spelling of each name, or all of its names."""
        known = {pictures.name_key(name): name for name in self.styles}
        for style in styles or ():
            if pictures.name_key(style) not in known:
                raise UsageError(
                    f"The model has no style '{style}'. It has: {', '.join(self.styles)}."
                )
        return [known[pictures.name_key(style)] for style in styles] if styles else self.styles


@dataclass(frozen=True)
class RunResult:
    folder: Path  # for an s3:// address, the copy on this machine
    address: str  # of the registered version, for `load`
    store: str
    metrics: dict[str, Any]
    skipped: list[str]  # each picture that was left out, with its cause and remedy
    review: str  # the gates' verdict: "pass", "fail" or "not enough data"
    promoted: bool


def load(model: PathLike, *, device: str = "auto", finder: str = "auto") -> Model:
    """Opens a model folder, here or on S3, `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    return Model(model, resolve(values={"device": device, "align.finder": finder}))


def align(picture: Picture, *, prior: PathLike = "mini", finder: str = "auto") -> Image.Image:
    """The picture's largest face in the FFHQ frame, at the prior's size."""
    settings = resolve(values={"prior": os.fspath(prior), "align.finder": finder})
    return Framer(settings.align, priors.describe(settings.prior)).align(*_open(picture))


def run(
    styles: Paths,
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
    """The whole pipeline. `settings` takes dotted keys, such as `{"finetune.steps": 50}`."""
    kinds = {"styles": styles, "inputs": inputs, "targets": target, "pool": pool}
    chosen = resolve(preset, Path(config) if config else None, settings)
    request = Request(
        {kind: _addresses(paths) for kind, paths in kinds.items()}, values=chosen.flat()
    )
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
) -> RunResult | None:
    """The pipeline on a git revision's pictures and settings. None if nothing has changed."""
    request = Request(
        {}, os.fspath(repository) or ".", revision, preset, dict(settings or {}), force
    )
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
    if folder is None:
        return None
    version = read_json(folder / ARTIFACTS["registered"].place / layout.VERSION)
    return RunResult(
        folder,
        f"models:/{version['name']}/{version['version']}",
        version["store"],
        read_json(folder / ARTIFACTS["metrics"].place),
        catalogue.problems(catalogue.load(folder / ARTIFACTS["checked"].place)),
        version["review"],
        version["promoted"],
    )


def _addresses(paths: Paths) -> list[str]:
    texts = [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return [text if s3.is_address(text) else str(Path(text)) for text in texts]


def _open(picture: Picture) -> tuple[Image.Image, Path | None]:
    if isinstance(picture, Image.Image):
        return pictures.as_seen(picture), None
    return pictures.read_picture(Path(picture)), Path(picture)


def _read_model(address: str) -> Stylizer:
    if address.startswith("models:"):
        from polystyle.components.registry import lookup

        with lookup.existing_store() as client, TemporaryDirectory() as scratch:
            return Stylizer.load(lookup.download_model(lookup.find(client, address), Path(scratch)))
    if s3.is_address(address):
        with TemporaryDirectory() as scratch:
            folder = s3.download(address, Path(scratch))
            if not (folder / "model.json").exists():
                folder = s3.download(
                    f"{address.rstrip('/')}/{ARTIFACTS['model'].place}", Path(scratch)
                )
            return Stylizer.load(folder)
    folder = Path(address)
    if not folder.exists():
        raise UsageError(f"There is no model folder {folder}. `polystyle run` makes one.")
    in_a_run = folder / ARTIFACTS["model"].place
    return Stylizer.load(in_a_run if (in_a_run / "model.json").exists() else folder)
