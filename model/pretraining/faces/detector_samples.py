"""Mosaics of tilted, recoloured and partly covered crops, with what the detector should say of them."""

import cmath
import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from polystyle.runtime.faces import alignment
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.faces.proposals import (
    CELL,
    GREY,
    SIDES,
    Pixels,
    Proposal,
    YuNet,
    distinct,
    shrink,
)

CANVAS = 288
# The teacher's scores: a face from the first, and none under the second. In between, nothing is taught.
FACE, DOUBTFUL = 0.74, 0.4
LOOKALIKE = 0.3  # from this score at a first look, what is no face is worth showing often
EASY = 0.87
# In degrees. A face that is tilted past the second belongs to another turn of the picture.
TILT, OVERTURNED = 58, 80


class Labelled(NamedTuple):
    pixels: Pixels
    guesses: Sequence[Proposal]


class Mosaic(NamedTuple):
    pixels: Pixels
    targets: NDArray[
        np.float32
    ]  # [5, cells, cells], as the detector gives them, but 0 or 1 for the logit
    weights: NDArray[np.float32]  # [cells, cells]


def labelled(picture: Image.Image, teacher: YuNet) -> Labelled:
    pixels, guesses = shrink(np.asarray(picture), 640)[0], []
    for long_side in (max(384, *pixels.shape), 192)[: 1 + (max(pixels.shape) > 256)]:
        ratio = long_side / max(pixels.shape)
        how = cv2.INTER_AREA if ratio < 1 else cv2.INTER_CUBIC
        seen = np.asarray(cv2.resize(pixels, None, fx=ratio, fy=ratio, interpolation=how), np.uint8)
        guesses += [Proposal(frame.scaled(1 / ratio), score) for frame, score in teacher(seen)]
    checked = [
        one._replace(score=_rescored(pixels, one, teacher)) for one in distinct(guesses, 0.25)
    ]
    return Labelled(pixels, checked)


def _rescored(pixels: Pixels, guess: Proposal, teacher: YuNet) -> float:
    """With two more looks, mirrored and larger. One score confuses hard faces with other things."""
    scores = [guess.score]
    for size, flip in ((96, -1), (160, 1)) if guess.score < EASY else ():
        seen = _seen(pixels, guess.frame.moved(0, 1.7), size)[:, ::flip]
        near = (
            one
            for one in teacher(np.ascontiguousarray(seen))
            if abs(one.frame.centre / size - 0.5 - 0.5j) < 0.13
        )
        scores.append(max((one.score for one in near), default=0.1))
    return fmean(scores)


class Sampler:
    def __init__(self, pictures: Sequence[Labelled]) -> None:
        self.pictures = pictures
        guesses = [(picture, one) for picture in pictures for one in picture.guesses]
        faces = [pair for pair in guesses if pair[1].score >= FACE]
        self.faces = sorted(
            faces
            + 2 * [pair for pair in faces if pair[1].score < EASY],  # profiles, and the half hidden
            key=lambda pair: -pair[1].frame.side,
        )
        self.sides = np.array([one.frame.side for _, one in self.faces])
        self.lookalikes = [pair for pair in guesses if pair[1].score < DOUBTFUL]

    def mosaic(self, across: int, random: np.random.Generator) -> Mosaic:
        """`across` x `across` crops. More of them hold smaller faces."""
        rows = [
            [self._crop(CANVAS // across, random) for _ in range(across)] for _ in range(across)
        ]
        return Mosaic(
            np.vstack([np.hstack([crop.pixels for crop in row]) for row in rows]),
            np.block([[crop.targets for crop in row] for row in rows]),
            np.block([[crop.weights for crop in row] for row in rows]),
        )

    def _crop(self, size: int, random: np.random.Generator) -> Mosaic:
        smallest, largest = max(SIDES[0], size / 3.3 * (size > 96)), min(SIDES[1], 1.2 * size)
        side = smallest * (largest / smallest) ** random.random()
        turn = random.normal(0, 9) if random.random() < 0.7 else random.uniform(-TILT, TILT)
        if (kind := random.random()) < 0.7:  # a face with enough pixels for that side
            enough = max(1, int((self.sides > 0.55 * side).sum()))
            picture, (frame, _) = self.faces[random.integers(enough)]
            turn = random.uniform(OVERTURNED, 360 - OVERTURNED) if kind < 0.06 else turn
        elif kind < 0.85 and self.lookalikes:
            picture, (frame, _) = self.lookalikes[random.integers(len(self.lookalikes))]
        else:
            picture = self.pictures[int(random.integers(len(self.pictures)))]
            height, width = picture.pixels.shape[:2]
            centre = complex(width * random.uniform(0.1, 0.9), height * random.uniform(0.1, 0.9))
            frame = Frame(
                centre, complex(random.uniform(0.3, 1.2) * side * min(height, width) / size / 2)
            )
            turn += 90 * random.choice([0, 0, 0, 1, 2, 3])
        scale = frame.side / side
        axis = cmath.rect(scale * size / 2, math.radians(turn))
        room = max(0.15, 0.9 - 0.6 * side / size)
        view = Frame(frame.centre + axis * complex(*random.uniform(-room, room, 2)), axis)
        pixels, mirrored = _seen(picture.pixels, view, size), random.random() < 0.5
        guesses = [one._replace(frame=_within(one.frame, view, size)) for one in picture.guesses]
        if 0.06 <= kind < 0.85:
            _cover(pixels, _within(frame, view, size), random)
        targets, weights = _targets(guesses, size)
        cells = pixels.reshape(len(weights), CELL, len(weights), -1)
        targets[0, (cells == GREY).all((1, 3))] = 0  # a face that was cut away
        if mirrored:
            pixels, targets, weights = pixels[:, ::-1], targets[..., ::-1], weights[:, ::-1]
            targets[[1, 4]] *= -1
        return Mosaic(_relit(pixels, random), targets, weights)


def _seen(pixels: Pixels, view: Frame, size: int) -> Pixels:
    finer = 2 if view.side > 1.4 * size else 1  # the warp would alias
    seen = alignment.warp(pixels, view, finer * size, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT, GREY)
    return np.asarray(cv2.resize(seen, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def _within(frame: Frame, view: Frame, size: int) -> Frame:
    step = size / 2 / view.axis
    return Frame((frame.centre - view.centre) * step + (size - 1) / 2 * (1 + 1j), frame.axis * step)


def _cover(pixels: Pixels, face: Frame, random: np.random.Generator) -> None:
    """In place: with dark glasses, a hand or paint, or by ending the picture inside the head."""

    def oval(on: Pixels, place: complex, wide: float, tall: float, colour: Sequence[float]) -> None:
        centre, degrees = face.centre + face.axis * place, math.degrees(cmath.phase(face.axis))
        box = ((centre.real, centre.imag), (wide * face.side, tall * face.side), degrees)
        cv2.ellipse(on, box, colour, -1, cv2.LINE_AA)

    covered = pixels.copy()
    if random.random() < 0.13:
        dark, wide = random.uniform(0, 60, 3).tolist(), random.uniform(0.16, 0.24)
        for eye in (-0.23 - 0.05j, 0.23 - 0.05j):
            oval(covered, eye, wide, 0.75 * wide, dark)
    if random.random() < 0.27:
        for _ in range(random.integers(1, 4)):
            place, colour = complex(*random.uniform(-0.55, 0.65, 2)), random.uniform(0, 255, 3)
            oval(
                covered, place, random.uniform(0.1, 0.35), random.uniform(0.1, 0.3), colour.tolist()
            )
    opacity = random.uniform(0.5, 1)
    cv2.addWeighted(covered, opacity, pixels, 1 - opacity, 0, pixels)
    if random.random() < 0.12:
        left, top, right, bottom = face.side * (0.1 + 0.45 * random.random(4) ** 0.6)
        x, y = face.centre.real, face.centre.imag
        pixels[: max(0, int(y - top))] = pixels[max(0, int(y + bottom + 0.15 * face.side)) :] = GREY
        pixels[:, : max(0, int(x - left))] = pixels[:, max(0, int(x + right)) :] = GREY


def _relit(pixels: Pixels, random: np.random.Generator) -> Pixels:
    mixing = np.eye(3) + (1 / 3 - np.eye(3)) * (
        1 if random.random() < 0.1 else random.uniform(-0.4, 0.4)
    )
    pixels = np.asarray(cv2.transform(np.ascontiguousarray(pixels), mixing), np.uint8)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(
        random.normal(0.05, 0.38) + random.normal(0, 0.12, 3)
    )
    levels = 255 * (levels * random.uniform(0.6, 1.15) + 0.2 * random.random() ** 3)
    pixels = np.asarray(cv2.LUT(pixels, levels.clip(0, 255).astype(np.uint8)[None]), np.uint8)
    if random.random() < 0.15:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 1.5)), np.uint8)
    return pixels


def _targets(
    guesses: Sequence[Proposal], size: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    line = (np.arange(size // CELL) + 0.5) * CELL - 0.5
    places = line + 1j * line[:, None]
    targets, weights = np.zeros((5, *places.shape), np.float32), np.ones(places.shape, np.float32)
    for frame, score in sorted(guesses, key=lambda one: one.score):
        offsets, tilt = frame.centre - places, cmath.phase(frame.axis)
        if score < DOUBTFUL or abs(math.degrees(tilt)) > OVERTURNED:
            continue
        weights[(abs(offsets) < max(0.3 * frame.side, 1.2 * CELL)) & (targets[0] == 0)] = 0
        own = abs(offsets) < max(0.1 * frame.side, 0.8 * CELL)
        in_range = (
            0.9 * SIDES[0] < frame.side < 1.1 * SIDES[1] and abs(math.degrees(tilt)) < TILT + 8
        )
        if score >= FACE and in_range and own.any():
            moves = offsets[own] / abs(frame.axis)
            targets[0, own], targets[1, own], targets[2, own] = 1, moves.real, moves.imag
            targets[3, own], targets[4, own] = math.log(frame.side / SIDES[0]), tilt
            weights[own] = 3 / own.sum()  # so that a small face counts as much as a large one
    return targets, weights
