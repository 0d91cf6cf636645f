"""The command line. Commands import their work when called, so that help needs no torch."""

import logging
import os
import sys
from collections.abc import Callable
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
from polystyle.components.system.credentials import without_credentials
from polystyle.components.system.processes import collect_less, exit_quickly
from polystyle.runtime.errors import PolystyleError, UsageError

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Making a model": [runs.demo, styles.check, runs.run, runs.fuse, runs.settings, projects.doctor],
    "Drawing": [
        pictures.stylize, servers.studio, latents.edit, latents.direction, latents.explore,
        latents.restylize, pictures.align, pictures.invert,
    ],
    "For a team": [projects.init, servers.serve, styles.export, runs.reproduce],
}  # fmt: skip
GROUPS = {
    "Making a model": {"styles": styles.app},
    "For a team": {"registry": registry.app, "pipeline": pipeline.app},
    "Priors and experiments": {"prior": priors.app, "weights": weights.app, "bench": bench.app},
}

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)  # fmt: skip
for panel, commands in COMMANDS.items():
    for command in commands:
        kind = SpreadingCommand if command in (runs.run, runs.fuse) else None
        app.command(cls=kind, rich_help_panel=panel)(command)
for panel, groups in GROUPS.items():
    for name, group in groups.items():
        app.add_typer(group, name=name, rich_help_panel=panel)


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
        from polystyle.components.system.console import console

        colour = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(record.levelno)
        console.print(without_credentials(record.getMessage()), style=colour)


def run() -> None:
    """As a process of its own."""
    os.environ.setdefault(
        "PYDANTIC_DISABLE_PLUGINS", "1"
    )  # looking for them reads every installed package
    try:
        main()
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            raise
        exit_quickly(end.code or 0)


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
