"""Show the inputs as the teachers draw them, after each stage, and under each control."""

from pathlib import Path

import torch
from torch import Tensor

from polystyle.components.media import face_sets, sheets
from polystyle.components.media.stacks import read_stack
from polystyle.components.training.fusion import read_fistnet
from polystyle.components.training.teachers import load_teachers
from polystyle.model.ops.pixels import to_pillow, to_signed
from polystyle.model.stylizer import Stylizer

FACES, CELL = 8, 224


@torch.inference_mode()
def stages(
    faces: Path,
    tuned: Path,
    coloured: Path,
    structured: Path,
    model: Path,
    sheet: Path,
    *,
    torch_device: torch.device,
    teachers: Path,
) -> None:
    """The stages and controls are those of the first two teachers."""
    fused, loaded = Stylizer.load(model).to(torch_device), load_teachers(teachers)
    early = [read_fistnet(tuned, one, torch_device) for one in (coloured, structured)]
    drawings, rows = [one.open(torch_device) for one in loaded], []
    split, (first, *others) = early[0].extrinsic.spec.split, fused.bank.split(1)
    usual = fused.named(first)["fuse.rows"]

    for pixels in read_stack(list(face_sets.files(faces).values())[:FACES]).split(1):
        face = to_signed(pixels.to(torch_device))
        encoded, taught = fused.encode(face), [draw(face) for draw in drawings]
        codes = [fused.backbone.encoder(one) for one in taught[:2]]
        code = torch.cat([codes[0][:, :split], codes[1][:, split:]], 1)
        structure, colour, neither = (
            fused.draw(*encoded, fused.with_rows(first, early[0].rows(*kept)))
            for kept in ((1, 0), (0, 1), (0, 0))
        )
        row: list[tuple[str, Tensor]] = [
            ("input", face),
            *((f"teacher: {one.name}", x) for one, x in zip(loaded, taught, strict=True)),
            ("intrinsic path", neither),
            ("stage I: colour", early[0].draw(encoded, code, usual)),
            ("stage II: structure", early[1].draw(encoded, code, usual)),
            (f"stage III: {fused.names[0]}", fused.draw(*encoded, first)),
            ("--structure 1 --colour 0", structure),
            ("--structure 0 --colour 1", colour),
            *((n, fused.draw(*encoded, x)) for n, x in zip(fused.names[1:], others, strict=True)),
        ]
        rows.append([(title, to_pillow(picture[0])) for title, picture in row])
    columns = [
        (cells[0][0], [picture for _, picture in cells]) for cells in zip(*rows, strict=True)
    ]
    sheets.sheet(columns, CELL).save(sheet, "PNG")
