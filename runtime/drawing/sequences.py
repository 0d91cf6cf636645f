"""Drawing a video or an animation."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import NoFaceError, PictureError
from ..faces import reports, tracks
from ..faces.frame import Frame
from ..faces.framing import Framer
from ..media.clips import Clip
from ..media.pictures import Timed, over_white
from ..request import DrawingRequest
from . import stills
from .styles import Style

Progress = Callable[
    [Iterable[Any], int, str], Iterator[Any]
]  # is told the items, their number and a label


class FrameSequence:
    def __init__(
        self,
        drawer: stills.Drawer,
        framer: Framer,
        clip: Clip,
        request: DrawingRequest,
        progress: Progress,
    ) -> None:
        """Follows the faces through the clip."""
        self.drawer, self.clip, self.request = drawer, clip, request
        self.progress, first = progress, next(clip.frames(), (None,))[0]
        if first is None:
            raise PictureError("it holds no pictures.")
        pictures = self.progress(
            (over_white(picture) for picture, _ in clip.frames()), clip.length, "following faces"
        )
        if framer.searches(request.aligned):
            found = tracks.follow(framer.finder, pictures, clip.rate)
        else:
            frame, found = None, [{}]
            for index, picture in enumerate(pictures):
                found[0][index] = frame = frame or framer.frame(picture, None, request.aligned)[0]
        if not any(found) and not request.scene:
            raise NoFaceError("no face was found in it.")
        self.tracks = dict(enumerate(sorted(found, key=lambda one: _usual(one).centre.real), 1))
        self.usual = {number: _usual(track) for number, track in self.tracks.items()}
        self.chosen = stills.choose(self.usual, request)
        self.faces = reports.faces_of(self.usual, self.chosen, first.size)

    def write(self, style: Style, file: Path) -> None:
        self.clip.write(self.frames(style), file)

    def frames(self, style: Style) -> Iterator[Timed]:
        video = stills.VideoState(
            max((self.usual[number].side for number in self.chosen), default=None)
        )
        shown = self.progress(self.clip.frames(), self.clip.length, f"drawing {style.name}")
        for index, (picture, second) in enumerate(shown):
            still = stills.Still(
                self.drawer, picture, *self._faces_at(index), self.request, video=video
            )
            yield still.draw(style), second

    def _faces_at(self, index: int) -> tuple[dict[int, Frame], list[int]]:
        frames = {number: track[index] for number, track in self.tracks.items() if index in track}
        shown = [number for number in self.chosen if number in frames]
        largest = sorted(shown, key=lambda number: self.usual[number].side)[-1:]
        return frames, shown if self.request.whole else largest


def _usual(track: tracks.Track) -> Frame:
    centre = sum(frame.centre for frame in track.values()) / len(track)
    return Frame(centre, complex(fmean(abs(frame.axis) for frame in track.values())))
