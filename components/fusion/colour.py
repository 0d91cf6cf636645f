"""Stage I: start the extrinsic path so that it passes colours on."""

from pathlib import Path
from typing import Any

from polystyle.components.fusion import previews
from polystyle.components.fusion.workshop import EXTRINSIC, MODEL, SHEET, Materials
from polystyle.model import tensor_files
from polystyle.model.fusion.colour_stage import begin
from polystyle.model.stylizer import Stylizer


def colour(tuned: Path, coloured: Path, **materials: Any) -> None:
    given = Materials(**materials)

    def work(_: Path) -> None:
        model = Stylizer.load(tuned / MODEL).to(given.torch_device)
        student = begin(shop := given.open(), model)
        tensor_files.save(student.extrinsic.state_dict(), coloured / EXTRINSIC)
        previews.write(coloured / SHEET, shop, model, student)

    given.once("colour", [tuned], [coloured], work)
