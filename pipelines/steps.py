"""The one table of steps. A new step is one file in `components/` and one row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePosixPath
from typing import Literal, NamedTuple


class Artifact(NamedTuple):
    place: str  # in a run's folder
    kind: Literal["Artifact", "Dataset", "HTML", "Model"]  # its type in Kubeflow

    @property
    def is_file(self) -> bool:
        return bool(PurePosixPath(self.place).suffix)


# Made from the request before the first step. They are no part of the results.
GIVEN = {"plan": Artifact("plan", "Artifact"), "sources": Artifact("sources", "Dataset")}
ARTIFACTS = {
    "checked": Artifact("steps/validate", "Dataset"),
    "picture_checks": Artifact("steps/checks/pictures", "Artifact"),
    "references": Artifact("steps/align/styles", "Dataset"),
    "faces": Artifact("steps/align/inputs", "Dataset"),
    "targets": Artifact("steps/align/targets", "Dataset"),
    "pool": Artifact("steps/align/pool", "Dataset"),
    "inverted": Artifact("steps/invert", "Dataset"),
    "mixed": Artifact("steps/mix", "Dataset"),
    "mixing_checks": Artifact("steps/checks/mixing", "Artifact"),
    "model": Artifact("model", "Model"),
    "trained": Artifact("steps/finetune", "Artifact"),
    "scored": Artifact("steps/evaluate", "Dataset"),
    "metrics": Artifact("metrics.json", "Artifact"),
    "sheet": Artifact("sheet.png", "Artifact"),
    "report_page": Artifact("report.html", "HTML"),
    "tables": Artifact("steps/report", "Artifact"),
    "onnx": Artifact("onnx", "Model"),
    "reviewed": Artifact("steps/review", "Artifact"),
    "registered": Artifact("steps/register", "Artifact"),
}


@dataclass(frozen=True)
class Step:
    """Inputs, outputs and settings are passed to the function by these names.

    The function may return a few figures, which Kubeflow shows as the task's metrics.
    """

    name: str  # of its module in `components/`, and of its function there
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: tuple[str, ...] = ()  # as `Plan.setting` knows them
    # A function of the same module that fails early if the step could not run: before training.
    ready: str | None = None
    sharded: bool = False  # it takes a `shard` of its work
    resumes: bool = False  # it takes a folder of `checkpoints`
    uses_store: bool = False  # it reads or writes MLflow
    gpu: bool = False  # it is worth one on a cluster

    @property
    def module(self) -> str:
        return f"polystyle.components.{self.name}"

    def function(self, name: str | None = None) -> Callable[..., Mapping[str, float] | None]:
        function: Callable[..., Mapping[str, float] | None] = getattr(
            import_module(self.module), name or self.name
        )
        return function


STEPS = (
    Step("validate", ("sources",), ("checked", "picture_checks"), ("prior", "align", "validation")),
    Step(
        "align",
        ("sources", "checked"),
        ("references", "faces", "targets", "pool"),
        ("prior",),
        sharded=True,
    ),
    Step(
        "invert",
        ("references",),
        ("inverted",),
        ("prior", "torch_device", "invert", "image_encoder"),
        sharded=True,
    ),
    Step(
        "mix",
        ("references", "inverted"),
        ("mixed", "mixing_checks"),
        ("prior", "seed", "torch_device", "mix"),
    ),
    Step(
        "finetune",
        ("references", "pool", "mixed"),
        ("model", "trained"),
        ("prior", "seed", "torch_device", "processes", "finetune", "image_encoder", "mix", "invert",
         "library", "parent"),
        ready="fetch_networks",
        resumes=True,
        gpu=True,
    ),
    Step(
        "evaluate",
        ("references", "faces", "targets", "model"),
        ("scored",),
        ("torch_device", "evaluate"),
        ready="fetch_scorers",
        sharded=True,
        gpu=True,
    ),
    Step(
        "report",
        ("checked", "references", "faces", "targets", "inverted", "model", "trained", "scored"),
        ("metrics", "sheet", "report_page", "tables"),
    ),
    Step("export", ("faces", "model"), ("onnx",), ("export",), ready="check_room"),
    Step(
        "review",
        ("checked", "references", "faces", "model", "scored", "onnx"),
        ("reviewed",),
        ("torch_device", "review", "registration"),
        uses_store=True,
        gpu=True,
    ),
    Step(
        "register",
        ("plan", "checked", "picture_checks", "mixed", "mixing_checks", "model", "trained", "metrics",
         "sheet", "report_page", "onnx", "reviewed"),
        ("registered",),
        ("registration",),
        ready="reach_store",
        uses_store=True,
    ),
)  # fmt: skip
BY_NAME = {step.name: step for step in STEPS}
