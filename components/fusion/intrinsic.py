"""Tune the prior's generator to the style set."""

from pathlib import Path
from typing import Any

from polystyle.components.fusion import previews
from polystyle.components.fusion.workshop import LOSSES, MODEL, SHEET, Materials, networks_for
from polystyle.components.support.progress import reporting
from polystyle.model.fusion.intrinsic import train
from polystyle.model.manifests import write_json


def fetch_networks(*, prior: str, **_: object) -> None:
    networks_for(prior)


def intrinsic(tuned: Path, **materials: Any) -> None:
    """The result holds a model of its own, which `stylize` takes."""
    given = Materials(**materials)

    def work(checkpoint: Path) -> None:
        with reporting("intrinsic path") as report:
            model, losses = train(shop := given.open(), report, checkpoint)
        model.save(tuned / MODEL, {})
        write_json(losses, tuned / LOSSES)
        previews.write(tuned / SHEET, shop, model)

    given.once("intrinsic", [], [tuned], work)
