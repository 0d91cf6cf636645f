"""Filling a row's folder with drawings, from a model, from NNST or from outside, and scoring them."""

from collections.abc import Mapping
from pathlib import Path

import torch
from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.evaluation.evaluator import Evaluator
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.components.media import sheets
from polystyle.components.media.stacks import read_stack
from polystyle.components.storage import step_files
from polystyle.components.system.progress import reporting, track
from polystyle.experiments.results import Sample, drawing
from polystyle.model.io.manifests import write_json
from polystyle.model.multistyle.baselines.nnst import Nnst
from polystyle.model.ops.pixels import resize, to_pillow, to_signed
from polystyle.model.prior import PriorCard
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.loop import seed_for
from polystyle.model.weights import fetch, records
from polystyle.runtime.errors import PictureError, PolystyleError, UsageError
from polystyle.runtime.faces import framing
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole

SHOWN_FACES, CELL = 5, 192


@torch.inference_mode()
def by_model(stylizer: Stylizer, sample: Sample, folder: Path) -> None:
    for face, file in track(list(sample.inputs.items()), "drawing"):
        code = stylizer.encoded(_signed(file, stylizer.bank.device))
        for style in sample.styles:
            drawn = stylizer.picture(code, stylizer.mixture({stylizer.names.index(style): 1}))
            _write(
                to_pillow(resize(drawn, stylizer.backbone.size)[0]), drawing(folder, face, style)
            )


def by_nnst(sample: Sample, steps: int, settings: Settings, folder: Path) -> None:
    """Pictures that `folder` holds already are not drawn again."""
    device = settings.torch_device
    nnst = Nnst(fetch.fetch(records.VGG16)).to(device)
    for style, reference in sample.styles.items():
        for face, file in sample.inputs.items():
            if not (target := drawing(folder, face, style)).exists():
                torch.manual_seed(seed_for(settings.seed, "nnst"))
                with reporting(f"NNST: {face} as {style}") as report:
                    drawn = nnst(_signed(file, device), _signed(reference, device), steps, report)
                _write(to_pillow(drawn[0]), target)


def find_outside(outside: Path, sample: Sample) -> tuple[Sample, dict[tuple[str, str], Path]]:
    """As many of the first styles as `outside/<input>/<style>.*` has for every input, and those files."""
    if not outside.is_dir():
        raise UsageError(f"There is no folder {outside}.")
    held = {
        (pictures.name_key(folder.name), pictures.name_key(file.stem)): file
        for folder in pictures.folders_in(outside)
        for file in pictures.files_in(folder)
    }
    files, count = dict[tuple[str, str], Path | None](), 0
    for style in sample.styles:
        own = {
            (f, style): held.get((pictures.name_key(f), pictures.name_key(style)))
            for f in sample.inputs
        }
        if count and not any(own.values()):
            break
        for face, _ in (pair for pair, file in own.items() if not file):
            raise UsageError(
                f"{outside / face} has no picture called {style}. Each input needs one."
            )
        files, count = files | own, count + 1
    return sample.first(count), files  # type: ignore[return-value]


def from_outside(files: Mapping[tuple[str, str], Path], prior: PriorCard, folder: Path) -> None:
    for (face, style), file in track(list(files.items()), "reading results"):
        try:
            picture = pictures.read_picture(file)
            ratio = picture.width / picture.height
            if min(abs(ratio - shape) for shape in (1, 4 / 3 if prior.letterbox else 1)) > 0.02:
                raise PictureError(
                    "it has another shape than its input. Draw from the bench's pictures/."
                )
        except PictureError as error:
            raise PolystyleError(f"{file}: {error}") from error
        frame = framing.widest(picture) if prior.letterbox else framing.whole(picture)
        _write(framing.cut_for(prior, picture, frame), drawing(folder, face, style))


@torch.inference_mode()
def score(sample: Sample, settings: Settings, folder: Path) -> dict[str, dict[str, float]]:
    """Also writes the row's `sheet.png` and `protocols.json`."""
    evaluator = Evaluator(sample.inputs.values(), settings.evaluate, settings.torch_device)
    scores, columns = {}, list[sheets.Column]()
    for style, reference in track(list(sample.styles.items()), "scoring"):
        files = [drawing(folder, face, style) for face in sample.inputs]
        scores[style] = evaluator.score(style, read_stack(files), StyleTargets(reference)).means
        columns.append((style, [*map(pictures.read_picture, [reference, *files[:SHOWN_FACES]])]))
    faces = map(pictures.read_picture, list(sample.inputs.values())[:SHOWN_FACES])
    sheets.sheet(columns, CELL, ("input", [None, *faces])).save(folder / "sheet.png")
    write_json(evaluator.description(), folder / step_files.PROTOCOLS)
    return scores


def _signed(file: Path, device: torch.device) -> torch.Tensor:
    return to_signed(read_stack([file])).to(device)


def _write(picture: Image.Image, file: Path) -> None:
    write_whole(file, pictures.png_bytes(picture))
