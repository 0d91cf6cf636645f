"""Following faces through a video, and steadying their frames."""

from collections import deque
from collections.abc import Iterable
from itertools import count

import numpy as np
from PIL import Image

from .finder import FaceFinder
from .frame import Frame

Track = dict[int, Frame]  # by the picture's index in the video
SEARCH_EVERY = 12  # pictures; between searches, faces are only followed
SAME_FACE, LONGEST_GAP, SHORTEST = 0.35, 12, 3  # a share of a frame's side; pictures; pictures
SMOOTHED_SECONDS = 0.5


def follow(finder: FaceFinder, pictures: Iterable[Image.Image], rate: float) -> list[Track]:
    """Each face's frame in every picture from its first to its last, smoothed over time."""
    tracks: list[Track] = []
    recent: deque[Image.Image] = deque(maxlen=SEARCH_EVERY)
    for index, picture in enumerate(pictures):
        live = [track for track in tracks if index - max(track) <= LONGEST_GAP]
        hints = [track[max(track)] for track in live]
        for frame in finder.find(picture, hints, search=index % SEARCH_EVERY == 0):
            free = [track for track in live if index not in track]
            nearest = min(free, key=lambda one: frame.distance(one[max(one)]), default=None)
            if nearest and frame.distance(nearest[max(nearest)]) < SAME_FACE:
                nearest[index] = frame
                continue
            tracks.append(track := {index: frame})
            # It may have come in since the last search.
            for earlier, seen in zip(count(index - 1, -1), reversed(recent)):
                found = finder.find(seen, [track[earlier + 1]], search=False)
                taken = [one[earlier] for one in tracks if earlier in one]
                if not found or any(found[0].distance(one) < SAME_FACE for one in taken):
                    break
                track[earlier] = found[0]
        recent.append(picture)
    lasting = [track for track in tracks if len(track) >= min(SHORTEST, len(recent))]
    return [_smoothed(track, rate) for track in lasting]


def _smoothed(track: Track, rate: float) -> Track:
    """By a local parabola, which takes out jitter and does not lag behind a moving face."""
    seen, every = sorted(track), np.arange(min(track), max(track) + 1)
    known = np.array([(track[index].centre, track[index].axis) for index in seen]).view(float)
    values = np.stack([np.interp(every, seen, column) for column in known.T], 1)
    if (window := min(max(5, round(SMOOTHED_SECONDS * rate)), len(every) - 1) | 1) > 3:
        starts = (np.arange(len(every)) - window // 2).clip(0, len(every) - window)
        powers = np.vander(np.arange(window), 3)
        fits = (powers @ np.linalg.pinv(powers))[np.arange(len(every)) - starts]
        values = np.einsum("nw,nwc->nc", fits, values[starts[:, None] + np.arange(window)])
    frames = (Frame(complex(x, y), complex(u, v)) for x, y, u, v in values)
    return dict(zip(every.tolist(), frames, strict=True))
