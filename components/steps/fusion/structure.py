"""Stage II: teach the extrinsic path to pass structure on."""

from pathlib import Path
from typing import Any

from polystyle.components.system.progress import reporting
from polystyle.components.training.fusion import (
    EXTRINSIC,
    LOSSES,
    SHEET,
    StageInputs,
    read_fistnet,
    write_preview,
)
from polystyle.model.fistnet import detail_stages, paper_stages
from polystyle.model.io import tensor_files
from polystyle.model.io.manifests import write_json


def structure(tuned: Path, coloured: Path, structured: Path, **inputs: Any) -> None:
    given = StageInputs(**inputs)

    def work(checkpoint: Path) -> None:
        context, fistnet = given.open(), read_fistnet(tuned, coloured, given.torch_device)
        kind = detail_stages.StructureStage if given.fuse.detail else paper_stages.StructureStage
        with reporting("structure stage") as report:
            write_json(kind(context, fistnet).train(report, checkpoint), structured / LOSSES)
        tensor_files.save(fistnet.extrinsic.state_dict(), structured / EXTRINSIC)
        write_preview(structured / SHEET, context, fistnet.intrinsic, fistnet)

    given.once("structure", [tuned, coloured], [structured], work)
