"""Making a drawn head belong to the picture that it goes back into."""

import cv2
import numpy as np
from PIL import Image

from ...faces import alignment
from ...faces.frame import Frame
from ...networks import Array
from ..arrays import blur, places, ramp, resized

COVER_SIDE = 96
SIDE = 64  # at which broad colours are compared
CONTEXT, CONTEXT_SIDE = 1.5, 192  # what is searched for a plain backdrop: in frames, and in pixels


def matched(drawn: Array, around: Array, skin: Array, person: Array, share: float) -> Array:
    """The strokes stay, and the broad colours go over to those of the pixels `around` it.

    That is by `share` on the face, and wholly where neck or hair goes on beyond the drawing.
    """
    skin, person, (x, y) = resized(skin, SIDE), resized(person, SIDE), places(SIDE).T.swapaxes(1, 2)
    own, theirs = (resized(one, SIDE).astype(np.float32) for one in (drawn, around))
    gain, shift = np.ones_like(own), np.zeros_like(own)
    rim = np.maximum(ramp(y, 0.5, 0.88), ramp(abs(x), 0.72, 0.95))
    for part in (skin * person, (1 - skin) * person):
        weights = (part * part + 1e-4)[..., None]
        found, wanted = (
            blur(one * weights, 3.5) / blur(weights, 3.5)[..., None] for one in (own, theirs)
        )
        amount = (part / (person + 1e-4) * (share + (1 - share) * rim))[..., None]
        # Darkening is by a factor, as under a glaze, so that lines stay darker than the paper.
        gain += amount * ((wanted + 8) / (found + 8) - 1).clip(max=0)
        shift += amount * (wanted - found).clip(min=0)
    side = len(drawn)
    glazed = cv2.multiply(drawn, resized(gain, side), dtype=cv2.CV_32F)
    return cv2.add(glazed, resized(shift, side), dtype=cv2.CV_8U)


def plain_backdrop(picture: Image.Image, frame: Frame, person: Array) -> Array:
    """A mask of flat colour that goes on around the person, and of all that it cuts off from their face."""
    seen = np.asarray(alignment.cut_plainly(picture, frame.moved(0, CONTEXT), CONTEXT_SIDE))
    steps = cv2.morphologyEx(seen, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
    count, labels = cv2.connectedComponents((steps < 5).astype(np.uint8), connectivity=4)
    areas = labels.astype(np.intp)
    rim = round(CONTEXT_SIDE * (1 - 1 / CONTEXT) / 2)
    outside = 1 - np.pad(resized(person, CONTEXT_SIDE - 2 * rim), rim)
    sizes = np.bincount(areas.ravel(), minlength=count)
    beside = np.bincount(areas.ravel(), outside.ravel(), count)
    # Skin that is burnt out, or lost in shadow, can be as flat as the wall beside it.
    level = np.bincount(areas.ravel(), seen.mean(2).ravel(), count) / sizes.clip(min=1)
    plain = (beside > 0.4 * sizes) & (beside > 0.01 * areas.size) & (level > 30) & (level < 245)
    plain[0] = False
    flat = plain[areas].astype(np.float32)
    if not flat.any():
        return flat
    # A JPEG ripples near edges, so like colours beside it count too.
    near = blur(flat, 4)
    colour = blur(seen * flat[..., None], 4) / (near[..., None] + 1e-4)
    flat[(near > 0.02) & (abs(seen - colour).max(2) < 14)] = 1
    rest = 1 - cv2.dilate(flat, np.ones((3, 3), np.uint8))[rim:-rim, rim:-rim]
    pieces = cv2.connectedComponents(rest.astype(np.uint8), connectivity=4)[1]
    middle = pieces[
        len(pieces) * 3 // 8 : len(pieces) * 5 // 8, len(pieces) * 3 // 8 : len(pieces) * 5 // 8
    ]
    return blur(1 - rest * np.isin(pieces, middle), 0.7)


def all_of(cover: Array, photo: Array) -> Array:
    """A mask of a thing in front of the face, from one of the part that the face network saw."""
    seen = resized(cover, COVER_SIDE) > 0.6
    if seen.mean() < 0.003:
        return cover
    away = cv2.distanceTransform((~seen).astype(np.uint8), cv2.DIST_L2, 3) / COVER_SIDE
    kinds = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
    labels = np.select([seen, away < 0.06, away < 0.16], kinds, cv2.GC_BGD).astype(np.uint8)
    if labels.all():
        return cover
    cv2.setRNGSeed(0)
    cv2.grabCut(
        resized(photo, COVER_SIDE),
        labels,
        (0, 0, 1, 1),
        np.zeros((1, 65)),
        np.zeros((1, 65)),
        2,
        cv2.GC_INIT_WITH_MASK,
    )
    return np.maximum(cover, resized(blur((labels & 1).astype(np.float32), 0.8), len(cover)))
