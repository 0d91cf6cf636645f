"""The controls' arithmetic for a draft without strokes.

Pictures are [B, 3, H, W] in -1..1. They may be arrays or tensors, as `generator.onnx` is traced from
this too, so each function is given the `blurred` that suits them.
"""

from collections.abc import Callable
from typing import Any

import cv2

from ..networks import Array
from .arrays import box_blurred, each_plane, scaled

# Over about a cell each way, where the short side is this many cells long.
Blurred = Callable[[Any, int], Any]
FACE_OVAL = (0.5, 0.62, 0.4)  # where `likeness` acts: its radii in half frames, and its softness


def blurred(batch: Array, cells: int) -> Array:
    step = max(1, min(batch.shape[2:]) // cells)
    height, width = (side // step for side in batch.shape[2:])

    def small(plane: Array) -> Array:
        whole_cells = plane[: step * height, : step * width]
        return box_blurred(
            cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA), 1
        )

    return scaled(each_plane(batch, small), batch)


def oval(x: Any, y: Any, width: Any, height: Any, soft: float) -> Any:
    """1 inside an oval around an aligned face and 0 outside, at places in -1..1."""
    distance = ((x / width) ** 2 + ((y - 0.1) / height) ** 2) ** 0.5
    return ((1 - distance) / soft + 0.5).clip(0, 1)


def lightness(pictures: Any) -> Any:
    return 0.299 * pictures[:, :1] + 0.587 * pictures[:, 1:2] + 0.114 * pictures[:, 2:]


def with_own_features(drawn: Any, photo: Any, share: Any, blurred: Blurred = blurred) -> Any:
    """The photo's fine light and shade, at the drawing's contrast, in place of most of its own."""
    own, styled = (x - blurred(x, 64) for x in (lightness(photo), lightness(drawn)))
    own_size, styled_size = (blurred(abs(x), 16) + 0.02 for x in (own, styled))
    return drawn + share * 0.7 * (own * (styled_size / own_size) ** 0.5 - styled)


def in_own_colours(drawn: Any, photo: Any, share: Any, blurred: Blurred = blurred) -> Any:
    """The drawing's strokes, with the photo's hues and its broad levels of light."""
    own, styled = ((lightness(x) + 1) / 2 + 0.05 for x in (photo, drawn))
    wanted, found = blurred(own, 32), blurred(styled, 32)
    # Light strokes count for half, or the paper between a drawing's lines would lighten the skin.
    strokes = 0.75 * (found - styled) + 0.25 * abs(found - styled)
    level = (wanted - strokes * ((wanted / found) ** 0.5).clip(0.7, 1.2)).clip(min=0.05)
    hues = blurred(photo - lightness(photo), 256)
    coloured = 2 * (level - 0.05) - 1 + hues * (level / blurred(own, 256)).clip(max=1.2)
    return drawn + share * (coloured - drawn)


def with_own_shade(drawn: Array, photo: Array, share: float) -> Array:
    """This share of the drawing's broad light and shade is the photo's, at the drawing's contrast."""
    own, styled = (blurred(lightness(x), 32) for x in (photo, drawn))
    own = (own - own.mean()) * styled.std() / (own.std() + 0.02) + styled.mean()
    return drawn + share * (own - styled)
