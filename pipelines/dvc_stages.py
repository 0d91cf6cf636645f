"""The steps as DVC stages: what `dvc.yaml` says, and what its commands do."""

import shutil
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polystyle.components.prepare import prepare
from polystyle.components.support import checksums
from polystyle.components.support.plans import Plan, Request
from polystyle.components.support.settings import Settings, resolve
from polystyle.components.support.sources import DEMO, PROJECT
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError
from polystyle.model.files import write_whole
from polystyle.pipelines import code_listing, execution
from polystyle.pipelines.steps import ARTIFACTS, BY_NAME, STEPS, Step

log = getLogger(__name__)

OUT, PARAMS, SURVEY = "out/dvc", Path("params.yaml"), "survey"
# The keys in params.yaml, where they differ from the attributes. No result depends on `processes`.
KEYS = {
    "torch_device": "device",
    "validation": "validate",
    "registration": "register",
    "processes": None,
    "parent": None,  # only a scheduled run has one
}
REQUIRED = {"styles": DEMO / "styles", "inputs": DEMO / "faces"}


def definition() -> dict[str, Any]:
    """The content of `dvc.yaml`."""
    survey = {
        "cmd": f"polystyle pipeline step {SURVEY}",
        "deps": ["components", "model", "pipelines", "data", "constraints.txt"],
        "params": ["prior"],
        "outs": [f"{OUT}/code"],
    }
    tables = f"{OUT}/{ARTIFACTS['tables'].place}"
    return {
        "stages": {SURVEY: survey, **{step.name: _stage(step) for step in STEPS}},
        "metrics": [f"{tables}/scores.json"],
        "plots": [
            {f"{tables}/losses.json": {"x": "step", "y": "loss"}},
            {f"{tables}/styles.json": {"x": "sifid", "y": "likeness", "template": "scatter"}},
            f"{OUT}/{ARTIFACTS['sheet'].place}",
        ],
    }


def _stage(step: Step) -> dict[str, Any]:
    read = [PROJECT[kind] for kind in REQUIRED if "sources" in step.inputs]
    read += [f"{OUT}/{ARTIFACTS[name].place}" for name in step.inputs if name in ARTIFACTS]
    # The plan holds every setting.
    names = Settings().as_dict() if "plan" in step.inputs else step.settings
    stage = {
        "cmd": f"polystyle pipeline step {step.name}",
        "deps": [f"{OUT}/code/{step.name}.txt", *read],
        "params": [key for name in names if (key := KEYS.get(name, name))],
        "outs": [f"{OUT}/{ARTIFACTS[name].place}" for name in step.outputs],
    }
    return {field: value for field, value in stage.items() if value}


def run_stage(name: str) -> None:
    if name != SURVEY and name not in BY_NAME:
        raise UsageError(f"There is no step '{name}'. Choose from {SURVEY}, {', '.join(BY_NAME)}.")
    settings = resolve(config=PARAMS)
    if name == SURVEY:
        _survey(settings.prior)
        return
    addresses = {kind: [path] for kind, path in PROJECT.items() if Path(path).exists()}
    with TemporaryDirectory() as scratch:
        paths, checkpoints = (
            execution.paths_in(Path(OUT), Path(scratch)),
            Path(OUT) / ".checkpoints",
        )
        # DVC knows a run by its content, so equal runs are one attempt and register once.
        prepare(Request(addresses, values=settings.flat()), "dvc", paths["plan"], paths["sources"])
        execution.execute(BY_NAME[name], paths, Plan.load(paths["plan"]), checkpoints)
    if BY_NAME[name].resumes:
        shutil.rmtree(checkpoints, ignore_errors=True)


def _survey(prior: str) -> None:
    """Lists for each step what it relies on and `dvc.yaml` cannot name."""
    if prior not in priors.NAMES and not Path(prior).resolve().is_relative_to(
        Path("data").resolve()
    ):
        raise UsageError(f"Move the prior {prior} into data/, so that DVC sees when it changes.")
    for kind, demo in REQUIRED.items():
        folder = Path(PROJECT[kind])
        if not folder.exists() and not folder.with_suffix(".dvc").exists():
            shutil.copytree(demo, draft := Path(OUT) / "code" / folder.name, dirs_exist_ok=True)
            shutil.move(draft, folder)
            log.info(
                "%s now holds the demo's pictures. Put in your own, and `dvc add %s`.",
                folder,
                folder,
            )
    optional = [Path(path) for kind, path in PROJECT.items() if kind not in REQUIRED]
    for step in STEPS:
        lines = code_listing.listing([step.module, __name__])
        if "prior" in step.settings:
            lines.append(f"prior {checksums.of_prior(prior)}")
        if "sources" in step.inputs:
            lines += [
                f"{path.as_posix()} {checksums.of_path(path)}" for path in optional if path.exists()
            ]
        write_whole(
            Path(OUT) / "code" / f"{step.name}.txt", "".join(f"{one}\n" for one in lines).encode()
        )
