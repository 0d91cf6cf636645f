"""What runs inside a Kubeflow task. Each imports only what it needs, as each is a new process."""

import logging
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from polystyle.components.system.credentials import without_credentials
from polystyle.components.system.processes import collect_less
from polystyle.pipelines.steps import ARTIFACTS, GIVEN, PIPELINES, by_name, results_of
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import copy_into_place

log = logging.getLogger(__name__)
PREFIX = "polystyle"  # then the level, on each of our lines among KFP's own
USAGE, FAILED = "USAGE", "FAILED"
Values = Mapping[str, Any]  # a component's parameters and artifacts


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.levelname, record.getMessage())


def _say(level: str, text: str) -> None:
    sys.stdout.writelines(
        f"{PREFIX} {level}: {line}\n" for line in without_credentials(text).splitlines()
    )
    sys.stdout.flush()


def run(task: str, values: Values, pipeline: str, *step: str) -> Any:
    collect_less()
    logging.getLogger().setLevel(logging.WARNING)  # KFP turns every library's chatter on
    ours = logging.getLogger("polystyle")
    ours.handlers, ours.propagate = [_Handler()], False
    ours.setLevel(logging.INFO)
    try:
        return _TASKS[task](values, pipeline, *step)
    except (PolystyleError, OSError) as error:
        _say(USAGE if isinstance(error, UsageError) else FAILED, str(error))
        sys.exit(1)


def _prepare(values: Values, pipeline: str) -> bool:
    from polystyle.pipelines import planning
    from polystyle.pipelines.kubeflow.parameters import to_request

    request = to_request(*(values[name] for name in ("repository", "revision", "force", "options")))
    request = replace(request, pipeline=pipeline)
    plan, sources, earlier = (Path(values[name].path) for name in GIVEN)
    for folder in (plan, sources, earlier):  # a retry finds what the last try left
        shutil.rmtree(folder, ignore_errors=True)
    if made := planning.make_plan(request, values["attempt"] or uuid4().hex, plan, sources):
        planning.check_ready(made, sources)
        planning.bring_earlier(request, made, earlier, PIPELINES[pipeline])
        values["sources"].metadata.update(made.origin["dvc"])
    return made is not None


def _step(values: Values, pipeline: str, name: str) -> None:
    from polystyle.components.config.plans import Plan
    from polystyle.components.system.shards import Shard
    from polystyle.model.ops import hardware
    from polystyle.pipelines.execution import execute

    step, steps, started = by_name(pipeline)[name], PIPELINES[pipeline], time.monotonic()
    number, total = map(int, values.get("shard", "1/1").split("/"))
    log.info(
        "[%d/%d] %s%s",
        steps.index(step) + 1,
        len(steps),
        name,
        f", shard {number} of {total}" * (total > 1),
    )
    paths = {one: Path(values[one].path) for one in ("plan", *step.inputs, *step.outputs)}
    with TemporaryDirectory() as scratch:
        for one in step.inputs:
            if one in ARTIFACTS and ARTIFACTS[one].is_file:  # KFP names a file after its parameter
                copy_into_place(paths[one], named := Path(scratch) / ARTIFACTS[one].place)
                paths[one] = named
        checkpoints, shard = Path(values.get("checkpoints") or scratch), Shard(number - 1, total)
        plan = Plan.load(paths["plan"])
        if values.get("gpus"):
            if fault := hardware.gpu_fault():
                raise PolystyleError(f"This task was given a GPU, but {fault}")
            plan = replace(
                plan, settings=plan.settings.model_copy(update={"processes": values["gpus"]})
            )
        figures = execute(step, paths, plan, checkpoints, shard)
    for figure, value in {**figures, "seconds": time.monotonic() - started}.items():
        values["figures"].log_metric(figure, value)


def _gather(values: Values, pipeline: str, name: str) -> None:
    for output in by_name(pipeline)[name].outputs:
        for shard in values[f"{output}_shards"]:
            if Path(shard.path).exists():  # an object store keeps no empty folder
                copy_into_place(Path(shard.path), Path(values[output].path))


def _deliver(values: Values, pipeline: str) -> None:
    from polystyle.components.storage import s3, s3_outputs

    with TemporaryDirectory() as scratch:
        remote = s3.is_address(values["out"])
        folder = Path(scratch if remote else values["out"])
        copy_into_place(Path(values["plan"].path) / "params.yaml", folder / "params.yaml")
        for name in results_of(pipeline):
            copy_into_place(Path(values[name].path), folder / ARTIFACTS[name].place)
        if remote:
            s3_outputs.publish(folder, values["out"])


def _alarm(values: Values, pipeline: str) -> None:
    from polystyle.components.review import alarm

    alarm.raise_if_set(Path(values["registered"].path))


_TASKS: dict[str, Any] = {
    "prepare": _prepare,
    "step": _step,
    "gather": _gather,
    "deliver": _deliver,
    "alarm": _alarm,
}
