"""The parts of a face that a user can give styles of their own."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..errors import PictureError, UsageError
from ..faces import alignment
from ..faces.frame import Frame
from ..media import pictures
from ..networks import Array
from ..request import REGION_NAMES
from .arrays import box_blurred

Region = str | Image.Image  # by name, or the user's own grey mask
MASK_SIDE = 2048
EDGE_CELLS = 64  # an edge fades over a few of this many cells across


def find(text: str, faces: bool) -> Region:
    if (name := text.casefold()) in REGION_NAMES:
        if not faces:
            raise UsageError(f"This model draws no faces, so it has no '{name}'. Give a mask file.")
        return name
    if not Path(text[:1000]).suffix:
        raise UsageError(
            f"There is no region '{text[:200]}'. Give a mask file, or one of {', '.join(REGION_NAMES)}."
        )
    try:
        return _read_mask(Path(text))
    except PictureError as error:
        raise UsageError(f"The mask {text[:200]} cannot be used: {error}") from error


def _read_mask(path: Path) -> Image.Image:
    """White is the region. On a transparent layer, whatever is painted is."""
    with pictures.opened(path) as stored:
        if stored.has_transparency_data:
            painted = ImageOps.exif_transpose(stored).convert("RGBA").getchannel("A")
            if painted.getextrema()[0] != 255:
                return painted
        return pictures.as_seen(stored).convert("L")


def rank(region: Region) -> int:
    """Where regions overlap, the higher shows."""
    return [*REGION_NAMES, None].index(region if isinstance(region, str) else None)


def cut(mask: Image.Image, size: tuple[int, int], frame: Frame, side: int) -> Array:
    """A user's mask on the face that `frame` cuts from a picture of this `size`."""
    width, height = size
    alike = abs(mask.width * height - mask.height * width) <= max(*size, *mask.size)
    if alike and (mask.size == size or mask.size != (side, side)):
        ratio = min(1, 2 * side / frame.side, MASK_SIDE / min(size))
        small = np.asarray(
            mask.resize((max(1, round(width * ratio)), max(1, round(height * ratio))))
        )
        found = alignment.warp(
            small, frame.scaled(ratio), side, cv2.INTER_LINEAR, cv2.BORDER_REFLECT
        )
    elif mask.width == mask.height:
        found = np.asarray(mask.resize((side, side)))
    else:
        raise PictureError(
            f"it is {width} x {height} px and the mask {mask.width} x {mask.height}. A mask has the "
            "picture's proportions, or is square to lie on the aligned face."
        )
    return found.astype(np.float32) / 255


def softened(mask: Array) -> Array:
    return box_blurred(mask, max(1, len(mask) // EDGE_CELLS // 2))


def in_one_piece(person: Array) -> Array:
    """A mask without holes, and without whatever does not touch the face."""
    _, outside = cv2.connectedComponents(
        np.pad(person <= 0.5, 1, constant_values=True).astype(np.uint8), connectivity=4
    )
    _, pieces = cv2.connectedComponents(
        (outside != outside[0, 0])[1:-1, 1:-1].astype(np.uint8), connectivity=4
    )
    own, window = (
        (pieces == pieces[len(pieces) // 2, len(pieces) // 2]).astype(np.uint8),
        np.ones((5, 5), np.uint8),
    )
    return person.clip(cv2.erode(own, window), cv2.dilate(own, window))
