"""The commands that run the pipeline."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polystyle.cli import options

if TYPE_CHECKING:
    from polystyle.api import RunResult


class Runner(StrEnum):
    local = "local"


def run(
    styles: Annotated[
        Path, typer.Argument(help="A folder with one picture for each style, or one picture.")
    ],
    out: options.Out,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(help="Faces to draw and score. Without it, the bundled faces."),
    ] = None,
    target: Annotated[
        Path | None,
        typer.Option(
            help="Pictures to measure FID and KID against: a folder, or one of folders named by style."
        ),
    ] = None,
    pool: Annotated[
        list[Path] | None, typer.Option(help="Faces to practise on, in place of the prior's own.")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Go on without bad references.")
    ] = False,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
    runner: Annotated[Runner, typer.Option(help="Where the steps run.")] = Runner.local,
) -> None:
    """Train, score, export and register a model that draws faces in every style.

    Example: polystyle run paintings --inputs selfies --out result
    """
    from polystyle import api

    values = options.setting_values(
        assignments,
        prior=prior,
        aligned=aligned,
        finder=finder,
        skip_bad=skip_bad,
        seed=seed,
        device=device,
    )
    pictures = {"inputs": inputs or [], "target": [target] if target else [], "pool": pool or []}
    _conclude(api.run(styles, out, **pictures, preset=preset, config=config, settings=values))


def demo(out: options.Out = Path("out/demo"), device: options.Device = None) -> None:
    """Run the pipeline in draft quality on the bundled styles and faces.

    Example: polystyle demo --out demo
    """
    from matplotlib.cbook import get_sample_data

    from polystyle import api

    photo = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
    values = options.setting_values(None, device=device)
    inputs = [Path(photo), api.DEMO / "faces"]
    _conclude(api.run(api.DEMO / "styles", out, inputs=inputs, preset="quick", settings=values))


def settings(
    prior: options.Prior = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Print the settings that a run would use, in the form that --config reads.

    Example: polystyle settings --preset paper > paper.yaml
    """
    from polystyle.components.support.settings import to_yaml

    typer.echo(to_yaml(options.chosen_settings(preset, config, assignments, prior=prior)), nl=False)


def _conclude(result: "RunResult") -> None:
    model = shlex.quote(str(result.folder / "model"))
    lines = [
        "",
        *(f"{metric:36} {value:.3f}" for metric, value in result.metrics["mean"].items()),
        "",
        f"Look at    {result.folder / 'report.html'} and {result.folder / 'sheet.png'}",
        f"Draw with  polystyle stylize PHOTO --model {model} --out drawn",
        f"Deploy     {result.folder / 'onnx' / 'stylize.onnx'}",
        f"Registered {result.address} as the candidate, in {result.store}",
    ]
    typer.echo("\n".join(lines))
    if result.skipped:
        typer.echo(
            "\n".join(["", "Left out:", *(f"  {line}" for line in result.skipped)]), err=True
        )
        raise typer.Exit(1)
