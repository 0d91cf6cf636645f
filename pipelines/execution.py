"""Running one step of the table. Every runner comes through here."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polystyle.components.config.plans import Plan
from polystyle.components.config.settings import section_of
from polystyle.components.system import code_version
from polystyle.components.system.shards import WHOLE, Shard
from polystyle.model import prior as priors
from polystyle.model.io import checksums
from polystyle.pipelines.steps import ARTIFACTS, GIVEN, Step, by_name


def paths_in(results: Path, given: Path) -> dict[str, Path]:
    return {
        **{name: given / artifact.place for name, artifact in GIVEN.items()},
        **{name: results / artifact.place for name, artifact in ARTIFACTS.items()},
    }


def execute(
    step: Step, paths: Mapping[str, Path], plan: Plan, checkpoints: Path, shard: Shard = WHOLE
) -> Mapping[str, float]:
    """Leaves the step's outputs whole, or none of them. Returns its figures."""
    clear(step, paths)
    for name in step.outputs:
        (paths[name].parent if ARTIFACTS[name].is_file else paths[name]).mkdir(
            parents=True, exist_ok=True
        )
    arguments = settings_of(step, plan)
    arguments |= {step.called.get(one, one): paths[one] for one in (*step.inputs, *step.outputs)}
    arguments |= {"shard": shard} if step.sharded else {}
    arguments |= {"checkpoints": checkpoints} if step.resumes else {}
    if step.reuses:
        covered = (*(by_name(plan.pipeline)[name] for name in step.builds_on), step)
        arguments["fingerprint"] = checksums.of_values(
            *(dependencies(one, plan) for one in covered)
        )
    try:
        return step.function()(**arguments) or {}
    except BaseException:
        clear(step, paths)
        raise


def clear(step: Step, paths: Mapping[str, Path]) -> None:
    for name in step.outputs:
        if ARTIFACTS[name].is_file:
            paths[name].unlink(missing_ok=True)
        elif paths[name].exists():
            shutil.rmtree(paths[name])


def settings_of(step: Step, plan: Plan) -> dict[str, Any]:
    return {name: plan.setting(name) for name in step.settings}


def dependencies(step: Step, plan: Plan) -> dict[str, Any]:
    """All that a step's result depends on, besides its inputs. If none changes, it need not run again."""
    found = {
        key: value for key, value in plan.in_effect.items() if section_of(key) in step.sections
    }
    if "prior" in found:
        found["prior"] = priors.checksum(plan.setting("prior"))
    if "teachers" in found:
        found["teachers"] = checksums.of_path(plan.setting("teachers"))
    return found | code_version.listing(step.module)
