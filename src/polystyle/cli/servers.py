"""The commands that keep running: the studio and the service."""

from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.components.system import extras

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")]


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
    extras.require("studio")
    from polystyle.tasks.library import SETTINGS

    settings = options.settings_for(SETTINGS, config, assignments, finder=finder, device=device)
    from polystyle.studio.page import open_studio

    open_studio(model, options.model_name(name, config), port, out, settings)


def serve(
    model: Annotated[
        str | None,
        typer.Option(help="A model folder, or models:/NAME@ALIAS. By default, the champion."),
    ] = None,
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str,
        typer.Option(
            envvar="POLYSTYLE_TOKEN", help="What callers must send as their bearer token."
        ),
    ] = "",
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Drawings at once. By default, one a core.")
    ] = None,
    queue: Annotated[int, typer.Option(min=0, help="Requests that may wait. More get 503.")] = 32,
    max_megabytes: Annotated[int, typer.Option(min=1, max=500, help="Of an upload.")] = 20,
    max_megapixels: Annotated[int, typer.Option(min=1, max=150, help="Of an upload.")] = 50,
    poll: Annotated[
        float, typer.Option(min=0.1, help="Seconds between looks at the registry.")
    ] = 5,
    finder: options.Finder = None,
    config: options.Config = None,
) -> None:
    """Draw photos over HTTP with ONNX Runtime, and follow the champion as it changes.

    Example: polystyle serve --model models:/polystyle@champion --port 8000
    """
    import torch

    from polystyle.service import app
    from polystyle.service.request_queue import Limits

    settings = options.settings_for(("align", "export"), config, None, finder=finder)
    limits = Limits(workers or torch.get_num_threads(), queue, max_megabytes, max_megapixels)
    address = model or f"models:/{options.model_name(None, config)}@champion"
    app.serve(address, host, port, token.strip(), poll, limits, settings)
