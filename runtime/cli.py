"""An export's own command line: `python -m polystyle_runtime`."""

import logging
import os
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from . import flags
from .errors import PolystyleError, UsageError
from .request import DrawingRequest

BESIDE = Path(__file__).parents[1]  # the export that this copy is in
TEST_PHOTO, TEST_DRAWING = "test/photo.jpg", "test/expected.png"
ALLOWED_GAP = 3  # the mean, in levels of 255. Another processor may move a few strokes
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False,
    help="Draw faces with an exported polystyle model.",
    context_settings={"help_option_names": ["--help", "-h"]},
)  # fmt: skip


class FinderName(StrEnum):
    auto = "auto"
    builtin = "builtin"
    yunet = "yunet"


Finder = Annotated[FinderName, typer.Option(help="auto takes YuNet, if the export has it.")]
Export = Annotated[Path, typer.Option(help="Another export's folder.", show_default=False)]


@app.command()
@flags.grouped("request", flags.drawing_options)
def draw(
    pictures: Annotated[
        list[Path], typer.Argument(help="Picture files or folders.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)],
    request: DrawingRequest,
    style: flags.Styles = None,
    model: Export = BESIDE,
    finder: Finder = FinderName.auto,
) -> None:
    """Draw photos, videos or GIFs in the model's styles, as OUT/<picture>/<style>.png."""
    from . import batches
    from .graphs import open_export

    batches.require_folder(out)
    job = open_export(model, finder).job(style, request)
    tally = batches.work_through(pictures, out, job, partial(batches.write_files, out))
    if tally.done:
        typer.echo(tally.summary(out))
    raise typer.Exit(1 if tally.skipped else 0)


@app.command()
@flags.grouped("options", flags.ServiceOptions)
def serve(
    options: flags.ServiceOptions,
    model: Annotated[
        str,
        typer.Option(
            help="Another export's folder, or models:/NAME@ALIAS on the server in MLFLOW_TRACKING_URI.",
            show_default=False,
        ),
    ] = str(BESIDE),
    finder: Finder = FinderName.auto,
) -> None:
    """Draw photos over HTTP."""
    from .graphs import open_export
    from .service import app, following, mlflow_server

    def served() -> following.Served:
        opening = partial(open_export, finder=finder, threads=options.threads)
        if model.startswith("models:"):
            return following.Followed(mlflow_server.MlflowServer(model), opening)
        return following.Served(opening(Path(model)), following.version_of(Path(model)))

    app.serve(served, options)


@app.command()
def check(model: Export = BESIDE) -> None:
    """Draw the test photo, and compare that with what PyTorch drew."""
    import numpy as np

    from .graphs import open_export
    from .media.pictures import read_picture

    engine, request = open_export(model), DrawingRequest()
    style = engine.styles(engine.card.styles[:1], request)[0]
    drawn = engine.still(read_picture(model / TEST_PHOTO), request, model / TEST_PHOTO).draw(style)
    gap = np.abs(np.asarray(drawn, float) - np.asarray(read_picture(model / TEST_DRAWING))).mean()
    said = f"The drawing differs from {TEST_DRAWING} by {gap:.2f} of 255, where {ALLOWED_GAP} is allowed."
    if gap > ALLOWED_GAP:
        raise PolystyleError(f"{said} Install the versions in requirements.txt.")
    typer.echo(said)


def main() -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    log = logging.getLogger(__package__)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name=f"python -m {__package__}")
    except (PolystyleError, OSError) as error:
        log.error("%s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
