"""The reference's background, carried on over the place where its own subject and its signature are."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import blur, luma, mix, ramp, scaled

Mask = NDArray[np.bool_]
TRIES = 24  # for each piece that is copied in


def mended(picture: Tensor, background: Tensor) -> Tensor:
    """`picture` is [1, 3, 512, 512] in 0..1, and `background` [1, 1, 128, 128] is 1 on what may show."""
    side = background.shape[-1]
    zoom = picture.shape[-1] // side
    seen = (background[0, 0] > 0.6).numpy()
    # If the head fills the frame, its top corners must serve.
    corners = np.zeros_like(seen)
    corners[:12, :12] = corners[:12, -12:] = True
    inner = (_eroded(seen, by) for by in (2, 1))
    clear = next(
        (one for one in (x & ~_marks(picture, x) for x in inner) if one.mean() > 0.01), corners
    )
    # What is hidden on one side may show on the other.
    known = torch.from_numpy(clear).float()[None, None]
    own = scaled(known * (blur(known, 1.5) ** 4 + 1e-3), picture)
    picture = mix(
        picture, picture.flip(3), own.flip(3) * (1 - own) / (own + own.flip(3) * (1 - own) + 1e-6)
    )
    clear = clear | clear[:, ::-1]
    small, known = F.avg_pool2d(picture, zoom), torch.from_numpy(clear).float()[None, None]
    tone = (small * known).sum((2, 3), True) / known.sum()
    for sigma in (24, 12, 6):
        weight = blur(known, sigma)
        tone = mix(tone, blur(small * known, sigma) / (weight + 1e-6), ramp(weight, 0.02, 0.4))
    moves = torch.from_numpy(_pieces(clear)).repeat_interleave(zoom, 1).repeat_interleave(zoom, 2)
    line = torch.arange(picture.shape[-1])
    # Only the strokes are copied, onto a smooth tone, or each piece's edges would show.
    strokes = picture - mix(scaled(tone, picture), blur(picture, 2), ramp(known.mean(), 0.14, 0.04))
    pieced = strokes[:, :, line[:, None] + zoom * moves[1], line + zoom * moves[0]]
    edges = (moves != moves.roll(1, 1)).any(0) | (moves != moves.roll(1, 2)).any(0)
    seams = (8 * blur(edges.float()[None, None], 4)).clamp(max=1)
    # Whatever stands out would be seen to repeat, and the more so the less there is to copy from.
    usual = 4 * strokes[0, :, ::zoom, ::zoom][:, known[0, 0] > 0].abs().median() + 0.004
    copied = usual * (pieced / usual).tanh()
    copied = copied + seams * (blur(copied, 6) - blur(copied, 1.5))
    own = scaled((2 * blur(known, 1) - 1).clamp(min=0), picture)
    return mix(scaled(tone, picture) + copied, picture, own).clamp(0, 1)


def _pieces(clear: Mask) -> NDArray[np.int64]:
    """[2, side, side]: from each cell, the way (x, y) to a `clear` one. The pieces are as large as fit."""
    side, chance = len(clear), np.random.default_rng(0)
    places = np.stack(np.meshgrid(np.arange(side), np.arange(side)))
    moves, missing, around = np.zeros_like(places), ~clear, np.pad(clear, side)
    room = cv2.distanceTransform(np.pad(clear, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    middles = places[:, room >= 0.5 * room.max()]

    def covered(move: NDArray[np.int64]) -> Mask:
        return np.asarray(missing & around[side + move[1] :, side + move[0] :][:side, :side])

    while missing.any():
        # The rim first: the middle will lie behind the person.
        holes = places[:, missing]
        odds = np.square(holes - side / 2).sum(0) ** 3 + 1
        wanted = chance.choice(holes, TRIES, p=odds / odds.sum(), axis=1)
        tries = chance.choice(middles, TRIES, axis=1) - wanted
        best = max(tries.T, key=lambda move: np.count_nonzero(covered(move)))
        filled = covered(best)
        moves[:, filled] = best[:, None]
        missing &= ~filled
    return moves


def _eroded(mask: Mask, by: int) -> Mask:
    return np.asarray(cv2.erode(mask.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)) > 0)


def _marks(picture: Tensor, clear: Mask) -> Mask:
    """Signatures, inscriptions and frames: what is much busier than the rest of the background."""
    grey = F.avg_pool2d(luma(picture), 2)
    busy = blur((grey - blur(grey, 2)).square(), 2)[0, 0, ::2, ::2].sqrt().numpy()
    usual = np.median(busy[clear]) if clear.any() else 1
    return ~_eroded(~(clear & (busy > 2.2 * (usual + 0.006))), 2)
