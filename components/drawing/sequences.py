"""Drawing a video or an animation."""

from collections.abc import Iterator
from statistics import fmean

from polystyle.components.drawing import stills, tracks
from polystyle.components.drawing.options import Options, Style
from polystyle.components.media.clips import Clip
from polystyle.components.media.framing import Framer
from polystyle.components.media.pictures import Timed
from polystyle.components.system.progress import counted
from polystyle.model.errors import NoFaceError
from polystyle.model.faces.frame import Frame
from polystyle.model.stylizer import Stylizer


class FrameSequence:
    def __init__(
        self,
        stylizer: Stylizer,
        framer: Framer,
        clip: Clip,
        options: Options,
        min_size: int,
    ) -> None:
        """Follows the faces through the clip. `note` names those that will be left as they are."""
        self.stylizer, self.clip, self.options = stylizer, clip, options
        pictures = counted(
            (picture for picture, _ in clip.frames()), clip.length, "following faces"
        )
        if framer.searches(options.aligned):
            found = tracks.follow(framer.finder, pictures, clip.rate)
        else:
            frame, found = None, [{}]
            for index, picture in enumerate(pictures):
                found[0][index] = frame = frame or framer.frame(picture, None, options.aligned)[0]
        if not any(found) and not options.scene:
            raise NoFaceError("no face was found in it.")
        self.tracks = dict(enumerate(sorted(found, key=lambda one: _usual(one).centre.real), 1))
        self.usual = {number: _usual(track) for number, track in self.tracks.items()}
        self.chosen, self.note = stills.choose(self.usual, options, min_size)

    def draw(self, style: Style) -> bytes:
        return self.clip.write(self.frames(style))

    def frames(self, style: Style) -> Iterator[Timed]:
        smoothing = tracks.TemporalSmoothing()
        head = max((self.usual[number].side for number in self.chosen), default=None)
        shown = counted(self.clip.frames(), self.clip.length, f"drawing {style.name}")
        for index, (picture, second) in enumerate(shown):
            still = stills.Still(self.stylizer, picture, *self._faces_at(index), self.options, head)
            yield still.draw(style, smoothing), second

    def _faces_at(self, index: int) -> tuple[dict[int, Frame], list[int]]:
        frames = {number: track[index] for number, track in self.tracks.items() if index in track}
        if self.options.whole:
            return frames, [number for number in self.chosen if number in frames]
        # The largest face in view. While there is none, the frame rests where one is seen nearest in time.
        spans = {n: min(max(index, min(self.tracks[n])), max(self.tracks[n])) for n in self.chosen}
        number = min(spans, key=lambda n: (abs(spans[n] - index), -self.usual[n].side))
        return {number: self.tracks[number][spans[number]]}, [number]


def _usual(track: tracks.Track) -> Frame:
    centre = sum(frame.centre for frame in track.values()) / len(track)
    return Frame(centre, complex(fmean(abs(frame.axis) for frame in track.values())))
