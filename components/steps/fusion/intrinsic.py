"""Tune the prior's generator to the style set."""

from pathlib import Path
from typing import Any

from polystyle.components.system.progress import reporting
from polystyle.components.training.fusion import (
    LOSSES,
    MODEL,
    SHEET,
    StageInputs,
    networks_for,
    write_preview,
)
from polystyle.model.fistnet.intrinsic import train
from polystyle.model.io.manifests import write_json


def fetch_networks(*, prior: str, **_: object) -> None:
    networks_for(prior)


def intrinsic(tuned: Path, **inputs: Any) -> None:
    """The result holds a model of its own, which `stylize` takes."""
    given = StageInputs(**inputs)

    def work(checkpoint: Path) -> None:
        with reporting("intrinsic path") as report:
            model, losses = train(context := given.open(), report, checkpoint)
        model.save(tuned / MODEL, {})
        write_json(losses, tuned / LOSSES)
        write_preview(tuned / SHEET, context, model)

    given.once("intrinsic", [], [tuned], work)
