"""The commands that move through a model's codes: edits, novel styles and re-stylizing."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.cli.pictures import work_through
from polystyle.runtime.errors import UsageError
from polystyle.runtime.flags import drawing_options, grouped
from polystyle.runtime.request import DrawingRequest, parse_edits


@grouped("request", drawing_options)
def edit(
    pictures: options.Pictures,
    model: options.Model,
    out: options.Out,
    request: DrawingRequest,
    direction: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=AMOUNT]", help="Such as smile or pose=-1. Repeat it for several at once."
        ),
    ] = None,
    browse: Annotated[
        int,
        typer.Option(min=1, max=12, help="SeFa directions on the sheet, for each group of rows."),
    ] = 6,
    style: options.Styles = None,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Draw photos with an edit, as `stylize` does; or without --direction, a sheet of the edits there are.

    Example: polystyle edit me.jpg --model result/model --direction smile=1.5 --out edited
    """
    from polystyle.components.registry import model_folders
    from polystyle.tasks import drawing, editing

    settings = options.settings_for(
        drawing.SETTINGS, config, assignments, finder=finder, device=device
    )
    if not direction and (request.whole or request.format or request.transparent):
        raise UsageError(
            "The sheet shows the face alone. Leave out --whole, --format and --transparent, "
            "or give a --direction."
        )
    request, stylizer = (
        replace(request, edit=parse_edits(direction or [])),
        model_folders.load(model),
    )
    stylizer.backbone.require_plain_weights(stylizer.uses_detail, "edit")
    engine = drawing.engine_for(stylizer, settings)
    if direction:
        work_through(pictures, out, engine.job(style, request))
    else:
        names, first = editing.browsed(stylizer.backbone, browse), engine.styles(style, request)[0]
        work_through(pictures, out, partial(editing.browse, engine, first, request, names))


def direction(
    name: Annotated[str, typer.Argument(help="What to call it.", show_default=False)],
    having: Annotated[str, typer.Option("--with", help="A folder of pictures that have it.")],
    lacking: Annotated[str, typer.Option("--without", help="A folder of pictures that do not.")],
    out: options.LocalOut,
    model: Annotated[
        str | None, typer.Option(help="The model to add it to. Or else, --prior.")
    ] = None,
    prior: Annotated[
        str | None, typer.Option(help="The prior to add it to, for all its later models.")
    ] = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    device: options.Device = None,
) -> None:
    """Fit a direction for `edit` to labelled examples, into a new model or prior.

    Example: polystyle direction glasses --with yes --without no --model result/model --out more
    """
    from polystyle.tasks.editing import name_direction

    if bool(model) == bool(prior):
        raise UsageError("Give either --model or --prior.")
    settings = options.settings_for(
        ("prior", "align", "device"),
        None,
        None,
        prior=prior,
        aligned=aligned,
        finder=finder,
        device=device,
    )
    skipped = name_direction(name, having, lacking, model, out, settings)
    typer.echo(f"The new {'model' if model else 'prior'} is in {out}")
    raise typer.Exit(1 if skipped else 0)


def explore(
    model: options.Model,
    pictures: Annotated[
        list[str] | None,
        typer.Argument(help="Up to four pictures to show them on. Without any, bundled faces."),
    ] = None,
    out: options.LocalOut = Path("out/explore"),
    count: Annotated[
        int, typer.Option(min=1, max=12, help="How many mixes, and how many samples.")
    ] = 6,
    strength: Annotated[
        float, typer.Option(min=0, max=1, help="How far a mix goes from its first style.")
    ] = 0.8,
    blend: Annotated[
        bool, typer.Option(help="Pass a sample through a random blend of the styles.")
    ] = True,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Show novel styles, by mixing a model's own and by sampling. `styles adopt` keeps one.

    Example: polystyle explore me.jpg --model result/model --seed 2 --out novel
    """
    import shlex

    from polystyle.tasks.explore import explore as look_around

    if not 0 <= strength <= 1:
        raise UsageError("--strength runs from 0 to 1.")
    settings = options.settings_for(
        ("align", "seed", "device"),
        None,
        None,
        aligned=aligned,
        finder=finder,
        seed=seed,
        device=device,
    )
    skipped = look_around(
        pictures or [], model, out, settings, count=count, strength=strength, blend=blend
    )
    keep = ["mix-1", "--from", str(out), "--as", "NAME", "--model", model, "--out", "grown"]
    typer.echo(f"Look at   {out}/sheet.png\nKeep one  polystyle styles adopt {shlex.join(keep)}")
    raise typer.Exit(1 if skipped else 0)


def restylize(
    paintings: options.Pictures,
    model: options.Model,
    out: options.LocalOut,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    device: options.Device = None,
) -> None:
    """Draw each painting in every style, as one matrix. Give the references to see them by each other.

    Example: polystyle restylize paintings --model result/model --out matrix
    """
    from polystyle.tasks.matrix import restylize as draw_matrix

    settings = options.settings_for(
        ("align", "device"), None, None, aligned=aligned, finder=finder, device=device
    )
    skipped = draw_matrix(paintings, model, out, settings)
    typer.echo(f"The matrix is in {out}")
    raise typer.Exit(1 if skipped else 0)
