"""The one table of steps. A new step is one file in `components/steps/` and one row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from polystyle.components.storage import step_files
from polystyle.components.system import code_version

# Each setting's key in params.yaml, where it is not the name that a step takes it by.
_KEYS = {"torch_device": "device", "validation": "validate", "registration": "register"}


class Artifact(NamedTuple):
    place: str  # in a run's folder
    kind: Literal["Artifact", "Dataset", "HTML", "Model"]  # its type in Kubeflow

    @property
    def is_file(self) -> bool:
        return bool(PurePosixPath(self.place).suffix)


# Made from the request before the first step. They are no part of the results.
GIVEN = {
    "plan": Artifact("plan", "Artifact"),
    "sources": Artifact("sources", "Dataset"),
    "earlier": Artifact("earlier", "Artifact"),
}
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
    "style_set": Artifact("steps/align/style_set", "Dataset"),
    "tuned": Artifact("steps/intrinsic", "Artifact"),
    "coloured": Artifact("steps/colour", "Artifact"),
    "structured": Artifact("steps/structure", "Artifact"),
    "exemplars": Artifact("steps/style", "Dataset"),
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

    name: str  # of its module in `components/steps/`, and of its function there
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: tuple[str, ...] = ()  # as `Plan.setting` knows them
    # A function of the same module that fails early if the step could not run: before training.
    ready: str | None = None
    sharded: bool = False  # it takes a `shard` of its work
    resumes: bool = False  # it takes a folder of `checkpoints`
    # The parts of `earlier` that it takes over. It is then given a `fingerprint` of its code and
    # settings, and those of the steps that it `builds_on`.
    reuses: tuple[str, ...] = ()
    builds_on: tuple[str, ...] = ()
    caches: bool = False  # it saves minutes by what it keeps in POLYSTYLE_HOME
    uses_store: bool = False  # it reads or writes MLflow
    gpu: bool = False  # it is worth one on a cluster
    package: str = ""  # inside `components/steps/`
    # The function's own names for artifacts, where they differ.
    called: Mapping[str, str] = field(default_factory=dict)

    @property
    def module(self) -> str:
        return ".".join(filter(None, ["polystyle.components.steps", self.package, self.name]))

    @property
    def sections(self) -> list[str]:
        """Those of params.yaml that its result depends on."""
        return [_KEYS.get(one, one) for one in self.settings if one != "processes"]

    def varied(self, without: tuple[str, ...] = (), **in_place_of: str) -> Step:
        """Without some artifacts, and with others in the place of some."""
        inputs, outputs = (
            tuple(in_place_of.get(name, name) for name in names if name not in without)
            for names in (self.inputs, self.outputs)
        )
        called = {new: old for old, new in in_place_of.items()}
        return replace(self, inputs=inputs, outputs=outputs, called=called)

    def function(self, name: str | None = None) -> Callable[..., Mapping[str, float] | None]:
        function: Callable[..., Mapping[str, float] | None] = getattr(
            import_module(self.module), name or self.name
        )
        return function


STEPS = (
    Step(
        "validate",
        ("sources", "earlier"),
        ("checked", "picture_checks"),
        ("prior", "align", "validation"),
        reuses=(step_files.CHECKED,),
    ),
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
        ("references", "pool", "mixed", "earlier"),
        ("model", "trained"),
        ("prior", "seed", "torch_device", "processes", "finetune", "image_encoder", "mix", "invert",
         "library", "strokes"),
        ready="fetch_networks",
        reuses=(step_files.MODEL, step_files.TRAINING_LOG),
        builds_on=("invert", "mix"),
        resumes=True,
        gpu=True,
    ),
    Step(
        "evaluate",
        ("references", "faces", "targets", "model", "earlier"),
        ("scored",),
        ("torch_device", "evaluate"),
        ready="fetch_scorers",
        reuses=(step_files.SCORED,),
        sharded=True,
        gpu=True,
    ),
    Step(
        "report",
        ("checked", "references", "faces", "targets", "inverted", "model", "trained", "scored"),
        ("metrics", "sheet", "report_page", "tables"),
    ),
    Step(
        "export",
        ("faces", "model", "earlier"),
        ("onnx",),
        ("export", "align"),
        ready="check_room",
        caches=True,
        reuses=(step_files.PARITY,),
    ),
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
_SHARED = {step.name: step for step in STEPS}


def _stage(name: str, inputs: tuple[str, ...], outputs: tuple[str, ...], *settings: str) -> Step:
    settings = ("prior", "seed", "torch_device", "fuse", *settings)
    inputs = ("style_set", "pool", *inputs)
    return Step(name, inputs, outputs, settings, resumes=True, gpu=True, package="fusion")


_report = _SHARED["report"].varied(("inverted", "sheet"), references="exemplars")
FUSION_STEPS = (
    _SHARED["validate"],
    _SHARED["align"].varied(references="style_set"),
    replace(_stage("intrinsic", (), ("tuned",)), ready="fetch_networks"),
    _stage("colour", ("tuned",), ("coloured",)),
    _stage("structure", ("tuned", "coloured"), ("structured",)),
    _stage(
        "style", ("tuned", "structured", "earlier"), ("model", "trained", "exemplars"), "teachers"
    ),
    Step(
        "stages",
        ("faces", "tuned", "coloured", "structured", "model"),
        ("sheet",),
        ("torch_device", "teachers"),
        package="fusion",
    ),
    _SHARED["evaluate"].varied(references="exemplars"),
    replace(
        _report, inputs=(*_report.inputs, "sheet"), called={**_report.called, "sheet": "overview"}
    ),
    replace(_SHARED["export"], ready=None),
    _SHARED["review"].varied(references="exemplars"),
    _SHARED["register"].varied(("mixed", "mixing_checks")),
)
# For a model that is put together from two versions.
REVIEW_STEPS = (
    _SHARED["evaluate"],
    _SHARED["report"].varied(("inverted",)),
    _SHARED["export"],
    _SHARED["review"],
    _SHARED["register"].varied(("mixed", "mixing_checks")),
)
PIPELINES = {"styles": STEPS, "fusion": FUSION_STEPS}


def by_name(pipeline: str) -> dict[str, Step]:
    return {step.name: step for step in PIPELINES[pipeline]}


def code_of(pipeline: str, up_to: str | None = None) -> str:
    """A checksum of the code of its steps, or of those up to the one that makes this artifact."""
    steps = PIPELINES[pipeline]
    last = next((n for n, step in enumerate(steps) if up_to in step.outputs), len(steps))
    return code_version.checksum(*(step.module for step in steps[: last + 1]))


def results_of(pipeline: str) -> list[str]:
    return [name for step in PIPELINES[pipeline] for name in step.outputs]
