"""Describing 5 x 5 patches so that a weighted distance between two is one dot product.

A reference's patch has a `key`: its cosine terms, each map's sum of their squares, and a 1. A
drawing's cell has a `query`. Their product is nearly the maps' weighted mean squared difference.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import constant

PAINT = ("y", "cb", "cr")  # the maps of what is painted so far. The others are guides
Floats = NDArray[np.float32]


class Terms(NamedTuple):
    """The maps, with the paint's first, and how many terms of a patch each one keeps."""

    maps: tuple[str, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, **counts: int) -> "Terms":
        return cls(tuple(counts), tuple(counts.values()))

    @property
    def guides(self) -> tuple[str, ...]:
        return tuple(name for name in self.maps if name not in PAINT)

    def only(self, names: tuple[str, ...]) -> "Terms":
        return Terms.of(**{k: n for k, n in zip(self.maps, self.counts, strict=True) if k in names})

    @property
    def owners(self) -> NDArray[np.int64]:
        """[terms]: the map of each."""
        return np.repeat(np.arange(len(self.maps)), self.counts)

    @property
    def filters(self) -> Floats:
        """[terms, 1, 5, 5]."""
        waves = np.cos(np.pi * np.arange(5)[:, None] * (np.arange(5) + 0.5) / 5)
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        order = sorted(np.ndindex(5, 5), key=lambda pair: (sum(pair), pair))
        pairs = [pair for count in self.counts for pair in order[:count]]
        return np.array([np.outer(waves[a], waves[b])[None] / 5 for a, b in pairs], np.float32)


ALL_TERMS = Terms.of(
    y=10, cb=1, cr=1, u=1, v=1, person=3, skin=1, hair=1, lips=1, eyes=1, barred=1, shade=1, lines=10,
    near=1,
)  # fmt: skip
# The coarser levels have settled which part a patch comes from.
FINE_TERMS = Terms.of(y=10, u=1, v=1, barred=1, shade=1, lines=10)


@cache
def _constants(terms: Terms) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Each term's map, its filter, and [maps, terms] with a 1 where they belong together."""
    return terms.owners, terms.filters, np.eye(len(terms.maps), dtype=np.float32)[:, terms.owners]


def _described(maps: Tensor, terms: Terms, stride: int) -> Tensor:
    """[B, terms, patches]."""
    owners, filters, _ = (constant(one, maps) for one in _constants(terms))
    each = F.pad(maps, (2,) * 4, "replicate").index_select(1, owners)
    each = each.contiguous(memory_format=torch.channels_last)
    return F.conv2d(each, filters, stride=stride, groups=len(owners)).flatten(2)


def keys(maps: Tensor, terms: Terms) -> Tensor:
    """[B, patches, terms + maps + 1]."""
    found = _described(maps, terms, 1)
    squares = constant(_constants(terms)[2], maps) @ (found * found)
    return torch.cat([found, squares, torch.ones_like(found[:, :1])], 1).mT.contiguous()


@cache
def _overlaps(terms: Terms, stride: int) -> Floats:
    """[terms, terms, 3, 3]: from the patches of a cell and its neighbours, to the paint around it."""
    window, pixels = np.array([0.5, 1, 1, 1, 0.5]), np.arange(5)
    # [neighbour, the cell's pixel, the neighbour's pixel]
    shares = window * (pixels[:, None] - stride * np.arange(-1, 2)[:, None, None] == pixels)
    shares /= shares.sum((0, 2))[:, None]
    filters = terms.filters[:, 0]
    found = 25 * np.einsum("aij,yik,xjl,bkl->abyx", filters, shares, shares, filters, optimize=True)
    return (found * (terms.owners[:, None] == terms.owners)[..., None, None]).astype(np.float32)


class Query:
    """What the cells of one level ask for. Each method gives [B, cells, terms + maps + 1]."""

    def __init__(self, guides: Tensor, weights: Tensor, terms: Terms, stride: int) -> None:
        """`weights` [B, maps, side, side] has a value for each cell."""
        self.paint, self.stride, self.side = terms.only(PAINT), stride, weights.shape[-1]
        own, count = terms.only(terms.guides), len(self.paint.maps)
        self.of_paint, self.of_guides = weights.flatten(2).split([count, len(own.maps)], 1)
        self.pull, self.rest = _expanded(_described(guides, own, stride), self.of_guides, own)

    def by_guides(self) -> Tensor:
        nothing = F.pad(self.of_guides, (0, 0, len(self.paint.maps), 0))
        pull = F.pad(self.pull, (0, 0, sum(self.paint.counts), 0))
        return torch.cat([pull, nothing, self.rest], 1).mT.contiguous()

    def continuing(self, matched: Tensor) -> Tensor:
        """`matched` holds the keys of the patches that the cells have now."""
        own = matched[..., : sum(self.paint.counts)].mT.unflatten(2, (self.side, self.side))
        overlaps = constant(_overlaps(self.paint, self.stride), own)
        so_far = F.conv2d(F.pad(own, (1,) * 4, "replicate"), overlaps).flatten(2)
        pull, rest = _expanded(so_far, self.of_paint, self.paint)
        parts = [pull, self.pull, self.of_paint, self.of_guides, rest + self.rest]
        return torch.cat(parts, 1).mT.contiguous()


def _expanded(wanted: Tensor, weights: Tensor, terms: Terms) -> tuple[Tensor, Tensor]:
    """In w (key - wanted)², what the key is multiplied by, and what does not depend on it."""
    pull = (constant(-2 * _constants(terms)[2].T, wanted) @ weights) * wanted
    halves = np.full((1, sum(terms.counts)), -0.5, np.float32)
    return pull, constant(halves, wanted) @ (pull * wanted)
