"""Recognising one picture in another: saved again, resized, cropped, mirrored or recoloured."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from polystyle.runtime.faces.frame import Frame

# A copy that was saved again or resized stays this close at 24 px, in levels of 255, everywhere.
SAME_PICTURE = 6
# Correlations of two faces' patterns: at a glance, and in detail once they are laid over each other.
WORTH_A_LOOK, SAME_FACE = 0.75, 0.88
FACE_SIDE, LOOKS = 96, 3

Print = NDArray[np.float32]


def picture_print(picture: Image.Image, frame: Frame) -> Print:
    # Two faces marked in one painting are two styles.
    place = [100 * frame.centre.real / picture.width, 100 * frame.centre.imag / picture.height]
    thumbnail = np.asarray(picture.resize((24, 24), Image.Resampling.BILINEAR))
    return np.append(thumbnail, place).astype(np.float32)


def same_picture(one: Print, other: Print) -> bool:
    return bool(np.abs(one - other).max() <= SAME_PICTURE)


def face_print(face: Image.Image) -> Print:
    """An aligned face in grey, [FACE_SIDE, FACE_SIDE]."""
    return np.asarray(face.convert("F").resize((FACE_SIDE,) * 2, Image.Resampling.LANCZOS))


def same_faces(faces: list[Print], others: list[Print]) -> dict[int, int]:
    """For each of `faces` that is the same photograph as one of `others`, that one's index."""
    found: dict[int, int] = {}
    if not others:
        return found
    glances = np.stack([_unit(_pattern(other[::2, ::2])) for other in others])
    for index, face in enumerate(faces):
        for view in (face, face[:, ::-1]):
            pattern, slips = _pattern(view[::2, ::2]), (-1, 0, 1)
            moved = np.stack(
                [_unit(np.roll(pattern, (y, x), (0, 1))) for y in slips for x in slips]
            )
            alike = (glances @ moved.T).max(1)
            for other in np.argsort(-alike)[:LOOKS].tolist():
                if alike[other] > WORTH_A_LOOK and agreement(view, others[other]) > SAME_FACE:
                    found[index] = other
    return found


def agreement(face: Print, other: Print) -> float:
    """The correlation of two faces' fine patterns, after the best fit of one onto the other."""
    warp = np.eye(2, 3, dtype=np.float32)
    try:
        _, fitted = cv2.findTransformECC(_pattern(other), _pattern(face), warp, cv2.MOTION_AFFINE)
    except cv2.error:  # no fit was found
        return 0
    moved = cv2.warpAffine(
        np.ascontiguousarray(face), fitted, face.shape, borderMode=cv2.BORDER_REFLECT,
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
    )  # fmt: skip
    return float(_unit(_pattern(np.asarray(moved, np.float32))) @ _unit(_pattern(other)))


def _pattern(grey: Print) -> Print:
    """Edges at even contrast, or the eyes and mouth that all aligned faces share would rule."""
    band = gaussian_filter(grey, 0.7) - gaussian_filter(grey, 2.5)
    return (band / np.sqrt(gaussian_filter(band**2, 3) + 0.5)).astype(np.float32)


def _unit(pattern: Print) -> Print:
    rim = len(pattern) // 8
    inner = pattern[rim:-rim, rim:-rim].ravel()
    return (inner / (np.linalg.norm(inner) + 1e-6)).astype(np.float32)
