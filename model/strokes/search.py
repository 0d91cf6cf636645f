"""The patch search: for each place in a drawing, where in the reference its paint comes from.

It goes from coarse to fine. A 5 x 5 patch is chosen to follow the guides and to continue what its
neighbours have painted. Patches are compared by their first few cosine terms.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import blur, constant, luma, pixel_grid

# The maps, and how many terms of a patch each one keeps. The first three are the paint so far.
TERMS = {
    "y": 10, "cb": 1, "cr": 1, "u": 1, "v": 1, "person": 3, "skin": 3, "hair": 1, "lips": 1, "eyes": 1,
    "barred": 1, "shade": 1, "lines": 10, "near": 1,
}  # fmt: skip
PAINT, GUIDES = tuple(TERMS)[:3], tuple(TERMS)[3:]
PAINT_TERMS = sum(TERMS[name] for name in PAINT)
SIDE = 256  # of the reference's guides; the paint is twice as fine
# Each level's reduction from there, its cells' stride, and its passes over all patches and over a few.
LEVELS = ((8, 1, 2, 0), (4, 2, 1, 2), (2, 2, 0, 3), (1, 2, 0, 2))
CROWDING = 6e-3  # without a price on a patch's use, flat patches win everywhere
# A cell tries the offsets of these neighbours (y, x), and its own with these changes and random jumps.
NEIGHBOURS = ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (0, 2), (2, 0), (0, -2), (-2, 0))
NUDGES, JUMPS = ((0, 1), (1, 0), (0, -1), (-1, 0)), (2, 5, 12)

# From costs [B, cells, candidates] to each cell's choice. Every choice of the search goes through one.
Chooser = Callable[[Tensor], Tensor]


def cheapest(costs: Tensor) -> Tensor:
    return costs.argmin(2)


class Level(NamedTuple):
    paint: Tensor  # [B, 3, side, side]: luma and chroma
    patches: Tensor  # [B, side * side, terms]


class _Terms(NamedTuple):
    maps: NDArray[np.int64]  # [terms]: the map of each
    filters: NDArray[np.float32]  # [terms, 1, 5, 5]


def _terms(names: Sequence[str]) -> _Terms:
    waves = np.cos(np.pi * np.arange(5)[:, None] * (np.arange(5) + 0.5) / 5)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    order = sorted(np.ndindex(5, 5), key=lambda pair: (sum(pair), pair))
    terms = [(index, *pair) for index, name in enumerate(names) for pair in order[: TERMS[name]]]
    filters = [np.outer(waves[a], waves[b])[None] / 5 for _, a, b in terms]
    return _Terms(np.array([index for index, _, _ in terms]), np.array(filters, np.float32))


def _tries() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Filters [2 * tries, 2, 5, 5] that fetch each try's offset, and what each of three passes adds to it."""
    taken = [*NEIGHBOURS, *[(0, 0)] * (len(NUDGES) + len(JUMPS))]
    filters = np.zeros((len(taken), 2, 2, 5, 5), np.float32)
    for number, (y, x) in enumerate(taken):
        filters[number, :, :, 2 + y, 2 + x] = np.eye(2)
    added = np.zeros((3, len(taken), 2, 16, 16), np.float32)
    added[:, len(NEIGHBOURS) : -len(JUMPS)] = np.array(NUDGES)[:, :, None, None]
    # The legacy generator's stream is frozen, so that stored models go on drawing as they did.
    chance = np.random.RandomState(0).uniform(-1, 1, (3, len(JUMPS), 2, 16, 16))
    added[:, -len(JUMPS) :] = (chance * np.array(JUMPS)[:, None, None, None]).round()
    return filters.reshape(-1, 2, 5, 5), added


_PAINT, _GUIDES, _ALL = (_terms(names) for names in (PAINT, GUIDES, tuple(TERMS)))
_FETCHING, _ADDED = _tries()
# Patches of a flat area tie exactly. Rounding would then choose, and differently in each runtime.
_TIE_BREAKS = (2e-5 * (np.arange(64 * 64) * 0.618034 % 1)).astype(np.float32)


def _described(maps: Tensor, terms: _Terms, stride: int) -> Tensor:
    """[B, patches, terms], whose squared distances are nearly the patches' mean squared differences."""
    each = F.pad(maps, (2,) * 4, "replicate").index_select(1, constant(terms.maps, maps))
    each = each.contiguous(memory_format=torch.channels_last)
    found = F.conv2d(each, constant(terms.filters, maps), stride=stride, groups=len(terms.maps))
    return found.flatten(2).mT.contiguous()


def levels_of(picture: Tensor, guides: Mapping[str, Tensor]) -> list[Level]:
    """A reference [B, 3, SIDE, SIDE] in 0..1 and its guides, made ready for any face."""
    light = luma(picture)
    paint = (1.7 * light, picture[:, 2:] - light, picture[:, :1] - light)
    maps = torch.cat([*paint, *(guides[name] for name in GUIDES)], 1)
    reduced = (F.avg_pool2d(maps, shrink) for shrink, *_ in LEVELS)
    return [Level(one[:, :3], _described(one, _ALL, 1)) for one in reduced]


def search(
    levels: Sequence[Level],
    guides: Mapping[str, Tensor],
    weights: Mapping[str, Tensor | float],
    earlier: Tensor | None = None,
    choose: Chooser = cheapest,
) -> Tensor:
    """Guides and their weights [B, 1, H, W], to offsets (x, y) [B, 2, H / 2, W / 2] in pixels of SIDE.

    A video's `earlier` offsets stay wherever they are nearly as good.
    """
    wanted, offsets = torch.cat([guides[name] for name in GUIDES], 1), None
    nothing = torch.zeros_like(wanted[:, :1])
    cared = F.avg_pool2d(torch.cat([nothing + weights[name] for name in TERMS], 1), 2)
    for level, (shrink, stride, wide, narrow) in zip(levels, LEVELS, strict=True):
        targets = _described(F.avg_pool2d(wanted, shrink), _GUIDES, stride)
        weight = F.avg_pool2d(cared, stride * shrink // 2).index_select(
            1, constant(_ALL.maps, cared)
        )
        height, width = weight.shape[2:]
        weight, cells = (
            weight.flatten(2).mT.contiguous(),
            constant(stride * pixel_grid(height, width), cared),
        )
        if offsets is not None:
            offsets = 2 * F.interpolate(offsets, (height, width))
        for turn in range(wide + narrow):
            if offsets is None:  # nothing is painted yet
                given, counted = F.pad(targets, (PAINT_TERMS, 0)), _of_guides(weight)
            else:
                so_far = _covering(level.paint, offsets, stride).mean(1).permute(0, 3, 1, 2)
                given, counted = torch.cat([_described(so_far, _PAINT, stride), targets], 2), weight
            if offsets is None or turn < wide:
                found = _best_anywhere(level, given, counted, choose)
            else:
                found = _best_of(
                    level, given, counted, _nearby(offsets, turn - wide, stride), choose
                )
            offsets = found.unflatten(2, (height, width)) - cells
    assert offsets is not None
    if earlier is not None:
        tries = (torch.stack([offsets, earlier], 1) + cells).flatten(3)
        costs = _costs(level, given, _of_guides(weight), tries).unflatten(2, (height, width))
        fresh, kept = blur(costs, 2).chunk(2, 1)
        offsets = torch.where(kept < 1.5 * fresh + 2e-4, earlier, offsets)
    return offsets


def _of_guides(weights: Tensor) -> Tensor:
    return F.pad(weights[..., PAINT_TERMS:], (PAINT_TERMS, 0))


def _best_anywhere(level: Level, wanted: Tensor, weights: Tensor, choose: Chooser) -> Tensor:
    """[B, 2, cells]: the best of all patches."""
    side, keys = level.paint.shape[-1], level.patches
    costs = torch.cat([-2 * weights * wanted, weights], 2) @ torch.cat([keys, keys * keys], 2).mT
    places, line = (
        constant(one, costs) for one in (pixel_grid(side, side).reshape(2, -1).T, np.arange(side))
    )
    costs = costs.add_(constant(_TIE_BREAKS[: side * side], costs))
    # How many cells would take each patch, or one beside it.
    near = ((F.embedding(choose(costs), places)[..., None] - line).abs() < 1.5).float()
    crowding = (near[:, :, 1].mT @ near[:, :, 0] * (side**2 / 9 / costs.shape[1])).clamp(max=12.0)
    return F.embedding(choose(costs.add_(CROWDING * crowding.flatten(1)[:, None])), places).mT


def _nearby(offsets: Tensor, turn: int, stride: int) -> Tensor:
    """[B, tries, 2, cells]: places that continue a neighbour's patch, or lie near the cell's own."""
    height, width = offsets.shape[2:]
    added = np.tile(_ADDED[turn], (-(-height // 16), -(-width // 16)))[..., :height, :width]
    fetched = F.conv2d(F.pad(offsets, (2,) * 4, "replicate"), constant(_FETCHING, offsets)).round()
    tries = fetched.unflatten(1, (-1, 2)) + constant(
        added + stride * pixel_grid(height, width), offsets
    )
    return tries.flatten(3)


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    """From each picture's own table [B, N, C], its rows [B, M, K], as [B, M, K, C]."""
    first = torch.arange(table.shape[0], device=table.device)[:, None, None] * table.shape[1]
    return F.embedding(rows.long() + first, table.flatten(0, 1))


def _costs(level: Level, wanted: Tensor, weights: Tensor, tries: Tensor) -> Tensor:
    """[B, tries, cells], for places [B, tries, 2, cells]."""
    patches = _rows(level.patches, tries[:, :, 1] * level.paint.shape[-1] + tries[:, :, 0])
    return patches.sub_(wanted[:, None]).square_().mul_(weights[:, None]).sum(3)


def _best_of(
    level: Level, wanted: Tensor, weights: Tensor, tries: Tensor, choose: Chooser
) -> Tensor:
    tries = tries.clamp(1.0, level.paint.shape[-1] - 2.0)
    # A neighbour's offset continues its stroke, so a new one must be clearly better.
    dearer = np.where(np.arange(tries.shape[1]) < len(NEIGHBOURS), 1, 1.4).astype(np.float32)
    costs = _costs(level, wanted, weights, tries).mT * constant(dearer, tries)
    best = choose(costs + constant(_TIE_BREAKS[: len(dearer)], costs))
    return tries.gather(1, best[:, None, None].expand(-1, 1, 2, -1))[:, 0]


def _covering(source: Tensor, offsets: Tensor, stride: int) -> Tensor:
    """[B, 4, H, W, C]: what the four nearest cells would each paint. `offsets` are in the source's pixels."""
    rim, (height, width) = 3 * stride, (stride * side for side in offsets.shape[2:])
    pitch, (x, y) = source.shape[-1] + 2 * rim, pixel_grid(height, width) + rim
    moves = F.pad(offsets[:, 1:] * pitch + offsets[:, :1], (1,) * 4, "replicate")
    moves, starts = F.interpolate(moves, scale_factor=stride), (stride // 2, stride // 2 + stride)
    each = torch.cat([moves[..., a : a + height, b : b + width] for a in starts for b in starts], 1)
    table = F.pad(source, (rim,) * 4, "replicate").flatten(2).mT.contiguous()
    return _rows(table, (each + constant(y * pitch + x, each)).flatten(2)).unflatten(
        2, (height, width)
    )


def painted(source: Tensor, offsets: Tensor) -> Tensor:
    """The reference's maps [B, C, side, side], laid out as the drawing. The side is a multiple of SIDE.

    A mean of overlapping patches would blur the strokes, so each pixel is mostly its nearest cell's.
    """
    zoom = source.shape[-1] // SIDE
    layers = _covering(source, offsets * zoom, 2 * zoom)
    phase = (pixel_grid(layers.shape[2], layers.shape[3]) + zoom + 0.5) / (2 * zoom) % 1
    right, down = (1.2 * (phase - 0.5) + 0.5).clip(0, 1)
    shares = np.stack([y * x for y in (1 - down, down) for x in (1 - right, right)])
    return (layers * constant(shares[..., None], layers)).sum(1).permute(0, 3, 1, 2).contiguous()
