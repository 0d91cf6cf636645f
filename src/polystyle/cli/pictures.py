"""The commands that work on pictures one by one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from polystyle.cli import options
from polystyle.runtime.flags import drawing_options, grouped
from polystyle.runtime.request import DrawingRequest

if TYPE_CHECKING:
    from polystyle.runtime.batches import PictureJob
    from polystyle.runtime.media.pictures import PictureFile


@grouped("request", drawing_options)
def stylize(
    pictures: options.Pictures,
    model: options.Model,
    out: options.Out,
    request: DrawingRequest,
    style: options.Styles = None,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Draw photos, videos or GIFs in the model's styles, as OUT/<picture>/<style>.png, .mp4 or .gif.

    Example: polystyle stylize me.jpg --model result/model --out drawn
    """
    from polystyle.tasks.drawing import SETTINGS, open_engine

    settings = options.settings_for(SETTINGS, config, assignments, finder=finder, device=device)
    work_through(pictures, out, open_engine(model, settings).job(style, request))


def align(
    pictures: options.Pictures,
    out: options.Out,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Cut out each picture's largest face in the FFHQ frame, as OUT/<picture>.png.

    Example: polystyle align paintings --out faces
    """
    from polystyle.components.media.finders import framer_for
    from polystyle.runtime.media.pictures import png_bytes, read_picture

    settings = options.settings_for(
        ("prior", "align"), config, assignments, prior=prior, aligned=aligned, finder=finder
    )
    framer = framer_for(settings.align, settings.prior)

    def job(source: PictureFile) -> Iterator[dict[str, bytes]]:
        yield {
            f"{source.name}.png": png_bytes(framer.align(read_picture(source.path), source.path))
        }

    work_through(pictures, out, job)


def invert(
    pictures: options.Pictures,
    out: options.Out,
    code_only: Annotated[
        bool, typer.Option("--code-only", help="Draw without the detail path.")
    ] = False,
    refine: Annotated[
        bool, typer.Option("--refine", help="Optimise the code, for a closer match.")
    ] = False,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Encode each face, as OUT/<picture>.safetensors, and draw it again, as OUT/<picture>.png.

    Example: polystyle invert me.jpg --out inverted
    """
    from polystyle.components.media.finders import framer_for
    from polystyle.components.training.inverter import Inverter
    from polystyle.model.prior import load
    from polystyle.runtime.media.pictures import read_picture

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "device": device}
    read = ("prior", "device", "align", "invert", "image_encoder")
    settings = options.settings_for(read, config, assignments, **flags)
    base = load(settings.prior).to(settings.torch_device)
    framer = framer_for(settings.align, settings.prior)
    inverter = Inverter(base.backbone, settings.invert, settings.image_encoder, refine)

    def job(source: PictureFile) -> Iterator[dict[str, bytes]]:
        face = framer.align(read_picture(source.path), source.path)
        files = inverter.files(face, not code_only)
        yield {source.name + suffix: content for suffix, content in files.items()}

    work_through(pictures, out, job)


def work_through(pictures: list[str], out: str, job: PictureJob) -> None:
    from polystyle.components.storage.batches import for_each_picture

    tally = for_each_picture(pictures, out, job)
    if tally.done:
        typer.echo(tally.summary(out))
    if tally.skipped:
        raise typer.Exit(1)
