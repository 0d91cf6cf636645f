"""Finding the faces in a picture: a detector proposes, the refiner decides."""

import cmath
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..sessions import open_session
from . import alignment, proposals
from .frame import VIEW_SIZE, VIEW_SPAN, Frame
from .proposals import Pixels, Proposal

WORKING_SIZE = 2048
# Nearly every real face has a logit above 8, and nearly every mistake one below 5.
FACE_BAR = 6.0
# Small moves of a settled frame. Averaging the verdicts from all of them cancels much of the error.
NUDGES = ((0, 1), (0.03 + 0.03j, 1.04), (-0.03 - 0.03j, 0.96), (0.03j, cmath.rect(1, 0.06)))


class ScoredFrame(NamedTuple):
    frame: Frame
    score: float


class FaceFinder:
    def __init__(
        self, refiner: bytes, yunet: bytes | None = None, threads: int | None = None
    ) -> None:
        """Both are ONNX graphs. Without YuNet's, OpenCV's cascade proposes."""
        self.name, self.refiner = (
            "yunet" if yunet else "builtin",
            open_session(refiner, threads, gpu=False),
        )
        self.propose = proposals.YuNet(yunet) if yunet else proposals.Cascade()

    def find(
        self, picture: Image.Image, hints: Sequence[Frame] = (), search: bool = True
    ) -> list[Frame]:
        """The faces' frames in an RGB picture, largest first. Without `search`, only near the hints."""
        reduction = -(-max(picture.size) // WORKING_SIZE)
        pixels = np.asarray(picture.reduce(reduction))
        pyramid = _Pyramid(pixels, self.refiner)
        proposed = [Proposal(hint.scaled(1 / reduction)) for hint in hints]
        proposed += self.propose(pixels) if search else []
        faces = pyramid.settle([one.frame for one in proposed])
        faces += [ScoredFrame(one.frame, -np.inf) for one in proposed if one.trusted]
        if search and not faces:
            faces = pyramid.settle([one.frame for one in proposals.grid(pixels)])
        frames = [face.frame.scaled(reduction) for face in _distinct(faces, 0.3)]
        return sorted(frames, key=lambda frame: -frame.side)


class _Pyramid:
    """The refiner's view of one picture."""

    def __init__(self, pixels: Pixels, refiner: Any) -> None:
        self.refiner, self.pixels, self.sides = refiner, pixels, [max(pixels.shape[:2])]
        while self.sides[-1] > VIEW_SIZE:
            self.sides.append(round(self.sides[-1] / 1.3))
        self.levels = {self.sides[0]: (pixels, 1.0)}  # by their long sides, made when first needed

    def settle(self, frames: Sequence[Frame]) -> list[ScoredFrame]:
        """Moves each frame until it rests, and keeps those that rest on a face."""
        faces = [ScoredFrame(frame, 0) for frame in frames]
        for _ in range(3):
            moved = self._judge([face.frame for face in faces], mirrored=False)
            faces = _distinct([face for face in moved if face.score > -1], 0.08)
        settled = []
        for face in faces:
            views = [face.frame.moved(*nudge) for nudge in NUDGES]
            predictions = self._judge(views, mirrored=False) + self._judge(views, mirrored=True)
            frame = Frame(
                complex(np.mean([prediction.frame.centre for prediction in predictions])),
                complex(np.mean([prediction.frame.axis for prediction in predictions])),
            )
            score = float(np.mean([prediction.score for prediction in predictions]))
            doubt = np.mean([prediction.frame.distance(frame) for prediction in predictions])
            height, width = self.pixels.shape[:2]
            inside = 0 <= frame.centre.real < width and 0 <= frame.centre.imag < height
            if inside and score > FACE_BAR and doubt < 0.06:
                settled.append(ScoredFrame(frame, score))
        return settled

    def _judge(self, frames: Sequence[Frame], mirrored: bool) -> list[ScoredFrame]:
        judged = []
        for start in range(0, len(frames), 16):
            batch = frames[start : start + 16]
            views = np.stack([self._view(frame)[:, :: -1 if mirrored else 1] for frame in batch])
            feed = {"views": views.transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1}
            for frame, (x, y, u, v, score) in zip(
                batch, self.refiner.run(None, feed)[0].tolist(), strict=True
            ):
                move = (
                    (complex(-x, y), complex(u, -v)) if mirrored else (complex(x, y), complex(u, v))
                )
                judged.append(ScoredFrame(frame.moved(*move), score))
        return judged

    def _view(self, frame: Frame) -> Pixels:
        wanted = VIEW_SIZE / (VIEW_SPAN * frame.side)
        side = next(
            (one for one in self.sides[::-1] if one / self.sides[0] >= wanted), self.sides[0]
        )
        if side not in self.levels:
            self.levels[side] = proposals.shrink(self.pixels, side)
        pixels, ratio = self.levels[side]
        seen = frame.scaled(ratio).moved(0, VIEW_SPAN)
        return alignment.warp(pixels, seen, VIEW_SIZE, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)


def _distinct(faces: Sequence[ScoredFrame], apart: float) -> list[ScoredFrame]:
    """Of frames whose centres are closer than this share of their side, the surest."""
    kept: list[ScoredFrame] = []
    for face in sorted(faces, key=lambda face: -face.score):
        near = (
            abs(face.frame.centre - other.frame.centre)
            < apart * max(face.frame.side, other.frame.side)
            for other in kept
        )
        if not any(near):
            kept.append(face)
    return kept
