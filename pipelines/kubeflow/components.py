"""The table's steps as KFP components. Their bodies only call `tasks`, which the image holds."""

import runpy
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kfp import dsl

from polystyle.pipelines.steps import ARTIFACTS, GIVEN, PIPELINES, Step, results_of

_HEADER = "from typing import List\nfrom kfp.dsl import *\n"
_FUNCTION = """
def {name}({parameters}){returns}:
    from polystyle.pipelines.kubeflow import tasks
    return tasks.run({task!r}, dict(locals()){more})
"""


def build(image: str, pipeline: str) -> dict[str, Any]:
    """By name: `prepare`, each step, `gather_<step>` for the sharded ones, `deliver` and `alarm`."""
    asked = ["repository: str", "revision: str", "force: bool", "options: str", "attempt: str"]
    source, results = partial(_source, pipeline), _typed(["plan", *results_of(pipeline)], "Input")
    sources = {
        "prepare": source("prepare", "prepare", [*asked, *_typed(GIVEN, "Output")], " -> bool"),
        "deliver": source("deliver", "deliver", ["out: str", *results]),
        "alarm": source("alarm", "alarm", _typed(["registered"], "Input")),
    }
    for step in PIPELINES[pipeline]:
        sources[step.name] = source(step.name, "step", _parameters(step), step=step.name)
        if step.sharded:
            parts = [f"{name}_shards: Input[List[{ARTIFACTS[name].kind}]]" for name in step.outputs]
            name = f"gather_{step.name}"
            sources[name] = source(
                name, "gather", parts + _typed(step.outputs, "Output"), step=step.name
            )
    # KFP reads a component's body from its file.
    with TemporaryDirectory() as scratch:
        (file := Path(scratch) / "polystyle_components.py").write_text(
            _HEADER + "".join(sources.values())
        )
        functions = runpy.run_path(str(file))
        return {
            name: dsl.component(functions[name], base_image=image, install_kfp_package=False)
            for name in sources
        }


def inputs_of(step: Step) -> list[str]:
    return list(dict.fromkeys(["plan", *step.inputs]))


def _parameters(step: Step) -> list[str]:
    values = ["shard: str"] * step.sharded + ["checkpoints: str", "gpus: int"] * step.resumes
    artifacts = _typed(inputs_of(step), "Input") + _typed(step.outputs, "Output")
    return [*values, *artifacts, "figures: Output[Metrics]"]


def _typed(names: Iterable[str], direction: str) -> list[str]:
    return [f"{name}: {direction}[{(GIVEN | ARTIFACTS)[name].kind}]" for name in names]


def _source(
    pipeline: str, name: str, task: str, parameters: list[str], returns: str = "", step: str = ""
) -> str:
    more = "".join(f", {word!r}" for word in (pipeline, step) if word)
    return _FUNCTION.format(
        name=name, parameters=", ".join(parameters), returns=returns, task=task, more=more
    )
