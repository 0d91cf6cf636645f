"""Runs the table's steps one after another in this process, and resumes where it was stopped."""

import time
from collections.abc import Callable, Mapping
from logging import getLogger
from pathlib import Path

from polystyle.components.config.plans import PARAMS, Plan, Request
from polystyle.components.storage import earlier
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot
from polystyle.pipelines import execution, planning
from polystyle.pipelines.steps import ARTIFACTS, PIPELINES, Step
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.media.files import copy_whole, write_whole

log = getLogger(__name__)


def run_steps(
    request: Request,
    work: Workspace,
    last: str | None = None,
    check_data: Callable[[Path], None] | None = None,
) -> bool:
    """Returns False if there was nothing to do. `check_data` is shown the checked pictures' folder."""
    paths = execution.paths_in(work.results, work.given)
    plan = planning.make_plan(request, work.attempt, paths["plan"], paths["sources"])
    if plan is None:
        return False
    copy_whole(plan.folder / PARAMS, work.results / PARAMS)
    steps = PIPELINES[request.pipeline]
    steps = steps[: [step.name for step in steps].index(last) + 1] if last else steps
    if last and not request.earlier:  # nothing will be registered
        earlier.begin(paths["earlier"])
    else:
        planning.bring_earlier(request, plan, paths["earlier"], steps)
    for number, step in enumerate(steps, 1):
        stamp, label = work.folder / "stamps" / step.name, f"[{number}/{len(steps)}] {step.name}"
        # The user's files and the registry can change unseen, so the steps that read them always run.
        trusted = stamp.exists() and number > 1 and not step.uses_store
        if trusted and stamp.read_text() == _state(step, paths, plan):
            log.info("%s: done before", label)
        else:
            log.info("%s", label)
            started = time.monotonic()
            figures = execution.execute(step, paths, plan, work.checkpoints)
            # A step that resumes knows its time better.
            write_json(figures.get("seconds", time.monotonic() - started), work.timing(step.name))
            write_whole(stamp, _state(step, paths, plan).encode())
            if number == 1:  # bad pictures are reported first, before any long download
                if check_data:
                    check_data(paths["checked"])
                planning.check_ready(plan, paths["sources"], last)
            log.info("      done in %.0f s", time.monotonic() - started)
        work.finished.update(step.outputs)
    return True


def _state(step: Step, paths: Mapping[str, Path], plan: Plan) -> str:
    """A checksum of all that went into a step, and of what came out."""
    files = (paths[name] for name in (*step.inputs, *step.outputs) if name in ARTIFACTS)
    return checksums.of_values(
        [path.exists() and checksums.of_path(path) for path in files],
        execution.dependencies(step, plan),
        "model" in step.outputs and _index_due(paths["model"], paths["earlier"]),
    )


def _index_due(model: Path, before: Path) -> list[Slot] | None:
    """Another run may have registered styles since this model was made."""
    if not (file := model / "model.json").exists():
        return None
    return indices.rebased(indices.of_manifest(read_json(file)), earlier.index(before))
