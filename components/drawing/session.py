"""A model that is ready to draw, as the command line, the Python API and the studio all hold it."""

from collections.abc import Iterator, Sequence
from logging import getLogger
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.drawing import stills
from polystyle.components.drawing.options import Options, styles_for
from polystyle.components.media import clips, pictures
from polystyle.components.media.framing import Framer
from polystyle.components.registry import model_folders
from polystyle.model.errors import FacesLeftOut, NoFaceError
from polystyle.model.stylizer import Stylizer

if TYPE_CHECKING:
    from polystyle.components.drawing.sequences import FrameSequence

log = getLogger(__name__)
SETTINGS = ("device", "align", "validate.min_size")  # all that drawing reads


class ModelSession:
    def __init__(self, stylizer: Stylizer, settings: Settings) -> None:
        self.stylizer, self.min_size = (
            stylizer.to(settings.torch_device),
            settings.validation.min_size,
        )
        self.framer = Framer(settings.align, stylizer.prior)

    def still(
        self, picture: Image.Image, path: Path | None, options: Options
    ) -> tuple[stills.Still, str | None]:
        """With its faces found and encoded. Also returns a note on those that are left as they are."""
        try:
            found = self.framer.frames(picture, path, options.aligned)[0]
        except NoFaceError:
            if not options.scene or options.face:
                raise
            found = []
        frames = dict(enumerate(sorted(found, key=lambda frame: frame.centre.real), 1))
        chosen, note = stills.choose(frames, options, self.min_size)
        if not options.whole:
            chosen = [max(chosen, key=lambda number: frames[number].side)]
            if (side := frames[chosen[0]].side) < self.min_size:
                name = path or "The picture"
                log.warning(
                    "%s: the head is only %.0f px across, so it will be blurred.", name, side
                )
        return stills.Still(self.stylizer, picture, frames, chosen, options), note

    def sequence(self, clip: "clips.Clip", options: Options) -> "FrameSequence":
        from polystyle.components.drawing.sequences import FrameSequence  # SciPy takes a second

        return FrameSequence(self.stylizer, self.framer, clip, options, self.min_size)


class DrawingJob(ModelSession):
    """From a user's file, still or moving, to the files of its drawings."""

    def __init__(
        self, model: str, styles: Sequence[str] | None, options: Options, settings: Settings
    ) -> None:
        super().__init__(model_folders.load(model), settings)
        self.styles, self.options = styles_for(self.stylizer, styles, options), options

    def __call__(self, source: pictures.PictureFile) -> Iterator[dict[str, bytes]]:
        """One style at a time, as a large picture's drawings would not all fit in memory."""
        if clip := clips.open_clip(source.path):
            note = (sequence := self.sequence(clip, self.options)).note
            for style in self.styles:
                yield {f"{source.name}/{style.stem}{clip.suffix}": sequence.draw(style)}
        else:
            still, note = self.still(pictures.read_picture(source.path), source.path, self.options)
            for style in self.styles:
                yield {f"{source.name}/{style.stem}.png": pictures.png_bytes(still.draw(style))}
        if note:
            raise FacesLeftOut(note)
