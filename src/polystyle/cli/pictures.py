"""The commands that work on pictures one by one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from polystyle.cli import options

if TYPE_CHECKING:
    from polystyle.components.support.pictures import Source


def stylize(
    pictures: options.Pictures,
    model: Annotated[
        str, typer.Option(help="A model folder, or models:/NAME@ALIAS.", show_default=False)
    ],
    out: options.Out,
    style: Annotated[
        list[str] | None, typer.Option(help="Only this style. Repeat it for several.")
    ] = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Draw each picture's largest face in the model's styles, as OUT/<picture>/<style>.png.

    Example: polystyle stylize me.jpg --model result/model --out drawn
    """
    from polystyle.api import Model
    from polystyle.components.support.pictures import png_bytes

    settings = options.chosen_settings(
        None, config, assignments, aligned=aligned, finder=finder, device=device
    )
    loaded = Model(model, settings)
    styles = loaded.check_styles(style)

    def job(source: "Source") -> dict[str, bytes]:
        drawn = loaded.stylize_all(source.path, styles)
        return {f"{source.name}/{name}.png": png_bytes(picture) for name, picture in drawn.items()}

    _work_through(pictures, out, job)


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
    from polystyle.components.support.framing import Framer
    from polystyle.components.support.pictures import png_bytes, read_picture
    from polystyle.model.prior import describe

    settings = options.chosen_settings(
        None, config, assignments, prior=prior, aligned=aligned, finder=finder
    )
    framer = Framer(settings.align, describe(settings.prior))

    def job(source: "Source") -> dict[str, bytes]:
        return {
            f"{source.name}.png": png_bytes(framer.align(read_picture(source.path), source.path))
        }

    _work_through(pictures, out, job)


def invert(
    pictures: options.Pictures,
    out: options.Out,
    code_only: Annotated[
        bool, typer.Option("--code-only", help="Draw without the detail path.")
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
    from polystyle.components.invert import inversion_files
    from polystyle.components.support.framing import Framer
    from polystyle.components.support.pictures import read_picture
    from polystyle.model.prior import load

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "device": device}
    settings = options.chosen_settings(None, config, assignments, **flags)
    base = load(settings.prior).to(settings.torch_device)
    framer = Framer(settings.align, base.card)

    def job(source: "Source") -> dict[str, bytes]:
        face = framer.align(read_picture(source.path), source.path)
        files = inversion_files(base.backbone, face, detail=not code_only)
        return {source.name + suffix: content for suffix, content in files.items()}

    _work_through(pictures, out, job)


def _work_through(
    pictures: list[str], out: str, job: Callable[["Source"], dict[str, bytes]]
) -> None:
    from polystyle.components.support.batches import for_each_picture

    done, skipped = for_each_picture(pictures, out, job)
    if done:
        typer.echo(f"{done} of {done + skipped} done, in {out}")
    if skipped:
        raise typer.Exit(1)
