"""The `pipeline` commands: scheduled runs, Kubeflow, and the stages that DVC calls."""

from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polystyle.cli import options, runs
from polystyle.cli.tables import print_table
from polystyle.components.system import extras
from polystyle.pipelines.kubeflow.placement import Placement
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.flags import grouped

if TYPE_CHECKING:
    from polystyle.pipelines.kubeflow.cluster import RunSpec, Server

app = typer.Typer(no_args_is_help=True, help="Run a git revision, here or on Kubeflow.")
schedule = typer.Typer(no_args_is_help=True, help="Recurring runs on Kubeflow.")
app.add_typer(schedule, name="schedule")

Revision = Annotated[str, typer.Option(help="A branch, a tag or a commit.")]
Force = Annotated[bool, typer.Option("--force", help="Train even if nothing has changed.")]
ScheduleName = Annotated[str, typer.Argument(help="The schedule's name.")]
Cron = Annotated[str, typer.Option(help="When, as in '0 3 * * *', by the server's clock.")]


def _placement(
    image: Annotated[
        str | None,
        typer.Option(help="The image, with a fixed tag or digest.", envvar="POLYSTYLE_IMAGE"),
    ] = None,
    gpus: Annotated[
        int, typer.Option(min=0, max=64, help="GPUs for fine-tuning.")
    ] = Placement.gpus,
    gpu_type: Annotated[str, typer.Option(help="Their resource name.")] = Placement.gpu_type,
    memory: Annotated[str, typer.Option(help="For each step.")] = Placement.memory,
    cpus: Annotated[int, typer.Option(min=1, max=512, help="For each step.")] = Placement.cpus,
    retries: Annotated[
        int, typer.Option(min=0, max=100, help="For each step.")
    ] = Placement.retries,
    retry_policy: Annotated[
        str, typer.Option(help="Argo's. Give '' if Kubeflow Pipelines is older than 2.18.")
    ] = Placement.retry_policy,
    shards: Annotated[
        int, typer.Option(min=1, max=100, help="Tasks that share aligning, inverting and scoring.")
    ] = Placement.shards,
    secret: Annotated[
        str, typer.Option(help="The secret with the credentials.")
    ] = Placement.secret,
    volume: Annotated[
        str, typer.Option(help="The claim for checkpoints; '' for none.")
    ] = Placement.volume,
) -> Placement:
    extras.require("kubeflow")
    image = image or f"polystyle:{metadata.version('polystyle')}"
    return Placement(
        image, gpus, gpu_type, memory, cpus, retries, retry_policy, shards, secret, volume
    )


def _server(
    host: Annotated[
        str,
        typer.Option(
            help="Kubeflow Pipelines' address.", envvar="KF_PIPELINES_ENDPOINT", show_default=False
        ),
    ],
    namespace: Annotated[
        str | None, typer.Option(help="Yours, if the server has several users.")
    ] = None,
    experiment: Annotated[str, typer.Option(help="The Kubeflow experiment.")] = "polystyle",
) -> "Server":
    extras.require("kubeflow")
    from polystyle.pipelines.kubeflow.cluster import Server

    return Server(host, namespace, experiment)


@grouped("placement", _placement)
def _order(
    placement: Placement,
    repository: Annotated[str, typer.Option(help="The project's git address.")] = "",
    revision: Revision = "HEAD",
    force: Force = False,
    styles: Annotated[str, typer.Option(help="In place of a repository: an s3:// folder.")] = "",
    inputs: Annotated[str, typer.Option(help="With --styles: an s3:// folder of faces.")] = "",
    out: Annotated[str, typer.Option(help="An s3:// folder for a copy of the results.")] = "",
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    pipeline: options.PipelineChoice = options.Pipeline.styles,
) -> "RunSpec":
    from polystyle.components.config.plans import Request
    from polystyle.pipelines.kubeflow.cluster import RunSpec

    if bool(repository) == bool(styles) or (inputs and not styles):
        raise UsageError("Give either --repository, or --styles and perhaps --inputs.")
    given = {"styles" if pipeline == "styles" else "style_set": styles, "inputs": inputs}
    addresses = {kind: [one] for kind, one in given.items() if one}
    values = options.setting_values(assignments)
    request = Request(
        addresses, repository, revision, preset, values, force, pipeline=pipeline.value
    )
    return RunSpec(request, placement, out)


@app.command()
def run(
    out: options.Out = "out/latest",
    repository: Annotated[str, typer.Option(help="A working copy, or a git address.")] = ".",
    revision: Revision = "HEAD",
    force: Force = False,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    runner: options.RunnerChoice = options.Runner.local,
    pipeline: options.PipelineChoice = options.Pipeline.styles,
) -> None:
    """Train on a revision's pictures and params.yaml, unless nothing has changed since the last run.

    Example: polystyle pipeline run --revision main
    """
    from polystyle import api
    from polystyle.components.training.launcher import under_torchrun

    with under_torchrun() as leading:
        result = leading and api.run_revision(
            repository, out, revision=revision, preset=preset, force=force, runner=runner,
            settings=options.setting_values(assignments), pipeline=pipeline.value,
        )  # fmt: skip
    if result:
        runs.conclude(result, out)


@app.command("compile")
@grouped("placement", _placement)
def compile_spec(
    out: Annotated[
        Path, typer.Option(help="The YAML file to write.", dir_okay=False, show_default=False)
    ],
    placement: Placement,
    pipeline: options.PipelineChoice = options.Pipeline.styles,
) -> None:
    """Write the Kubeflow pipeline's spec.

    Example: polystyle pipeline compile --image registry.example/polystyle:0.6.0 --out pipeline.yaml
    """
    from polystyle.pipelines.kubeflow.graph import compile_to

    compile_to(out, placement, pipeline.value)
    typer.echo(f"Wrote {out}, for the image {placement.image}")


@app.command()
@grouped("server", _server)
@grouped("order", _order)
def submit(
    server: "Server",
    order: "RunSpec",
    name: Annotated[str, typer.Option(help="The run's name.")] = "polystyle",
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for its end, and fail if it fails.")
    ] = False,
) -> None:
    """Start one run on Kubeflow.

    Example: polystyle pipeline submit --host URL --image IMAGE --repository GIT_URL --gpus 1
    """
    from polystyle.pipelines.kubeflow import cluster

    typer.echo(f"Submitted the run {(run_id := cluster.submit(server, order, name))}")
    if wait:
        if (state := cluster.wait(server, run_id)) != "SUCCEEDED":
            raise PolystyleError(f"The run ended as {state}. Its tasks' logs in Kubeflow say why.")
        typer.echo("It succeeded.")


@schedule.command()
@grouped("server", _server)
@grouped("order", _order)
def create(name: ScheduleName, cron: Cron, server: "Server", order: "RunSpec") -> None:
    """Add a schedule.

    Example: polystyle pipeline schedule create nightly --cron "0 3 * * *" --repository GIT_URL
    """
    from polystyle.pipelines.kubeflow import cluster

    cluster.put_schedule(server, order, name, cron, replace=False)
    typer.echo(f"Scheduled {name} at {cron}")


@schedule.command()
@grouped("server", _server)
@grouped("order", _order)
def replace(name: ScheduleName, cron: Cron, server: "Server", order: "RunSpec") -> None:
    """Put a new schedule in place of one. Give every option again.

    Example: polystyle pipeline schedule replace nightly --cron "0 4 * * 1-5" --repository GIT_URL
    """
    from polystyle.pipelines.kubeflow import cluster

    cluster.put_schedule(server, order, name, cron, replace=True)
    typer.echo(f"Scheduled {name} at {cron}")


@schedule.command("list")
@grouped("server", _server)
def list_schedules(server: "Server") -> None:
    """Show the experiment's schedules.

    Example: polystyle pipeline schedule list --host URL
    """
    from polystyle.pipelines.kubeflow import cluster

    print_table(cluster.RecurringRun._fields, cluster.schedules(server))


@schedule.command()
@grouped("server", _server)
def remove(name: ScheduleName, server: "Server") -> None:
    """Delete a schedule.

    Example: polystyle pipeline schedule remove nightly --host URL
    """
    from polystyle.pipelines.kubeflow import cluster

    cluster.remove_schedule(server, name)
    typer.echo(f"Removed {name}")


@app.command()
def step(
    name: Annotated[str, typer.Argument(help="A stage of dvc.yaml.")],
    pipeline: options.PipelineChoice = options.Pipeline.styles,
) -> None:
    """Run one stage in this project. `dvc repro` calls it.

    Example: polystyle pipeline step validate
    """
    from polystyle.pipelines.dvc_stages import run_stage

    run_stage(name, pipeline.value)
