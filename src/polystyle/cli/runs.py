"""The commands that run the pipeline."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polystyle.cli import options
from polystyle.cli.tables import end_with, print_table
from polystyle.components.config.names import MODEL_NAME

if TYPE_CHECKING:
    from polystyle.api import RunResult


def run(
    styles: Annotated[
        str,
        typer.Argument(help="A folder with a picture or a folder for each style, or one picture."),
    ],
    out: options.Out,
    inputs: options.Inputs = None,
    target: options.Target = None,
    pool: options.Pool = None,
    method: options.Method = None,
    skip_bad: options.SkipBad = False,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    preset: options.Preset = None,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
    runner: options.RunnerChoice = options.Runner.local,
) -> None:
    """Train, score, export and register a model that draws faces in every style.

    Example: polystyle run paintings --inputs selfies --out result
    """
    from polystyle import api
    from polystyle.components.training.launcher import under_torchrun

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
    with under_torchrun() as leading:
        if not leading:
            return
        result = api.run(
            styles,
            out,
            **pictures,
            method=method,
            preset=preset,
            config=config,
            settings=values,
            runner=runner,
        )
    conclude(result, out)


def fuse(
    style_set: Annotated[
        str, typer.Argument(help="A folder of ten or more portraits in one manner.")
    ],
    out: options.Out,
    teacher: Annotated[
        list[str] | None,
        typer.Option(
            help="MODEL:STYLE, an ONNX file, or AnimeGANv2's name or file. Give two or more: "
            "the first lends its structure, and the next its colours."
        ),
    ] = None,
    inputs: options.Inputs = None,
    target: options.Target = None,
    pool: options.Pool = None,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    preset: options.Preset = None,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
    runner: options.RunnerChoice = options.Runner.local,
) -> None:
    """Fuse a set's manner with teachers' styles (FISTNet), then score, export and register it.

    Example: polystyle fuse sketches --teacher result:ink --teacher result:oil --out fused
    """
    from polystyle import api

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "seed": seed, "device": device}
    result = api.fuse(
        style_set, teacher or [], out, inputs=inputs or [], target=[target] if target else [],
        pool=pool or [], preset=preset, config=config, runner=runner,
        settings=options.setting_values(assignments, **flags),
    )  # fmt: skip
    conclude(result, out)


def demo(out: options.Out = "out/demo", device: options.Device = None) -> None:
    """Run the pipeline in draft quality on the bundled styles and faces.

    Example: polystyle demo --out demo
    """
    from matplotlib.cbook import get_sample_data

    from polystyle import api
    from polystyle.components.storage.sources import DEMO

    photo = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
    values = options.setting_values([f"register.name={MODEL_NAME}-demo"], device=device)
    inputs = [photo, str(DEMO / "faces")]
    # No project's settings: they were chosen for other pictures.
    chosen: dict[str, Any] = {"preset": "quick", "config": os.devnull, "settings": values}
    conclude(api.run(DEMO / "styles", out, inputs=inputs, **chosen), out)


def settings(
    method: options.Method = None,
    prior: options.Prior = None,
    preset: options.Preset = None,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
) -> None:
    """Print the settings that a run would use, in the form that --config reads.

    Example: polystyle settings --preset paper > paper.yaml
    """
    from polystyle.components.config.methods import with_method
    from polystyle.components.config.resolving import (
        read_project_file,
        resolve,
        to_yaml,
        warn_of_unused,
    )

    values = with_method(method, preset, options.setting_values(assignments, prior=prior))
    chosen = resolve(preset, file := read_project_file(config), values)
    warn_of_unused(chosen, None, file, values)
    typer.echo(to_yaml(chosen), nl=False)


def reproduce(
    version: Annotated[str, typer.Argument(help="A number, an alias or models:/NAME/VERSION.")],
    out: options.Out = "out/reproduced",
    repository: Annotated[
        str | None,
        typer.Option(help="Where its commit is. By default here, or where it came from."),
    ] = None,
    name: options.Name = None,
    config: options.ProjectConfig = None,
) -> None:
    """Fetch a version's own pictures, train it again with its settings, and compare.

    Example: polystyle reproduce champion
    """
    from polystyle.components.review.changes import changes_in
    from polystyle.tasks import reproduction

    found = reproduction.reproduce(version, options.model_name(name, config), repository, out)
    scores = found.comparison
    rows = [
        (
            one.name,
            *(
                f"{own.means[metric]:.4f}"
                for metric in (scores.sifid, scores.likeness)
                for own in (one.old, one.new)
            ),
        )
        for one in changes_in(scores)
        if one.old and one.new
    ]
    print_table(("style", "SIFID then", "now", "likeness then", "now"), rows)
    if found.weight_gap == 0:
        typer.echo(f"Reproduced {found.address}: every weight is identical. The result is in {out}")
        return
    verdict = "every score is within the review's margins" if found.agrees else "so do the scores"
    causes = "; ".join(found.differences) or "the last bits vary between kinds of processor"
    typer.echo(
        f"The weights of {found.address} differ, by up to {found.weight_gap:.2g}, and {verdict}."
    )
    typer.echo(f"What differs: {causes}. The result is in {out}")
    raise typer.Exit(0 if found.agrees else 1)


def conclude(result: RunResult, out: str) -> None:
    out, address = out.rstrip("/"), shlex.quote(result.address)
    role = "champion" if result.promoted else "candidate"
    lines = [
        "",
        *(f"{metric:36} {value:.3f}" for metric, value in result.metrics["mean"].items()),
        "Lower SIFID is nearer the style. Likeness should be well above the strangers'.",
        "",
        f"Registered {result.address} as the {role}, in {result.store}",
        f"Review     {result.review}"
        + f". To promote it, see polystyle registry compare {address}" * (not result.promoted),
        f"Deploy     {out}/onnx/stylize.onnx",
        f"Draw with  polystyle stylize PHOTO --model {shlex.quote(out)} --out drawn",
        f"Look at    {out}/report.html and {out}/sheet.png",
    ]
    typer.echo("\n".join(lines))
    if result.alarm:
        typer.echo(f"\n{result.alarm}", err=True)
    end_with(result.skipped)
    raise typer.Exit(1 if result.alarm else 0)
