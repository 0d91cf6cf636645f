"""Stage II: teach the extrinsic path to pass structure on."""

from pathlib import Path
from typing import Any

from polystyle.components.fusion import previews
from polystyle.components.fusion.workshop import EXTRINSIC, LOSSES, SHEET, Materials, read_student
from polystyle.components.support.progress import reporting
from polystyle.model import tensor_files
from polystyle.model.fusion import detail_stages, paper_stages
from polystyle.model.manifests import write_json


def structure(tuned: Path, coloured: Path, structured: Path, **materials: Any) -> None:
    given = Materials(**materials)

    def work(checkpoint: Path) -> None:
        shop, student = given.open(), read_student(tuned, coloured, given.torch_device)
        kind = detail_stages.Structure if given.fuse.detail else paper_stages.Structure
        with reporting("structure stage") as report:
            write_json(kind(shop, student).train(report, checkpoint), structured / LOSSES)
        tensor_files.save(student.extrinsic.state_dict(), structured / EXTRINSIC)
        previews.write(structured / SHEET, shop, student.intrinsic, student)

    given.once("structure", [tuned, coloured], [structured], work)
