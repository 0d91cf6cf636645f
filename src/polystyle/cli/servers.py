"""The commands that keep running: the studio and the service."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.runtime.flags import Port, ServiceOptions, grouped


def studio(
    model: Annotated[
        str | None,
        typer.Option(help="A model folder, or models:/NAME@ALIAS. By default, the registry's."),
    ] = None,
    port: Port = 7860,
    out: Annotated[Path, typer.Option(help="Where models with added styles go.")] = Path(
        "out/studio"
    ),
    name: options.Name = None,
    finder: options.Finder = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Open a page on this machine for drawing photos, adding styles and reviewing versions.

    Example: polystyle studio --model result/model
    """
    from polystyle.tasks.library import SETTINGS

    settings = options.settings_for(SETTINGS, config, assignments, finder=finder, device=device)
    from polystyle.studio.page import open_studio

    open_studio(model, options.model_name(name, config), port, out, settings)


@grouped("service", ServiceOptions)
def serve(
    service: ServiceOptions,
    model: Annotated[
        str | None,
        typer.Option(
            help="A model's or an export's folder, or models:/NAME@ALIAS. By default, the champion."
        ),
    ] = None,
    finder: options.Finder = None,
    config: options.Config = None,
) -> None:
    """Draw photos over HTTP with ONNX Runtime, and follow the champion as it changes.

    Example: polystyle serve --model models:/polystyle@champion --port 8000
    """
    from polystyle.runtime.graphs import open_export
    from polystyle.runtime.service import app
    from polystyle.tasks.serving import served

    read = ("device", "align", "validate.min_size")
    settings = partial(options.settings_for, read, config, None, finder=finder)
    opening = partial(open_export, finder=finder or "auto", threads=service.threads)
    if config or finder not in (
        None,
        "auto",
        "builtin",
        "yunet",
    ):  # otherwise torch can stay unloaded
        from polystyle.tasks.drawing import for_an_export

        opening = partial(opening, **for_an_export(settings()))
    address = model or f"models:/{options.model_name(None, config)}@champion"
    app.serve(partial(served, address, opening, settings, service.threads), service)
