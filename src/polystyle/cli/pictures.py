"""The commands that work on pictures one by one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from polystyle.cli import options
from polystyle.model.errors import UsageError

if TYPE_CHECKING:
    from polystyle.components.drawing.options import Options
    from polystyle.components.media.pictures import PictureFile
    from polystyle.components.storage.batches import PictureJob


def drawing_options(
    strength: Annotated[float, typer.Option(help="From 0, the photo, to 1, the full style.")] = 1,
    likeness: Annotated[
        float,
        typer.Option(help="From 0 to 2. Below 1 is looser; above 1 keeps more of the features."),
    ] = 1,
    keep_colour: Annotated[
        bool,
        typer.Option(
            "--keep-colour", "--keep-color", help="Keep the photo's colours: --photo-colour 1."
        ),
    ] = False,
    photo_colour: Annotated[
        float | None,
        typer.Option(
            "--photo-colour",
            "--photo-color",
            help="From 0, the reference's colours, to 1, the photo's. "
            "The usual 0.5 keeps the depth of skin and hair.",
        ),
    ] = None,
    keep_background: Annotated[
        bool, typer.Option("--keep-background", help="Draw only the person.")
    ] = False,
    shape: Annotated[
        float | None,
        typer.Option(
            help="From 0 to 1: the reference's proportions. The usual 0.5 passes on only a cartoon's."
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(help="The result's long side, from 128 to 2048 px. A face has 512."),
    ] = None,
    strokes: Annotated[
        bool | None,
        typer.Option(
            help="Finish with the reference's own strokes, or give the generator's draft."
        ),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Return the whole picture, with every face redrawn.")
    ] = False,
    scene: Annotated[
        bool, typer.Option("--scene", help="With --whole: draw the surroundings too.")
    ] = False,
    face: Annotated[
        int | None, typer.Option(help="Only this face, counted from the left, from 1.")
    ] = None,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REGION=STYLE",
            help="Such as hair=ink, background=none or mask.png=oil. Repeat it for several.",
        ),
    ] = None,
    structure: Annotated[
        float | None,
        typer.Option(help="For a fused model, from 0 to 1: the first teacher's strokes."),
    ] = None,
    colour: Annotated[
        float | None,
        typer.Option(
            "--colour", "--color", help="For a fused model, from 0 to 1: the second's colours."
        ),
    ] = None,
    rows: Annotated[
        str | None, typer.Option(help="For a fused model: a weight for each W+ row, with commas.")
    ] = None,
) -> "Options":
    from polystyle.components.drawing import regions
    from polystyle.components.drawing.options import Options, parse_rows

    if keep_colour and photo_colour is not None:
        raise UsageError("--keep-colour is --photo-colour 1. Give one of the two.")
    return Options(
        strength=strength, likeness=likeness, keep_colour=1 if keep_colour else photo_colour,
        shape=shape, keep_background=keep_background, whole=whole, scene=scene, face=face,
        size=size, strokes=strokes, regions=regions.parse(region or []),
        structure=structure, colour=colour, rows=parse_rows(rows),
    )  # fmt: skip


@options.grouped("drawing", drawing_options)
def stylize(
    pictures: options.Pictures,
    model: options.Model,
    out: options.Out,
    drawing: "Options",
    style: options.Styles = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Draw photos, videos or GIFs in the model's styles, as OUT/<picture>/<style>.png, .mp4 or .gif.

    Example: polystyle stylize me.jpg --model result/model --out drawn
    """
    from polystyle.components.drawing.session import SETTINGS, DrawingJob

    settings = options.settings_for(
        SETTINGS, config, assignments, aligned=aligned, finder=finder, device=device
    )
    work_through(pictures, out, DrawingJob(model, style, drawing, settings))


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
    from polystyle.components.media.framing import Framer
    from polystyle.components.media.pictures import png_bytes, read_picture
    from polystyle.model.prior import describe

    settings = options.settings_for(
        ("prior", "align"), config, assignments, prior=prior, aligned=aligned, finder=finder
    )
    framer = Framer(settings.align, describe(settings.prior))

    def job(source: "PictureFile") -> Iterator[dict[str, bytes]]:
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
    from polystyle.components.media.framing import Framer
    from polystyle.components.media.pictures import read_picture
    from polystyle.components.training.inverter import Inverter
    from polystyle.model.prior import load

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "device": device}
    read = ("prior", "device", "align", "invert", "image_encoder")
    settings = options.settings_for(read, config, assignments, **flags)
    base = load(settings.prior).to(settings.torch_device)
    framer = Framer(settings.align, base.card)
    inverter = Inverter(base.backbone, settings.invert, settings.image_encoder, refine)

    def job(source: "PictureFile") -> Iterator[dict[str, bytes]]:
        face = framer.align(read_picture(source.path), source.path)
        files = inverter.files(face, not code_only)
        yield {source.name + suffix: content for suffix, content in files.items()}

    work_through(pictures, out, job)


def work_through(pictures: list[str], out: str, job: "PictureJob") -> None:
    from polystyle.components.storage.batches import for_each_picture

    done, skipped, in_part, replaced = for_each_picture(pictures, out, job)
    if done:
        note = f", in place of {replaced} earlier file{'s' * (replaced > 1)}" * bool(replaced)
        typer.echo(f"{done} of {done + skipped} done, in {out}{note}")
    if skipped or in_part:
        raise typer.Exit(1)
