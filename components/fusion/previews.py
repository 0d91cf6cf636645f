"""A sheet of what a stage has learned, on practice photos and before any teacher is known."""

from pathlib import Path

import torch

from polystyle.components.support import sheets
from polystyle.model.fusion.colour_stage import recoloured
from polystyle.model.fusion.stage import Workshop
from polystyle.model.fusion.student import Student
from polystyle.model.pixels import to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import seed_for

FACES, CELL = 4, 256


@torch.no_grad()
def write(file: Path, shop: Workshop, intrinsic: Stylizer, student: Student | None = None) -> None:
    torch.manual_seed(seed_for(shop.seed, "preview"))
    rows, count = [], max(1, FACES * CELL // shop.prior.card.size)
    for photo, other in [(photo := shop.photo(), recoloured(photo)) for _ in range(count)]:
        encoded = intrinsic.encode(photo)
        rows.append({"photo": photo, "intrinsic path": intrinsic.draw(*encoded, intrinsic.bank)})
        if student:
            steered = student.draw(encoded, intrinsic.backbone.encoder(other), student.rows())
            rows[-1] |= {"another picture": other, "steered by its code": steered}
    columns = [(title, [to_pillow(row[title][0]) for row in rows]) for title in rows[0]]
    sheets.sheet(columns, CELL).save(file)
