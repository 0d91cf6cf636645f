"""The one piece of code that serves a drawing request."""

from collections.abc import Iterator, Sequence
from functools import partial
from logging import getLogger
from pathlib import Path

from PIL import Image

from .batches import PictureJob
from .drawing import stills
from .drawing.enlarging import FineStrokes
from .drawing.sequences import FrameSequence, Progress
from .drawing.styles import Style, notice_small_references, styles_for
from .errors import FacesLeftOut, NoFaceError, PictureError, UsageError
from .faces.frame import Frame
from .faces.framing import Framer, whole
from .media import clips, pictures
from .networks import Networks
from .request import MIN_SIZE, DrawingRequest

log = getLogger(__name__)


def numbered(frames: Sequence[Frame]) -> dict[int, Frame]:
    return dict(enumerate(sorted(frames, key=lambda frame: frame.centre.real), 1))


class Engine:
    """Several threads may draw with one."""

    def __init__(self, networks: Networks, framer: Framer, min_size: int = MIN_SIZE) -> None:
        self.networks, self.card, self.framer, self.min_size = (
            networks,
            networks.card,
            framer,
            min_size,
        )
        self.drawer = stills.Drawer(networks, FineStrokes(networks))
        self.progress: Progress = lambda items, *_: iter(items)

    def styles(self, asked: Sequence[str] | None, request: DrawingRequest) -> list[Style]:
        """These styles or blends, or else all. A request that the model cannot serve fails here."""
        if request.crop > 1 and not self.framer.searches(request.aligned) and self.card.faces:
            raise UsageError(
                "An aligned face has nothing around it. Leave out --aligned, or a --crop above 1."
            )
        return styles_for(self.networks, asked, request)

    def frames(
        self, picture: Image.Image, path: Path | None, request: DrawingRequest
    ) -> dict[int, Frame]:
        """The faces, by their numbers from the left."""
        try:
            found = self.framer.frames(picture, path, request.aligned)[0]
        except NoFaceError:
            if not request.scene or request.face:
                raise
            found = []
        return numbered(found)

    def still(
        self, picture: Image.Image, request: DrawingRequest, path: Path | None = None,
        frames: dict[int, Frame] | None = None,
    ) -> stills.Still:  # fmt: skip
        """A picture that is ready to be drawn in any style. Its `frames` may be known already."""
        frames = self.frames(picture, path, request) if frames is None else frames
        chosen, note = stills.choose(frames, request, self.min_size)
        if not request.whole:
            chosen = [max(chosen, key=lambda number: frames[number].side)]
            if (side := frames[chosen[0]].side) < self.min_size:
                name = path or "The picture"
                log.warning(
                    "%s: the head is only %.0f px across, so it will be blurred.", name, side
                )
        return stills.Still(self.drawer, picture, frames, chosen, request, note)

    def sequence(self, clip: "clips.Clip", request: DrawingRequest) -> FrameSequence:
        if request.format or request.transparent:
            raise PictureError(
                "it is a video or an animation. Leave out --format and --transparent."
            )
        return FrameSequence(self.drawer, self.framer, clip, request, self.min_size, self.progress)

    def warm_up(self) -> None:
        """A broken model fails now, and the first caller does not wait for the finder to load."""
        blank, request = Image.new("RGB", (self.card.size,) * 2), DrawingRequest()
        self.still(blank, request, frames={1: whole(blank)}).draw(
            self.styles(self.card.styles[:1], request)[0]
        )
        if self.framer.searches():
            self.framer.finder.find(blank, search=False)

    def job(self, asked: Sequence[str] | None, request: DrawingRequest) -> PictureJob:
        """For a command line, which is also told of references that are too small."""
        notice_small_references(self.card, styles := self.styles(asked, request), request)
        return partial(self._files, styles, request)

    def _files(
        self, styles: Sequence[Style], request: DrawingRequest, source: pictures.PictureFile
    ) -> Iterator[dict[str, bytes]]:
        """From a user's file to its drawings. One at a time, as they might not all fit in memory."""
        if clip := clips.open_clip(source.path):
            sequence = self.sequence(clip, request)
            faces, note = sequence.faces, sequence.note
            for style in styles:
                yield {f"{source.name}/{style.stem}{clip.suffix}": sequence.draw(style)}
        else:
            still = self.still(pictures.read_picture(source.path), request, source.path)
            faces, note = still.faces, still.note
            for style in styles:
                yield {f"{source.name}/{style.stem}{request.suffix}": still.encoded(style)}
        if self.framer.searches(request.aligned):
            log.info("%s: %s", source.name, stills.describe(faces))
        if note:
            raise FacesLeftOut(note)
