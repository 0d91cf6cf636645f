"""Stage I: start the extrinsic path so that it passes colours on."""

from pathlib import Path
from typing import Any

from polystyle.components.training.fusion import EXTRINSIC, MODEL, SHEET, StageInputs, write_preview
from polystyle.model.fistnet.colour_stage import begin
from polystyle.model.io import tensor_files
from polystyle.model.stylizer import Stylizer


def colour(tuned: Path, coloured: Path, **inputs: Any) -> None:
    given = StageInputs(**inputs)

    def work(_: Path) -> None:
        model = Stylizer.load(tuned / MODEL).to(given.torch_device)
        fistnet = begin(context := given.open(), model)
        tensor_files.save(fistnet.extrinsic.state_dict(), coloured / EXTRINSIC)
        write_preview(coloured / SHEET, context, model, fistnet)

    given.once("colour", [tuned], [coloured], work)
