"""Small operations on the engine's three kinds of array.

`pixels` are uint8 [H, W, 3] and a `mask` is float32 [H, W] in 0..1. A `batch` is float32
[1, C, H, W], in -1..1 if it is a picture: it is what the networks take and give.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from ..networks import Array

BAND = 256  # rows at a time, to spare memory


def batch_of(picture: Image.Image | Array) -> Array:
    return (np.asarray(picture, np.float32) / 127.5 - 1).transpose(2, 0, 1)[None]


def pixels_of(batch: Array) -> Array:
    return cv2.merge(
        [cv2.addWeighted(one, 127.5, one, 0, 127.5, dtype=cv2.CV_8U) for one in batch[0]]
    )


def resized(image: Array, side: int, enlarging: int = cv2.INTER_LINEAR) -> Array:
    """Square pixels or a mask. They are reduced by area."""
    if len(image) == side:
        return image
    return cv2.resize(
        image, (side, side), interpolation=enlarging if side > len(image) else cv2.INTER_AREA
    )


def each_plane(batch: Array, change: Callable[[Array], Array]) -> Array:
    return np.stack([change(np.ascontiguousarray(plane)) for plane in batch[0]])[None]


def scaled(batch: Array, like: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    size = like.shape[:1:-1]
    return each_plane(batch, lambda plane: cv2.resize(plane, size, interpolation=interpolation))


def blur(mask: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(mask, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def box_blurred(mask: Array, reach: int) -> Array:
    """Twice, over what lies inside the picture."""
    window, rim = (2 * reach + 1,) * 2, cv2.BORDER_CONSTANT
    inside = cv2.blur(np.ones_like(mask), window, borderType=rim)
    for _ in range(2):
        mask = cv2.blur(mask, window, borderType=rim) / inside
    return mask


def ramp(values: Array, at_zero: float, at_one: float) -> Array:
    return ((values - at_zero) / (at_one - at_zero)).clip(0, 1)


def blend(first: Array, second: Array, share: Array) -> Array:
    """Square pixels, by a mask of any size."""
    share, result = resized(share, len(first)), np.empty(first.shape, np.uint8)
    for rows in (slice(top, top + BAND) for top in range(0, len(first), BAND)):
        cv2.blendLinear(first[rows], second[rows], 1 - share[rows], share[rows], result[rows])
    return result


@lru_cache(4)
def places(side: int) -> Array:
    """[side, side, 2]: each pixel's (x, y), from -1 to 1 across the picture."""
    line = (np.arange(side, dtype=np.float32) + 0.5) * (2 / side) - 1
    return np.stack(np.meshgrid(line, line), 2)


def moved(image: Array, moves: Array | None, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Square pixels or a mask. `moves` [side, side, 2] say where each place comes from, in half sides."""
    if moves is None:
        return image
    return shifted(image, resized(moves * (len(image) / 2), len(image)), interpolation)


def shifted(image: Array, steps: Array, interpolation: int) -> Array:
    """Each pixel from so many pixels away, [side, side, 2]. OpenCV 5.1's own relative maps are wrong."""
    line = np.arange(len(image), dtype=np.float32)
    x, y = steps[..., 0] + line, steps[..., 1] + line[:, None]
    return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def doubled(pixels: Array) -> Array:
    """As the graphs enlarge a photo."""
    own = pixels.astype(np.float32)
    larger = cv2.resize(1.8 * own - 0.8 * blur(own, 0.7), None, fx=2, fy=2)
    return cv2.addWeighted(larger, 1, larger, 0, 0, dtype=cv2.CV_8U)
