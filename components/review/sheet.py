"""The candidate beside the champion, on one sheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from polystyle.components.evaluation import scores
from polystyle.components.media import sheets
from polystyle.components.review.changes import Change, changes_in
from polystyle.components.review.comparison import Comparison
from polystyle.model.ops.pixels import resize, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

FACES, CELL, ACROSS, BANDS = 4, 192, 8, 8


def by_need(changes: Sequence[Change]) -> list[Change]:
    """Those that most need a look come first."""
    ranks = ("removed", "new reference", "new", "retrained", "renamed", "unchanged")
    return sorted(changes, key=lambda one: (-1 not in one.moves, ranks.index(one.status)))


def shown(changes: Sequence[Change]) -> list[Change]:
    """As many as fit. Pairs lead, so that no band parts one, and unchanged styles only fill the last."""
    chosen, columns = list[Change](), 0
    for change in by_need(changes):
        columns += 1 + _paired(change)
        if columns > ACROSS * BANDS or (
            change.status == "unchanged" and chosen and columns % ACROSS == 1
        ):
            break
        chosen.append(change)
    return sorted(chosen, key=lambda one: not _paired(one))


def draw(
    found: Comparison, review: Path, held: Mapping[str, Sequence[Image.Image | None]]
) -> Image.Image:
    """`held` has the champion's reference and drawings, under its own name for the style."""
    numbers, columns = {one.name: n for n, one in enumerate(found.candidate)}, list[sheets.Column]()
    for change in shown(changes_in(found)):
        if change.was and (_paired(change) or change.status == "removed"):
            columns.append(
                (f"{'champion' if change.new else 'removed'}\n{change.was}", held[change.was])
            )
        if change.new:
            reference = pictures.read_picture(review / "references" / f"{numbers[change.name]}.png")
            drawn = scores.load_shown(review / "scored", numbers[change.name])[:FACES]
            title = change.told if change.status == "renamed" else change.told.partition(", was")[0]
            columns.append((f"{title}\n{change.name}", [reference, *drawn]))
    faces = [review / "faces" / f"{n}.png" for n in range(min(FACES, len(found.faces)))]
    return sheets.sheet(
        columns, CELL, ("input", [None, *map(pictures.read_picture, faces)]), ACROSS, BANDS
    )


def _paired(change: Change) -> bool:
    return change.status in ("retrained", "new reference")


@torch.inference_mode()
def drawn_by(model: Stylizer, style: str, faces: Tensor) -> list[Image.Image]:
    """Aligned faces, uint8 [N, 3, H, W], in one of its styles."""
    row, given = (
        torch.tensor([model.names.index(style)]),
        resize(to_signed(faces), model.backbone.size),
    )
    device = model.bank.device
    return [to_pillow(model(face, row.to(device))[0]) for face in given.to(device).split(1)]
