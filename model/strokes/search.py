"""The patch search: for each place in a drawing, where in the reference its paint comes from.

It goes from coarse to fine. A 5 x 5 patch is chosen to follow the guides and to continue what its
neighbours have painted. Patches are compared by their first few cosine terms. A drawing is divided
into cells, and a cell's `match` is its patch's index among the reference's pixels, row by row.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import blur, columns_of, constant, luma, ramp, reduced, rows_of
from polystyle.model.strokes import descriptors
from polystyle.model.strokes.descriptors import ALL_TERMS, FINE_TERMS, Terms

SIDE = 256  # of the reference's guides; the paint is twice as fine
CELLS = SIDE // 2  # across a drawing, at the finest level
CROWDING = 6e-3  # without a price on a patch's use, flat patches win everywhere
# A cell tries the matches of these neighbours (y, x), and its own with these changes and random jumps.
NEIGHBOURS = ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (0, 2), (2, 0), (0, -2), (-2, 0))
NUDGES, JUMPS = ((0, 1), (1, 0), (0, -1), (-1, 0)), (2, 5, 12)
DEARER = 1.7  # a neighbour's match continues its stroke, so a new one must be clearly better
TOLL, PINNED = (
    0.012,
    1.0,
)  # see `_tolls`; the weight on a patch's place at which it no longer counts
SEARCHED_SIDE = 32  # a pass over the whole reference tries this many patches across it
Indices = NDArray[np.int64]


class Level(NamedTuple):
    side: int
    stride: int  # of its cells
    terms: Terms
    wide: int  # passes over the whole reference
    narrow: int  # passes over a few patches for each cell

    @property
    def cells(self) -> int:
        return self.side // self.stride


LEVELS = (
    Level(32, 1, ALL_TERMS, 2, 0),
    Level(64, 2, ALL_TERMS, 1, 2),
    Level(128, 2, ALL_TERMS, 0, 2),
    Level(SIDE, 2, FINE_TERMS, 0, 2),
)

# From costs [B, cells, candidates] to each cell's choice. Every choice of the search goes through one.
# It is given the costs [B, cells, tries], and a way to the size of the terms that cancel in them.
Chooser = Callable[[Tensor, Callable[[], Tensor | float]], Tensor]
# Patches of a flat area tie exactly. Rounding would then choose, and differently in each runtime.
_TIE_BREAKS = (2e-5 * (np.arange(32) * 0.618034 % 1)).astype(np.float32)


def cheapest(costs: Tensor, _: object) -> Tensor:
    if costs.is_cpu and not torch.compiler.is_exporting():  # NumPy's is up to ten times quicker
        return torch.from_numpy(costs.detach().numpy().argmin(2))
    return costs.argmin(2)


def keys_of(picture: Tensor, guides: Mapping[str, Tensor]) -> list[Tensor]:
    """A reference [B, 3, SIDE, SIDE] in 0..1 and its guides, to each level's keys for any face."""
    light = luma(picture)
    paint = {"y": 1.7 * light, "cb": picture[:, 2:] - light, "cr": picture[:, :1] - light}
    pyramid = _pyramid({**guides, **paint}, [level.terms.maps for level in LEVELS], 1)
    return [descriptors.keys(maps, one.terms) for maps, one in zip(pyramid, LEVELS, strict=True)]


def search(
    keys: Sequence[Tensor],
    guides: Mapping[str, Tensor],
    weights: Mapping[str, Tensor],
    earlier: Tensor | None = None,
    choose: Chooser = cheapest,
) -> Tensor:
    """Guides [B, 1, SIDE, SIDE] and weights [B, 1, CELLS, CELLS], to matches [B, CELLS * CELLS].

    A video's `earlier` matches stay wherever they are nearly as good. Where they are -1, there are none.
    """
    pyramid = _pyramid(guides, [level.terms.guides for level in LEVELS], 1)
    cares = _pyramid(weights, [level.terms.maps for level in LEVELS], 2)
    matches, above = None, LEVELS[0]
    for level, table, maps, cared in zip(LEVELS, keys, pyramid, cares, strict=True):
        wanted = descriptors.Query(maps, cared, level.terms, level.stride)
        if matches is not None:
            matches = _enlarged(matches, above, level)
        for turn in range(level.wide + level.narrow):
            so_far = None if matches is None else rows_of(table, matches)
            query = wanted.by_guides() if so_far is None else wanted.continuing(so_far)
            if matches is None or turn < level.wide:
                free = ramp(cared[:, level.terms.maps.index("u")].flatten(1), PINNED, 0)
                matches = _best_anywhere(table, query, free, level, choose)
            else:
                matches = _best_nearby(table, query, matches, level, turn - level.wide, choose)
        above = level
    assert matches is not None
    if earlier is not None:
        costs = _costs(table, wanted.by_guides(), torch.stack([matches, earlier.clamp(min=0)], 2))
        fresh, kept = blur(costs.mT.unflatten(2, (CELLS, CELLS)), 2).flatten(2).unbind(1)
        earlier = torch.where(earlier < 0, matches, earlier)
        matches = torch.where(kept < 1.5 * fresh + 2e-4, earlier, matches)
    return matches


def _pyramid(
    maps: Mapping[str, Tensor], names: Sequence[Sequence[str]], per_cell: int
) -> list[Tensor]:
    """These maps for each level: at its side, or if `per_cell` is 2, one value a cell."""
    sides = [level.cells if per_cell == 2 else level.side for level in LEVELS]
    found = [torch.cat([maps[name] for name in names[-1]], 1)]
    every = torch.cat([reduced(maps[name], sides[-2]) for name in names[0]], 1)
    for side in sides[-2::-1]:
        found.insert(0, every := reduced(every, side))
    return found


def _centres(level: Level) -> Indices:
    """[cells, cells]: the index of each cell's own pixel."""
    line = level.stride * np.arange(level.cells)
    return line[:, None] * level.side + line


def _enlarged(matches: Tensor, above: Level, level: Level) -> Tensor:
    """Each cell continues the patch of the coarser cell that it lies in."""
    y, x = np.divmod(np.arange(above.side**2), above.side)
    doubled, line = 2 * (y * level.side + x), np.arange(level.cells) * above.cells // level.cells
    parents = (line[:, None] * above.cells + line).ravel()
    shifts = _centres(level).ravel() - doubled[_centres(above).ravel()[parents]]
    found = F.embedding(matches, constant(doubled[:, None], matches)).squeeze(2)
    return _within(columns_of(found, parents) + constant(shifts, found), level)


def _within(matches: Tensor, level: Level) -> Tensor:
    """Past a row's end lies the next row, whose patch is then judged like any other."""
    return matches.clamp(0, level.side**2 - 1)


@cache
def _tolls() -> NDArray[np.float32]:
    """[cells, patches]: a random cost for each way from a cell to a patch.

    In an even area, cells then take patches that lie side by side, and not one patch over and over.
    """

    ways = np.random.RandomState(0).uniform(0, TOLL, (SEARCHED_SIDE,) * 2).astype(np.float32)
    # A way that leaves on one side comes back on the other.
    windows = np.lib.stride_tricks.sliding_window_view(np.tile(ways, (2, 2)), ways.shape)
    return windows[:0:-1, :0:-1].reshape(ways.size, ways.size)


def _best_anywhere(
    table: Tensor, query: Tensor, free: Tensor, level: Level, choose: Chooser
) -> Tensor:
    """`free` [B, cells] is 0 where a patch should come from the like place, as on the face."""
    tried = _centres(level._replace(stride=level.side // SEARCHED_SIDE)).ravel()
    costs = query @ table.index_select(1, constant(tried, table)).mT
    costs = costs.add_(constant(_tolls(), table) * (free[..., None] + 0.01))
    # How many cells would take each patch, or one beside it.
    line = np.arange(SEARCHED_SIDE)
    near = np.abs(line[:, None] - line) < 2
    first = choose(costs, lambda: 0)
    down, across = (
        F.embedding(first, constant(near[one].astype(np.float32), costs))
        for one in np.divmod(np.arange(len(tried)), SEARCHED_SIDE)
    )
    crowding = (down.mT @ across / 9).clamp(max=12.0)
    best = choose(costs.add_(CROWDING * crowding.flatten(1)[:, None]), lambda: 0)
    return F.embedding(best, constant(tried[:, None], best)).squeeze(2)


@cache
def _tries(level: Level, turn: int) -> tuple[Indices, Indices]:
    """[cells, tries]: whose match each try starts from, and what it adds to that."""
    count, centres = level.cells, _centres(level).ravel()
    y, x = np.indices((count, count)).reshape(2, -1, 1)
    down, across = np.array([*NEIGHBOURS, *[(0, 0)] * (len(NUDGES) + len(JUMPS))]).T
    whose = (y + down).clip(0, count - 1) * count + (x + across).clip(0, count - 1)
    # The legacy generator's stream is frozen, so that stored models go on drawing as they did.
    chance = np.random.RandomState(turn).uniform(-1, 1, (count**2, len(JUMPS), 2))
    moves = np.zeros((*whose.shape, 2), np.int64)
    moves[:, len(NEIGHBOURS) : -len(JUMPS)] = NUDGES
    moves[:, -len(JUMPS) :] = (chance * np.array(JUMPS)[:, None]).round()
    return whose, centres[:, None] - centres[whose] + moves @ (level.side, 1)


def _costs(table: Tensor, query: Tensor, tries: Tensor) -> Tensor:
    """[B, cells, tries]."""
    # In pieces, which take less memory and stay in the processor's cache.
    at_once = 4096
    pieces = zip(query.split(at_once, 1), tries.split(at_once, 1), strict=True)
    return torch.cat(
        [(own[:, :, None] @ rows_of(table, some).mT).squeeze(2) for own, some in pieces], 1
    )


def _best_nearby(
    table: Tensor, query: Tensor, matches: Tensor, level: Level, turn: int, choose: Chooser
) -> Tensor:
    whose, added = _tries(level, turn)
    taken = columns_of(matches, whose.ravel()).unflatten(1, whose.shape)
    tries = _within(taken + constant(added, taken), level)

    dearer = np.where(np.arange(whose.shape[1]) < len(NEIGHBOURS), 1, DEARER).astype(np.float32)
    costs = _costs(table, query, tries) * constant(dearer, table)
    best = choose(
        costs + constant(_TIE_BREAKS[: len(dearer)], costs),
        lambda: _costs(table.abs(), query.abs(), tries).amax(2),
    )
    return tries.gather(2, best[..., None]).squeeze(2)
