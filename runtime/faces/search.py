"""Showing a picture to the detectors at the sizes and turns that its faces call for."""

import cmath
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from .frame import Frame
from .proposals import SIDES, Detector, Pixels, Proposal, YuNet, distinct
from .pyramid import Pyramid

# Long sides: of the usual look, of a glance, and of the most that is shown at once, to spare memory.
USUAL, GLANCE, TILE = 1024, 320, 640
STEP, OVERLAP = 3.2, 176  # between one size and the next; between tiles, in pixels
SMALL = 48  # where a face is no larger than this, smaller ones may have been missed
# The scores from which a face stands even if the refiner rejects it, as it does a profile.
SURE, YUNET_SURE = 0.76, 0.75
GROUP, IN_A_GROUP, POSSIBLE = 4, 0.57, 0.35
CLEAR, AGAIN = 0.86, 0.55  # the scores of a plain face, and of one that a video showed just before
# For each: the face's side and the view's in pixels, the view's tilt, and whether it is mirrored.
SECOND_LOOKS = (
    (40, 64, 0.15, True),
    (56, 80, -0.15, False),
    (72, 112, 0, True),
    (100, 144, 0, False),
)
YUNET_TILT = math.radians(30)  # past this, YuNet's landmarks are not to be relied on
Detect = Callable[[Pixels], Iterable[Proposal]]


class Found(NamedTuple):
    possible: list[Proposal]  # for the refiner to judge
    sure: list[Proposal]


class Search:
    def __init__(self, detector: Detector, yunet: YuNet | None) -> None:
        self.detector, self.yunet = detector, yunet

    def everywhere(self, pyramid: Pyramid) -> Found:
        """The detector knows faces that are about upright, so it is shown all four quarter turns."""
        by_turn = [self._detected(pyramid, turn, GLANCE if turn else USUAL) for turn in range(4)]
        best = [max((one.score for one in found), default=0) for found in by_turn]
        if best[0] < max(CLEAR, *best) and pyramid.side > GLANCE:
            by_turn[1:] = (self._detected(pyramid, turn, USUAL) for turn in (1, 2, 3))
        # It takes clear faces to show that a picture is turned, and more than it has upright.
        weights = [
            sum(max(0, one.score - (CLEAR if turn else SURE)) for one in found)
            for turn, found in enumerate(by_turn)
        ]
        found, side = by_turn.pop(up := int(np.argmax(weights))), USUAL
        while side < pyramid.steps[0]:
            smallest = min((one.frame.side for one in found if one.score >= SURE), default=0)
            if smallest * side / pyramid.side > SMALL or (not smallest and side > USUAL):
                break
            found += self._confirmed(pyramid, _look(self.detector, pyramid, up, [side := 2 * side]))
        turned = [one for some in by_turn for one in some if one.score >= SURE]
        possible, sure = self._with_yunet(found, pyramid, up, side)
        return Found(possible + turned, sure)

    def quickly(self, pyramid: Pyramid, known: Sequence[Frame]) -> Found:
        """In a video's next frame: only as closely as the `known` faces need, and their way up."""
        smallest = min((frame.side for frame in known), default=math.inf)
        side = max(GLANCE, round(pyramid.side * 0.75 * SMALL / smallest))
        up = round(cmath.phase(sum(frame.axis for frame in known)) / (math.pi / 2)) % 4
        possible, sure = self._with_yunet(self._detected(pyramid, up, side), pyramid, up, side)
        again = [
            one
            for one in possible
            if one.score >= AGAIN and any(one.frame.distance(frame) < 0.2 for frame in known)
        ]
        return Found(possible, sure + again)

    def _detected(self, pyramid: Pyramid, turn: int, side: int) -> list[Proposal]:
        sides = [min(side, pyramid.side)]
        while sides[-1] > 0.7 * SIDES[1]:  # a selfie's frame is larger than its picture
            sides.append(round(sides[-1] / STEP))
        found = _look(self.detector, pyramid, turn, sides)
        return self._confirmed(pyramid, [one for one in found if not turn or one.score >= AGAIN])

    def _confirmed(self, pyramid: Pyramid, found: list[Proposal]) -> list[Proposal]:
        """Each is looked at again, upright and at other sizes. A chance likeness fades."""
        confirmed = []
        for guess in distinct(found, 0.1, alike=True):
            looks = list[Proposal]()
            for side, size, tilt, mirrored in SECOND_LOOKS:
                view = guess.frame.moved(0, cmath.rect(size / side, tilt))
                pixels = pyramid.view(view, size, cv2.BORDER_CONSTANT)
                seen = (
                    Proposal(_from_view(frame, view, size, mirrored), score)
                    for frame, score in self.detector(pixels[:, ::-1] if mirrored else pixels)
                )
                same = (one for one in seen if one.frame.distance(guess.frame) < 0.25)
                nothing = Proposal(guess.frame, 0.1)
                looks.append(
                    min(
                        same,
                        key=lambda one: abs(one.frame.centre - guess.frame.centre),
                        default=nothing,
                    )
                )
                if len(looks) == 2 and max(one.score for one in looks) < POSSIBLE:
                    break
            frames, scores = zip(*looks, strict=True)
            centre, axis = np.average([(one.centre, one.axis) for one in frames], 0, scores)
            confirmed.append(Proposal(Frame(complex(centre), complex(axis)), fmean(scores)))
        return [one for one in confirmed if one.score >= POSSIBLE]

    def _with_yunet(self, found: list[Proposal], pyramid: Pyramid, up: int, side: int) -> Found:
        sure = distinct([one for one in found if one.score >= SURE], 0.25)
        if len(sure) >= GROUP:  # what might be a face among many mostly is one
            sure = [one for one in found if one.score >= IN_A_GROUP]
        if not self.yunet:
            return Found(found, sure)
        sides = {min(one, pyramid.side) for one in (side, min(side, USUAL), min(side, 512), 256)}
        theirs = _look(self.yunet, pyramid, up, sides)
        tilted = [
            one._replace(score=1)
            for one in sure
            if abs(cmath.phase(one.frame.axis / 1j**up)) > YUNET_TILT
        ]
        return Found(
            found + theirs, sure + tilted + [one for one in theirs if one.score >= YUNET_SURE]
        )


def _from_view(frame: Frame, view: Frame, size: int, mirrored: bool) -> Frame:
    shift, factor = (2 * frame.centre + 1 + 1j) / size - (1 + 1j), 2 * frame.axis / size
    return (
        view.moved(-shift.conjugate(), factor.conjugate())
        if mirrored
        else view.moved(shift, factor)
    )


def _look(detect: Detect, pyramid: Pyramid, turn: int, sides: Iterable[int]) -> list[Proposal]:
    """At these long sides, with the picture turned anticlockwise by so many quarters."""
    found = []
    for side in sorted(sides, reverse=True):
        turned = np.rot90(pyramid.at(side), turn)
        back = pyramid.side / max(turned.shape[:2]) * 1j**turn
        middle, own = (
            complex(width - 1, height - 1) / 2
            for width, height in (turned.shape[1::-1], pyramid.picture.size)
        )
        for frame, score in _in_tiles(detect, turned):
            found.append(
                Proposal(Frame(own + (frame.centre - middle) * back, frame.axis * back), score)
            )
    return found


def _in_tiles(detect: Detect, pixels: Pixels) -> Iterator[Proposal]:
    for top, rows, own_rows in _spans(pixels.shape[0]):
        for left, columns, own_columns in _spans(pixels.shape[1]):
            for frame, score in detect(np.ascontiguousarray(pixels[rows, columns])):
                centre = frame.centre + complex(left, top)
                if (
                    own_rows[0] <= centre.imag < own_rows[1]
                    and own_columns[0] <= centre.real < own_columns[1]
                ):
                    yield Proposal(Frame(centre, frame.axis), score)


def _spans(length: int) -> Iterator[tuple[int, slice, tuple[float, float]]]:
    """Each tile's start and span, and the part of it that is not too near another tile's middle."""
    count = max(1, math.ceil((length - OVERLAP) / (TILE - OVERLAP)))
    step = math.ceil((length - OVERLAP) / count)
    for index in range(count):
        start, end = index * step, (index + 1) * step + OVERLAP
        low, high = start + 0.4 * OVERLAP, end - 0.4 * OVERLAP
        yield (
            start,
            slice(start, end),
            (low if index else -math.inf, math.inf if index + 1 == count else high),
        )
