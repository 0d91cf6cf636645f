"""The steps as DVC stages: what `dvc.yaml` says, and what its commands do."""

import shutil
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from polystyle.components.config.methods import in_effect
from polystyle.components.config.plans import Plan, Request
from polystyle.components.config.resolving import read_file
from polystyle.components.config.settings import Settings, section_of
from polystyle.components.review import alarm
from polystyle.components.storage.sources import DEMO, PROJECT, PROJECTS
from polystyle.model import prior as priors
from polystyle.model.io import checksums
from polystyle.pipelines import execution
from polystyle.pipelines.planning import bring_earlier, make_plan
from polystyle.pipelines.steps import ARTIFACTS, PIPELINES, Step, by_name
from polystyle.pipelines.workspace import checkpoints_for
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media.files import write_whole

log = getLogger(__name__)

OUT, PARAMS, SURVEY = "out/dvc", Path("params.yaml"), "survey"

DEMOS = {"styles": DEMO / "styles", "inputs": DEMO / "faces"}
OPTIONAL = ("targets", "pool")


def definition(
    settings: Settings, pipeline: str = "styles", in_checkout: bool = True
) -> dict[str, Any]:
    """The content of the pipeline's `dvc.yaml`. Outside a checkout, DVC cannot watch the code."""
    watched = {
        "deps": ["components", "model", "pipelines", "data", "constraints.txt", "params.yaml"]
    }
    shown = [*dict.fromkeys(map(section_of, in_effect(settings, pipeline)))]
    survey = {
        "cmd": _command(SURVEY, pipeline),
        **(watched if in_checkout else {"always_changed": True}),
        "outs": [f"{OUT}/code"],
    }
    stages = {
        SURVEY: survey,
        **{step.name: _stage(step, pipeline, shown) for step in PIPELINES[pipeline]},
    }
    tables = f"{OUT}/{ARTIFACTS['tables'].place}"
    return {
        "stages": stages,
        "metrics": [f"{tables}/scores.json"],
        "plots": [
            {f"{tables}/losses.json": {"x": "step", "y": "loss"}},
            {f"{tables}/styles.json": {"x": "sifid", "y": "likeness", "template": "scatter"}},
            f"{OUT}/{ARTIFACTS['sheet'].place}",
        ],
    }


def to_yaml(stages: dict[str, Any]) -> str:
    return yaml.safe_dump(stages, sort_keys=False, default_flow_style=None, width=100)


def _command(name: str, pipeline: str) -> str:
    return f"polystyle pipeline step {name}" + f" --pipeline {pipeline}" * (pipeline != "styles")


def _stage(step: Step, pipeline: str, shown: list[str]) -> dict[str, Any]:
    places = PROJECTS[pipeline].items()
    read = [path for kind, path in places if kind not in OPTIONAL and "sources" in step.inputs]
    read += [f"{OUT}/{ARTIFACTS[name].place}" for name in step.inputs if name in ARTIFACTS]
    # The plan holds every setting, and no result depends on `processes`.
    sections = {*shown} - {"processes"} if "plan" in step.inputs else step.sections
    stage = {
        "cmd": _command(step.name, pipeline),
        "deps": [f"{OUT}/code/{step.name}.txt", *read],
        "params": [section for section in shown if section in sections],
        "outs": [f"{OUT}/{ARTIFACTS[name].place}" for name in step.outputs],
    }
    return {field: value for field, value in stage.items() if value}


def run_stage(name: str, pipeline: str = "styles") -> None:
    steps, out = by_name(pipeline), Path(OUT)
    if name != SURVEY and name not in steps:
        raise UsageError(f"There is no step '{name}'. Choose from {SURVEY}, {', '.join(steps)}.")
    file = read_file(PARAMS)
    addresses = {kind: [path] for kind, path in PROJECTS[pipeline].items() if Path(path).exists()}
    with TemporaryDirectory() as scratch:
        paths = execution.paths_in(out, Path(scratch))
        request = Request(addresses, pipeline=pipeline, file=file)
        # DVC knows a run by its content, so equal runs are one attempt and register once.
        plan = make_plan(request, "dvc", paths["plan"], paths["sources"])
        assert plan is not None
        if name == SURVEY:
            _survey(plan, pipeline)
            return
        if "earlier" in steps[name].inputs:
            bring_earlier(request, plan, paths["earlier"], [steps[name]])
        checkpoints = checkpoints_for(pipeline, own := out / ".checkpoints")
        execution.execute(steps[name], paths, plan, checkpoints)
    if steps[name].resumes:
        shutil.rmtree(own, ignore_errors=True)
    if "registered" in steps[name].outputs:
        alarm.raise_if_set(paths["registered"])


def _survey(plan: Plan, pipeline: str) -> None:
    """Lists for each step what it relies on and `dvc.yaml` cannot name."""
    prior, listings = plan.settings.prior, Path(OUT) / "code"
    if prior not in priors.NAMES and not Path(prior).resolve().is_relative_to(
        Path("data").resolve()
    ):
        raise UsageError(f"Move the prior {prior} into data/, so that DVC sees when it changes.")
    for kind in DEMOS.keys() & PROJECTS[pipeline].keys():
        folder = Path(PROJECT[kind])
        if not folder.exists() and not folder.with_suffix(".dvc").exists():
            shutil.copytree(DEMOS[kind], draft := listings / folder.name, dirs_exist_ok=True)
            folder.parent.mkdir(exist_ok=True)
            shutil.move(draft, folder)
            log.info(
                "%s now holds the demo's pictures. Put in your own, and `dvc add %s`.",
                folder,
                folder,
            )
    optional = [Path(PROJECT[kind]) for kind in OPTIONAL]
    for step in PIPELINES[pipeline]:
        lines = [f"{key} {value}" for key, value in execution.dependencies(step, plan).items()]
        if "sources" in step.inputs:
            lines += [
                f"{path.as_posix()} {checksums.of_path(path)}" for path in optional if path.exists()
            ]
        write_whole(listings / f"{step.name}.txt", "".join(f"{one}\n" for one in lines).encode())
