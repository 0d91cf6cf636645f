"""The command line. Commands import their work when called, so that help needs no torch."""

import logging
import sys
from importlib import metadata
from typing import Annotated

import typer

from polystyle.cli import (
    bench,
    latents,
    pictures,
    pipeline,
    priors,
    projects,
    registry,
    runs,
    servers,
    styles,
    weights,
)
from polystyle.cli.options import SpreadingCommand
from polystyle.components.support.credentials import without_credentials
from polystyle.components.support.startup import collect_less
from polystyle.model.errors import PolystyleError, UsageError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command(cls=SpreadingCommand)(runs.run)
app.command(cls=SpreadingCommand)(runs.fuse)
for command in (
    runs.demo,
    projects.init,
    projects.doctor,
    styles.check,
    pictures.stylize,
    servers.studio,
    servers.serve,
    latents.edit,
    latents.direction,
    latents.explore,
    latents.restylize,
    pictures.align,
    pictures.invert,
    styles.export,
    runs.settings,
    runs.reproduce,
):
    app.command()(command)
app.add_typer(styles.app, name="styles")
app.add_typer(registry.app, name="registry")
app.add_typer(pipeline.app, name="pipeline")
app.add_typer(priors.app, name="prior")
app.add_typer(bench.app, name="bench")
app.add_typer(weights.app, name="weights")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(metadata.version("polystyle"))
        raise typer.Exit


@app.callback()
def polystyle(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """One picture for each art style in; one model that draws any face in all of them out."""


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from polystyle.components.support.console import console

        colour = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(record.levelno)
        console.print(without_credentials(record.getMessage()), style=colour)


def main(arguments: list[str] | None = None) -> None:
    collect_less()
    log = logging.getLogger("polystyle")
    log.handlers, log.propagate = [_ConsoleHandler()], False
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="polystyle")
    except (PolystyleError, OSError) as error:  # a full disk or a locked folder is no bug either
        log.error("%s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
