"""Telling a scheduler that a version needs a person."""

from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from polystyle.components.storage import step_files
from polystyle.model.io.manifests import read_json
from polystyle.runtime.errors import PolystyleError


def about(version: ModelVersion) -> str:
    """Empty if it passed its review, or someone has promoted it all the same."""
    tags = version.tags
    open_gates = [
        k.removeprefix("gate.")
        for k, v in sorted(tags.items())
        if k.startswith("gate.") and v != "pass"
    ]
    if not open_gates or "promoted.at" in tags:
        return ""
    return (
        f"Version {version.version} of {version.name} has not passed its review: {', '.join(open_gates)}. "
        "`polystyle registry compare` says why. Mend that, or promote it with a reason."
    )


def raise_if_set(registered: Path) -> None:
    if said := read_json(registered / step_files.VERSION)["alarm"]:
        raise PolystyleError(said)
