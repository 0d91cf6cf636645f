"""The one piece of code that serves a drawing request."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from logging import getLogger
from pathlib import Path

from PIL import Image

from .batches import Files, PictureJob
from .drawing import stills
from .drawing.enlarging import FineStrokes
from .drawing.sequences import FrameSequence, Progress
from .drawing.styles import Style, notice_small_references, styles_for
from .errors import NoFaceError, PictureError, UsageError
from .faces.frame import Frame
from .faces.framing import Framer, whole
from .faces.reports import describe, numbered
from .media import clips, pictures
from .networks import Networks
from .request import MIN_SIZE, DrawingRequest

log = getLogger(__name__)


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
            found = self.framer.frames(
                pictures.over_white(picture),
                path,
                request.aligned,
                every=request.whole or bool(request.face),
            )[0]
        except NoFaceError:
            if not request.scene or request.face:
                raise
            found = []
        return numbered(found)

    def still(
        self, picture: Image.Image, request: DrawingRequest, path: Path | None = None,
        frames: dict[int, Frame] | None = None,
    ) -> stills.Still:  # fmt: skip
        """An RGB or RGBA picture, ready to be drawn in any style. Its `frames` may be known already."""
        frames = self.frames(picture, path, request) if frames is None else frames
        chosen = stills.choose(frames, request)
        if not request.whole:
            chosen = [max(chosen, key=lambda number: frames[number].side)]
            if (side := frames[chosen[0]].side) < self.min_size:
                name = path or "The picture"
                log.warning(
                    "%s: the head is only %.0f px across, so it will be blurred.", name, side
                )
        return stills.Still(self.drawer, picture, frames, chosen, request)

    def sequence(self, clip: "clips.Clip", request: DrawingRequest) -> FrameSequence:
        if request.format or request.transparent:
            raise PictureError(
                "it is a video or an animation. Leave out --format and --transparent."
            )
        return FrameSequence(self.drawer, self.framer, clip, request, self.progress)

    def warm_up(self) -> None:
        """A broken model fails now, and the first caller does not wait for the finder to load."""
        blank, request = Image.new("RGB", (self.card.size,) * 2), DrawingRequest()
        self.still(blank, request, frames={1: whole(blank)}).draw(
            self.styles(self.card.styles[:1], request)[0]
        )
        if self.framer.searches():
            with suppress(NoFaceError):  # with no finder, it still serves aligned faces
                self.framer.finder.find(blank, quick=True)

    def job(self, asked: Sequence[str] | None, request: DrawingRequest) -> PictureJob:
        """For a command line, which is also told of references that are too small."""
        notice_small_references(self.card, styles := self.styles(asked, request), request)
        return partial(self._files, styles, request)

    def _files(
        self, styles: Sequence[Style], request: DrawingRequest, source: pictures.PictureFile
    ) -> Iterator[Files]:
        """From a user's file to its drawings. One at a time, as they might not all fit in memory."""
        if clip := clips.open_clip(source.path):
            faces = (sequence := self.sequence(clip, request)).faces
            for style in styles:
                yield {f"{source.name}/{style.stem}{clip.suffix}": partial(sequence.write, style)}
        else:
            picture = pictures.read_picture(source.path, alpha=request.whole)
            faces = (still := self.still(picture, request, source.path)).faces
            for style in styles:
                yield {f"{source.name}/{style.stem}{request.suffix}": still.encoded(style)}
            if still.cut_short:
                log.info(
                    "%s: the photo ends inside the portrait, which is cropped to it.", source.name
                )
        if self.framer.searches(request.aligned):
            log.info("%s: %s", source.name, describe(faces))
