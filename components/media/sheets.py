"""Laying pictures out in a labelled grid."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Column = tuple[str, Sequence[Image.Image | None]]  # a title over its pictures
MAX_COLUMNS = 12  # styles on one band of a sheet
MAX_BANDS = 4
_GAP, _HEADER = 4, 44


def sheet(
    columns: Sequence[Column],
    cell: int,
    lead: Column | None = None,
    across: int = MAX_COLUMNS,
    most_bands: int = MAX_BANDS,
) -> Image.Image:
    """Columns past `across` wrap into another band. Each band starts with `lead`."""
    starts = range(0, min(len(columns), across * most_bands), across)
    bands = [[*([lead] if lead else []), *columns[start : start + across]] for start in starts]
    pitch = cell + _GAP
    heights = [_HEADER + pitch * max(len(pictures) for _, pictures in band) for band in bands]
    page = Image.new("RGB", (pitch * len(bands[0]) + _GAP, sum(heights)), "white")
    pen, font = ImageDraw.Draw(page), _font(14)
    for band_index, band in enumerate(bands):
        top = sum(heights[:band_index]) + _HEADER
        for index, (title, pictures) in enumerate(band):
            left = _GAP + index * pitch
            label = _label(title, cell // 8)
            pen.multiline_text(
                (left + cell / 2, top - 5), label, "black", font, "md", align="center"
            )
            for row, picture in enumerate(pictures):
                if picture is not None:
                    page.paste(
                        picture.resize((cell, cell), Image.Resampling.LANCZOS),
                        (left, top + row * pitch),
                    )
    return page


def _label(title: str, width: int) -> str:
    """In two lines, which the title may part itself."""
    if "\n" not in title:
        return textwrap.fill(title, width, max_lines=2, placeholder="…")
    lines = title.split("\n")[:2]
    return "\n".join(line if len(line) < width else f"{line[: width - 2]}…" for line in lines)


def caption(text: str, cell: int) -> Image.Image:
    """A cell that holds only a few letters."""
    square = Image.new("RGB", (cell, cell), "white")
    ImageDraw.Draw(square).text((cell / 2, cell / 2), text, "black", _font(22), "mm")
    return square


def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)


def boxed(picture: Image.Image, cell: int, corners: NDArray[np.float64] | None) -> Image.Image:
    """The whole picture in a square, with a line through these corners [4, 2]."""
    ratio = cell / max(picture.size)
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    square, corner = (
        Image.new("RGB", (cell, cell), "white"),
        ((cell - width) // 2, (cell - height) // 2),
    )
    square.paste(picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3), corner)
    if corners is not None:
        outline = (corners * ratio + corner).flatten().tolist()
        ImageDraw.Draw(square).polygon(outline, outline="lime", width=2)
    return square
