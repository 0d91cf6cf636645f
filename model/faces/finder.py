"""Finding the faces in a picture: a detector proposes, the refiner decides."""

import cmath
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image

from polystyle.model.faces import alignment, proposals
from polystyle.model.faces.frame import Frame
from polystyle.model.faces.proposals import Pixels, Proposal
from polystyle.model.faces.refiner import VIEW_SIZE, VIEW_SPAN, Refiner
from polystyle.model.ops.pixels import to_signed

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
        self, name: str, propose: Callable[[Pixels], Iterable[Proposal]], refiner: Refiner
    ) -> None:
        self.name, self.propose, self.refiner = name, propose, refiner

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

    def __init__(self, pixels: Pixels, refiner: Refiner) -> None:
        self.refiner, self.levels = refiner, [(pixels, 1.0)]
        while (long_side := max(self.levels[-1][0].shape[:2])) > VIEW_SIZE:
            self.levels.append(proposals.shrink(pixels, round(long_side / 1.3)))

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
            height, width = self.levels[0][0].shape[:2]
            inside = 0 <= frame.centre.real < width and 0 <= frame.centre.imag < height
            if inside and score > FACE_BAR and doubt < 0.06:
                settled.append(ScoredFrame(frame, score))
        return settled

    @torch.inference_mode()
    def _judge(self, frames: Sequence[Frame], mirrored: bool) -> list[ScoredFrame]:
        judged = []
        for start in range(0, len(frames), 32):
            batch = frames[start : start + 32]
            views = torch.from_numpy(np.stack([self._view(frame) for frame in batch]))
            views = to_signed(views.permute(0, 3, 1, 2))
            shift, factor, face, _ = self.refiner(views.flip(3) if mirrored else views)
            if mirrored:
                shift, factor = -shift.conj(), factor.conj().resolve_conj()
            for frame, *move, score in zip(
                batch, shift.tolist(), factor.tolist(), face.tolist(), strict=True
            ):
                judged.append(ScoredFrame(frame.moved(*move), score))
        return judged

    def _view(self, frame: Frame) -> Pixels:
        wanted = VIEW_SIZE / (VIEW_SPAN * frame.side)
        pixels, ratio = next(
            (level for level in reversed(self.levels) if level[1] >= wanted), self.levels[0]
        )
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
