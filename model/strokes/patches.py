"""Laying the patches that the search has chosen."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import columns_of, constant, rows_of
from polystyle.model.strokes.search import CELLS, SIDE

_RIM, _VALUES = 2, 10  # of a table: how far a patch reaches past the edge, and a pixel's values
_PITCH = SIDE + 2 * _RIM


class Patches(NamedTuple):
    """In 0..1. As in a JPEG, only the luma is at the drawing's full size."""

    light: Tensor  # [B, 1, 2 * SIDE, 2 * SIDE]
    colours: Tensor  # [B, 3, SIDE, SIDE]
    parts: Tensor  # [B, 3, SIDE, SIDE]: flesh, hair and clothes, where they may be copied


def table_of(reference: Patches) -> Tensor:
    """[B, pixels, values], for `laid`."""
    maps = torch.cat([F.pixel_unshuffle(reference.light, 2), *reference[1:]], 1)
    return F.pad(maps, (_RIM,) * 4, "replicate").flatten(2).mT.contiguous()


def laid(table: Tensor, matches: Tensor) -> Patches:
    """A mean of overlapping patches would blur the strokes, so each pixel is mostly its nearest cell's."""
    rows, cells, steps, shares = _layout()
    middles = F.embedding(matches, constant(rows, table)).squeeze(2)
    layers = rows_of(table, columns_of(middles, cells) + constant(steps, table))
    mixed = layers.reshape(-1, CELLS, 2, CELLS, 8 * _VALUES) @ constant(shares, table)
    maps = mixed.reshape(-1, SIDE * SIDE, _VALUES).mT.contiguous().unflatten(2, (SIDE, SIDE))
    light, colours, parts = maps.split([4, 3, 3], 1)
    return Patches(F.pixel_shuffle(light, 2), colours, parts)


@cache
def _layout() -> tuple[NDArray[Any], ...]:
    """Each match's row in a table; each pixel's four cells, and its steps from them; their shares."""
    line = np.arange(SIDE)
    rows = (line[:, None] + _RIM) * _PITCH + line + _RIM
    near = ((line[:, None] + 1) // 2 + [-1, 0]).clip(0, CELLS - 1)  # [pixel, its two cells]
    away = line[:, None] - 2 * near
    cells, steps = (
        (one[:, None, :, None] * pitch + one[:, None]).ravel()
        for one, pitch in ((near, CELLS), (away, _PITCH))
    )
    second = np.array([[0.65, 0.95], [0.05, 0.35]])  # [even or odd pixel, its half]
    along = np.stack([1 - second, second], 1)  # [pixel, cell, half]
    fine = np.einsum("yai,xbj->yxabij", along, along).reshape(2, 2, 4, 4)
    each = np.concatenate([fine, fine.mean(3, keepdims=True).repeat(_VALUES - 4, 3)], 3)
    # Two pixels side by side at a time, so that it is one product for each row.
    shares = np.einsum("yxlv,xz,vw->yxlvzw", each, np.eye(2), np.eye(_VALUES))
    return rows.reshape(-1, 1), cells, steps, shares.reshape(2, 8 * _VALUES, -1).astype(np.float32)
