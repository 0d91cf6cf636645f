"""The commands that start a project and look it over."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.cli.tables import print_table


def init(
    folder: Annotated[Path, typer.Argument(help="The project's folder.", show_default=False)],
    pipeline: options.PipelineChoice = options.Pipeline.styles,
    prior: options.Prior = None,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
) -> None:
    """Start a project with params.yaml, dvc.yaml and example pictures, under git and DVC.

    Example: polystyle init avatars
    """
    from polystyle.components.config.resolving import resolve, warn_of_unused
    from polystyle.components.storage.sources import PROJECTS
    from polystyle.tasks.projects import create

    values = options.setting_values(assignments, prior=prior)
    settings = resolve(preset, {}, values, pipeline=pipeline.value)
    warn_of_unused(settings, pipeline.value, {}, values)
    versioned = create(folder, settings, pipeline.value)
    own = next(iter(PROJECTS[pipeline].values()))
    teachers = ", name the teachers in params.yaml" * (pipeline == "fusion")
    typer.echo(f"Made the project. Put your own pictures in {folder / own}{teachers}, and then:")
    typer.echo(f"  cd {shlex.quote(str(folder))}")
    if not versioned:
        typer.echo("  git init && dvc init  # after installing git and 'polystyle[dvc]'")
    typer.echo(f"  dvc add {own} && dvc repro")


def doctor(
    prior: options.Prior = None, config: options.ProjectConfig = None, device: options.Device = None
) -> None:
    """Report the device, the weights and the stores, and what to do about each.

    Example: polystyle doctor
    """
    from polystyle.tasks.doctor import examine

    config = config or next(Path().glob("params.yaml"), None)  # even if it seems another tool's
    findings = list(
        examine(lambda: options.training_settings(None, config, None, prior=prior, device=device))
    )
    print_table(("state", "subject", ""), findings)
    raise typer.Exit(1 if any(one.state == "problem" for one in findings) else 0)
