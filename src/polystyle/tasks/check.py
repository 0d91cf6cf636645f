"""A look at the references before any training: what will be learned from, and what is amiss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from polystyle.components.config.methods import has_strokes
from polystyle.components.config.settings import Settings
from polystyle.components.media import sheets
from polystyle.components.media.finders import framer_for
from polystyle.components.storage.sources import fetched
from polystyle.components.system.progress import track
from polystyle.components.training import strokes
from polystyle.components.validation import checks, listing
from polystyle.components.validation.catalogue import Entry
from polystyle.model import prior as priors
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.runtime.drawing.enlarging import too_small
from polystyle.runtime.faces import framing
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures

ENLARGED, MISSING_SHARE, FAINT = 2, 0.2, 6  # times; of the crop; levels of 255 in its middle
CELL, ACROSS = 256, 6
ROWS = ("the picture", "what is learned", "as the prior sees it")


class Finding(NamedTuple):
    path: str
    style: str
    problem: str | None  # what a run would refuse it for
    doubts: list[str]


def check(
    addresses: Sequence[str], settings: Settings, size: int | None = None
) -> tuple[list[Finding], list[Image.Image]]:
    """Each picture's findings, and sheets that show it with its crop, its inversion and previews.

    `size` is that of the drawings which the references are meant for.
    """
    prior, findings = priors.load(settings.prior).to(settings.torch_device), []
    backbone, columns = prior.backbone, list[sheets.Column]()
    painted = has_strokes(settings.strokes, settings.finetune, prior.card)
    previewer = strokes.Previewer(backbone, prior.card) if painted else None
    lead = [sheets.caption(row, CELL) for row in ROWS] + (
        strokes.previewed_faces() if previewer else []
    )
    with fetched("styles", addresses, depth=1) as given:
        entries = listing.references(given)
        checks.examine(
            entries, given, framer_for(settings.align, settings.prior), settings.validation
        )
        for entry in track(entries, "previewing"):
            shown: list[Image.Image | None] = [None] * 3
            doubts: list[str] = []
            if entry.readable:
                picture = pictures.read_picture(given.locate(entry.path))
                shown[0] = sheets.boxed(picture, CELL, entry.square.quad if entry.frame else None)
            if entry.frame:
                shown[1] = crop = framing.cut_for(prior.card, picture, entry.square)
                face = batch_of(crop).to(settings.torch_device)
                shown[2] = to_pillow(backbone.generator(*backbone.encode(face))[0])
                doubts += _doubts(entry, picture.size, crop, prior.card.faces)
                if (
                    size
                    and crop.width <= entry.square.side * ENLARGED
                    and too_small(entry.square.side, size)
                ):
                    doubts.append(
                        f"its head is only {entry.square.side:.0f} px across, so at --size {size} its "
                        "strokes will be enlarged and soft."
                    )
                if previewer:
                    reference = previewer.analyse(picture, entry.square)
                    shown += previewer.pictures(reference)
                    doubts += [] if reference.meshed else [strokes.UNMESHED]
            findings.append(Finding(entry.path, entry.name, entry.problem, doubts))
            mark = "✗ " if entry.problem else "? " if doubts else ""
            columns.append((mark + entry.name, [one and one.resize((CELL, CELL)) for one in shown]))
    each = ACROSS * sheets.MAX_BANDS
    starts = range(0, len(columns), each)
    return findings, [sheets.sheet(columns[n : n + each], CELL, ("", lead), ACROSS) for n in starts]


def _doubts(entry: Entry, size: tuple[int, int], crop: Image.Image, faces: bool) -> Iterator[str]:
    frame = entry.square
    if frame.side * ENLARGED < crop.width:
        yield (
            f"its head is only {frame.side:.0f} px across, so its strokes will be learned blurred. "
            f"{crop.width} px is enough."
        )
    if faces and (missing := _share_outside(frame, size)) > MISSING_SHARE:
        yield f"{missing:.0%} of its crop lies outside it, and is filled with blur. Use a wider copy."
    if (entry.faces or 0) > 1:
        yield f"it has {entry.faces} faces, and the largest is used. A landmark file picks another."
    quarter = crop.width // 4
    if np.asarray(crop.convert("L"))[quarter:-quarter, quarter:-quarter].std() < FAINT:
        yield "its face has very little contrast, so drawings will be as faint. Raise its contrast."


def _share_outside(frame: Frame, size: tuple[int, int]) -> float:
    line = np.linspace(-0.97, 0.97, 32)
    points = frame.centre + frame.axis * (line + 1j * line[:, None])
    across, down = (
        abs(2 * axis / side - 1)
        for axis, side in zip((points.real, points.imag), size, strict=True)
    )
    return float((np.maximum(across, down) > 1).mean())
