"""Painting a scene stroke by stroke.

Each stroke follows the photo's edges, and has the texture of a place in the artwork.
Nothing in a scene is like a part of a face, so the search that paints those finds only scraps for it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...networks import Array
from ..arrays import BAND, blur, places, ramp

# Each layer's stroke width in pixels, and the miss, in levels of 255, from which it paints over the last.
LAYERS = ((18, -1), (9, 6), (4, 11))
LENGTH = 2.2  # of a stroke, in widths
SWATCHES, SHADES = 700, 24  # the places that strokes are taken from; and how many serve each tone


def _grey(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _flow(grey: Array, reach: float) -> Array:
    """Complex. Its angle is twice that of the edges nearby, and its size their strength."""
    x, y = (cv2.Scharr(grey, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    return blur(y * y - x * x, reach) - 2j * blur(x * y, reach)


class Strokes(NamedTuple):
    centres: Array  # complex, like the next
    directions: Array
    colours: Array  # [N, 3]


class Brush:
    def __init__(self, artwork: Array, backdrop: Array, colourful: float) -> None:
        """From a reference's pixels and its backdrop's."""
        both, side = np.hstack([artwork, backdrop]), len(artwork)
        fine = cv2.subtract(both, blur(both, 5), dtype=cv2.CV_32F)
        self.texture = cv2.transform(
            fine, 0.45 * np.eye(3) + 0.55 / 3
        )  # its hues suit only its own place
        grey = _grey(both)
        energy, tone = blur(abs(grey - blur(grey, 2)), 3), blur(grey, 5)
        # An outline or a lone line would be a crack anywhere else, and so would the features.
        uneven = blur(abs(energy - blur(energy, 9)), 9) / (blur(energy, 9) + 1.5)
        uneven += blur(abs(tone - blur(tone, 9)), 7) / 12
        x, y = places(side).transpose(2, 0, 1)
        uneven[:, :side] += (abs(x) < 0.42) & (y > -0.22) & (y < 0.58)
        random = np.random.default_rng(0)
        rows, columns = random.integers(28, side - 28, (2, SWATCHES))
        columns += side * (np.arange(SWATCHES) % 4 == 0)
        spot = rows, columns
        self.spots, self.tones = columns + 1j * rows, tone[spot]
        self.directions = np.exp(0.5j * np.angle(_flow(grey, 7)[spot]))
        roughness = np.median(energy[spot])
        costs = abs(np.arange(256)[:, None] - self.tones) / 22 + 4 * uneven[spot]
        costs += abs(np.log((energy[spot] + 0.5) / (1.3 * roughness + 0.5))) * colourful * 0.6
        self.gains = (2.5 * roughness / (energy[spot] + 0.1)).clip(max=1).astype(np.float32)
        self.for_tone = np.argsort(costs, 1, kind="stable")[:, :SHADES]
        # Paint lies in dabs. Prints, drawings and flat colours have lines instead.
        self.dabbed = float(ramp(np.asarray(roughness), 0.3, 1.2)) * (0.25 + 0.75 * colourful)

    def painted(self, under: Array, likeness: float) -> Array:
        """Pixels, from an underpainting in the artwork's colours. `likeness` keeps more of its detail."""
        owners, strokes = _laid(under, 1 / (0.5 + 0.5 * likeness))
        random, count = np.random.default_rng(1), len(strokes.centres)
        tones = (strokes.colours @ [0.299, 0.587, 0.114]).round().astype(int)
        chosen = self.for_tone[tones, random.integers(SHADES, size=count)]
        gains = self.gains[chosen]
        turns = (self.directions[chosen] / strokes.directions).astype(np.complex64)
        origins = (self.spots[chosen] - strokes.centres * turns).astype(np.complex64)
        # No two strokes are mixed quite alike.
        colours = (
            strokes.colours + random.normal(0, 3.5, (count, 1)) + random.normal(0, 2.5, (count, 3))
        )
        colours, grey = colours.astype(np.float32), _grey(under)
        lines = ramp(blur(grey, 2.6) - blur(grey, 1.1), 1.5, 11) * np.float32(
            0.75 * (1 - self.dabbed)
        )
        result, across = np.empty_like(under), np.arange(under.shape[1], dtype=np.complex64)
        for top in range(0, len(under), BAND):
            rows = slice(top, top + BAND)
            own = owners[rows]
            points = (
                across + 1j * np.arange(top, top + len(own), dtype=np.float32)[:, None]
            ) * turns[own] + origins[own]
            texture = cv2.remap(
                self.texture, points.view(np.float32).reshape(*own.shape, 2), np.empty(0), cv2.INTER_CUBIC,
                borderMode=cv2.BORDER_REFLECT,
            )  # fmt: skip
            share = 0.85 * self.dabbed
            paint = cv2.addWeighted(
                blur(colours[own], 0.6), share, under[rows], 1 - share, 0, dtype=cv2.CV_32F
            )
            result[rows] = (
                (paint + texture * gains[own][..., None]) * (1 - lines[rows, :, None])
            ).clip(0, 255)
        return result


def _laid(under: Array, tolerance: float) -> tuple[Array, Strokes]:
    """The strokes, broad ones first, and for each pixel the index of the one on top."""
    height, width = under.shape[:2]
    small = cv2.resize(under, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    grey, owners, layers = _grey(small), np.zeros((height, width), np.int32), list[Strokes]()
    # Where there are no edges, strokes slant as a right hand's do.
    drift = 3 * _flow(blur(grey, 3), 20) - 0.03j
    for index, (breadth, allowed) in enumerate(LAYERS):
        random = np.random.default_rng(index)  # the same places in each frame of a video
        ys, xs = np.mgrid[0 : height + breadth : breadth, 0 : width + breadth : breadth].reshape(
            2, -1
        )
        shaken = random.permutation(np.stack([ys, xs], 1)) + random.integers(
            -breadth // 3, breadth // 3 + 1, (len(ys), 2)
        )
        ys, xs = shaken.clip(0, (height - 1, width - 1)).T
        spot = (ys // 2).clip(max=len(small) - 1), (xs // 2).clip(max=small.shape[1] - 1)
        wobble, lengths = random.normal(0, 0.16, len(ys)), random.uniform(0.6, 1.3, len(ys))
        soft, wanted = blur(small, breadth / 10), np.ones(len(ys), bool)
        if layers:
            canvas = np.concatenate([one.colours for one in layers])[owners[::2, ::2]]
            miss = cv2.absdiff(canvas[: len(small), : small.shape[1]], soft).max(2)
            wanted = blur(miss, breadth / 4)[spot] > allowed * tolerance
        directions = np.exp(
            1j * (0.5 * np.angle((_flow(grey, breadth / 3) + drift)[spot]) + wobble)
        )[wanted]
        centres, halves = (
            (xs + 1j * ys)[wanted],
            directions * lengths[wanted] * (breadth * LENGTH / 2),
        )
        ends = (
            np.stack([centres - halves, centres + halves], 1)
            .view(float)
            .round()
            .astype(int)
            .tolist()
        )
        for number, (x, y, u, v) in enumerate(ends, sum(len(one.centres) for one in layers)):
            cv2.line(owners, (x, y), (u, v), (number,), round(1.2 * breadth))
        layers.append(Strokes(centres, directions, soft[spot][wanted]))
    return owners, Strokes(*map(np.concatenate, zip(*layers, strict=True)))
