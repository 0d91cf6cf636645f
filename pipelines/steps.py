"""The one table of steps. A new step is one file in `components/` and one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

# Where each artifact lies in a run's folder. One with a suffix is a file, the others are folders.
ARTIFACTS = {
    "checked": "steps/validate",
    "aligned": "steps/align",
    "inverted": "steps/invert",
    "mixed": "steps/mix",
    "trained": "steps/finetune",
    "registered": "steps/register",
    "model": "model",
    "onnx": "onnx",
    "metrics": "metrics.json",
    "sheet": "sheet.png",
    "report_page": "report.html",
}
SOURCES = ("styles", "inputs", "targets", "pool")  # the user's own files and folders


@dataclass(frozen=True)
class Step:
    """Inputs, outputs and settings are passed to the function by these names."""

    name: str  # of its module in `components/`, and of its function there
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: tuple[str, ...]  # attributes of `Settings`; "settings" is the whole of it
    # A function of the same module that fails early if the step could not run: before training.
    ready: str | None = None

    def function(self, name: str | None = None) -> Callable[..., object]:
        function: Callable[..., object] = getattr(
            import_module(f"polystyle.components.{self.name}"), name or self.name
        )
        return function


STEPS = (
    Step("validate", SOURCES, ("checked",), ("prior", "align", "validation")),
    Step("align", ("checked",), ("aligned",), ("prior",)),
    Step("invert", ("aligned",), ("inverted",), ("prior", "torch_device")),
    Step("mix", ("aligned", "inverted"), ("mixed",), ("prior", "seed", "torch_device", "mix")),
    Step(
        "finetune",
        ("aligned", "mixed"),
        ("model", "trained"),
        ("prior", "seed", "torch_device", "finetune"),
        ready="loss_network",
    ),
    Step(
        "evaluate",
        ("aligned", "inverted", "model", "trained"),
        ("metrics", "sheet", "report_page"),
        ("torch_device", "evaluate"),
        ready="fetch_scorers",
    ),
    Step("export", ("aligned", "model"), ("onnx",), ("export",)),
    Step(
        "register",
        ("checked", "mixed", "model", "trained", "metrics", "sheet", "report_page", "onnx"),
        ("registered",),
        ("settings",),
        ready="reach_store",
    ),
)
