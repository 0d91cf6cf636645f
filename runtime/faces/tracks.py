"""Following faces through a video, and steadying their frames."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np
from PIL import Image

from ..networks import Array
from . import alignment
from .finder import Finder
from .frame import Frame

Track = dict[int, Frame]  # by the picture's index in the video. It lacks those that hide the face
SEARCH_EVERY = 12  # pictures. In between, and within a shot, the search is a quick one
SAME_FACE, LONGEST_GAP, SHORTEST = 0.35, 12, 3  # a share of a frame's side; pictures; pictures
ALIKE = 0.6  # the correlation of two pictures of one shot, or of a face with its partly hidden self
SMOOTHED_SECONDS = 0.5


@dataclass
class _Followed:
    found: Track = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)  # the pictures that showed something else there
    looks: Array = field(default_factory=lambda: np.empty(0))  # when it was last found
    last: int = 0


def follow(finder: Finder, pictures: Iterable[Image.Image], rate: float) -> list[Track]:
    """Each face's frame in every picture that shows it, smoothed over time."""
    faces, cuts, shot = list[_Followed](), set[int](), np.empty(0)
    recent: deque[Image.Image] = deque(maxlen=SEARCH_EVERY)
    for index, picture in enumerate(pictures):
        before, shot = shot, np.asarray(picture.resize((16, 16), Image.Resampling.BOX))
        if not (index and _alike(before, shot)):
            cuts.add(index)
            recent.clear()
        missing = [face for face in faces if index - face.last <= LONGEST_GAP]
        known = [face.found[face.last] for face in missing]
        for frame in finder.find(
            picture, known, quick=index not in cuts and index % SEARCH_EVERY > 0
        ):
            face = min(missing, key=lambda one: frame.distance(one.found[one.last]), default=None)
            if face and frame.distance(face.found[face.last]) < SAME_FACE:
                missing = [other for other in missing if other is not face]
            else:
                faces.append(face := _Followed({index: frame}))
                _follow_back(finder, face.found, recent, faces)
            face.found[index], face.last, face.looks = frame, index, _looks(picture, frame)
        for face in missing:
            if not _alike(face.looks, _looks(picture, face.found[face.last])):
                face.hidden.add(index)
        recent.append(picture)
    # A face that flashes up within a shot is a mistake.
    lasting = [face for face in faces if len(face.found) >= SHORTEST or min(face.found) in cuts]
    return [_steadied(face, cuts, rate) for face in lasting]


def _follow_back(
    finder: Finder, track: Track, recent: deque[Image.Image], faces: list[_Followed]
) -> None:
    """A small face may have come in since the last full search."""
    for index, picture in zip(count(min(track) - 1, -1), reversed(recent)):
        taken = [face.found[index] for face in faces if index in face.found]
        near = [
            frame
            for frame in finder.find(picture, [track[index + 1]], quick=True)
            if frame.distance(track[index + 1]) < SAME_FACE
            and all(frame.distance(one) > SAME_FACE for one in taken)
        ]
        if not near:
            break
        track[index] = near[0]


def _looks(picture: Image.Image, frame: Frame) -> Array:
    return np.asarray(alignment.cut_plainly(picture, frame.moved(0, 0.7), 16))


def _alike(one: Array, other: Array) -> bool:
    same = cv2.absdiff(one, other).mean() < 4  # a blank has no correlation
    return bool(same or cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item() > ALIKE)


def _steadied(face: _Followed, cuts: set[int], rate: float) -> Track:
    """Short gaps are filled, but none across a cut or where the face was out of sight."""
    runs: list[Track] = []
    for index, frame in sorted(face.found.items()):
        since = range(next(reversed(runs[-1])) + 1, index + 1) if runs else ()
        if not runs or cuts.intersection(since) or face.hidden.intersection(since):
            runs.append({})
        runs[-1][index] = frame
    return {index: frame for run in runs for index, frame in _smoothed(run, rate).items()}


def _smoothed(track: Track, rate: float) -> Track:
    """By a local parabola, which takes out jitter and does not lag behind a moving face."""
    seen, every = sorted(track), np.arange(min(track), max(track) + 1)
    known = np.array([(track[index].centre, track[index].axis) for index in seen]).view(float)
    values = np.stack([np.interp(every, seen, column) for column in known.T], 1)
    if len(values) > 2:  # a running median first, so that one bad frame does not move the others
        padded = np.vstack([3 * values[1] - 2 * values[2], values, 3 * values[-2] - 2 * values[-3]])
        values = np.median([padded[:-2], values, padded[2:]], 0)
    if (window := min(max(5, round(SMOOTHED_SECONDS * rate)), len(every) - 1) | 1) > 3:
        starts = (np.arange(len(every)) - window // 2).clip(0, len(every) - window)
        powers = np.vander(np.arange(window), 3)
        fits = (powers @ np.linalg.pinv(powers))[np.arange(len(every)) - starts]
        values = np.einsum("nw,nwc->nc", fits, values[starts[:, None] + np.arange(window)])
    frames = (Frame(complex(x, y), complex(u, v)) for x, y, u, v in values)
    return dict(zip(every.tolist(), frames, strict=True))
