"""A trained model, as the Python API shows it."""

import os
from collections.abc import Sequence
from logging import getLogger
from pathlib import Path
from typing import Unpack

from PIL import Image

from polystyle.components.drawing import stills
from polystyle.components.drawing.choices import Keywords, Options, Style, styles_named
from polystyle.components.support import model_folders, outputs, pictures
from polystyle.components.support.framing import Framer
from polystyle.components.support.settings import Settings
from polystyle.model.errors import UsageError
from polystyle.model.stylizer import Stylizer

log = getLogger(__name__)
PathLike = str | os.PathLike[str]
Picture = PathLike | Image.Image


class Model:
    """A trained model, ready to draw. `polystyle.load` makes one."""

    def __init__(self, address: PathLike, settings: Settings) -> None:
        with model_folders.located(os.fspath(address)) as folder:
            self._stylizer = Stylizer.load(folder).to(settings.torch_device)
        self._framer = Framer(settings.align, self._stylizer.prior)
        self._min_size = settings.validation.min_size

    @property
    def styles(self) -> list[str]:
        return list(self._stylizer.names)

    def stylize(
        self, picture: Picture, style: str | None = None, **options: Unpack[Keywords]
    ) -> Image.Image:
        """The picture in one style or blend, which a model with several must be told."""
        (drawn,) = self.stylize_all(picture, [self._only(style).name], **options).values()
        return drawn

    def stylize_all(
        self, picture: Picture, styles: Sequence[str] | None = None, **options: Unpack[Keywords]
    ) -> dict[str, Image.Image]:
        """The picture in these styles, or in all, by name."""
        chosen = styles_named(self._stylizer, styles)
        still, note = stills.prepare(
            self._stylizer, self._framer, *open_picture(picture), self._checked(options), self._min_size
        )  # fmt: skip
        if note:
            log.warning("%s", note)
        return {style.name: still.draw(style) for style in chosen}

    def stylize_video(
        self, video: PathLike, out: PathLike, style: str | None = None, **options: Unpack[Keywords]
    ) -> None:
        """Writes a video as an MP4 file, or an animation as a GIF."""
        from polystyle.components.drawing import clips, films

        chosen, clip, file = self._only(style), clips.open_clip(Path(video)), Path(out)
        if clip is None:
            raise UsageError(f"{video} is a still picture. Use `stylize`.")
        if file.suffix != clip.suffix or file.resolve() == Path(video).resolve():
            raise UsageError(
                f"The result of {video} needs a name of its own, ending in {clip.suffix}."
            )
        film = films.Film(
            self._stylizer, self._framer, clip, self._checked(options), self._min_size
        )
        if film.note:
            log.warning("%s", film.note)
        outputs.write_files(file.parent, {file.name: film.draw(chosen)})

    def _only(self, style: str | None) -> Style:
        if style is None and len(self.styles) > 1:
            raise UsageError(f"Name one of the model's styles: {', '.join(self.styles)}.")
        return styles_named(self._stylizer, None if style is None else [style])[0]

    def _checked(self, keywords: Keywords) -> Options:
        options = Options(**keywords)
        options.check_for(self._stylizer)
        return options


def open_picture(picture: Picture) -> tuple[Image.Image, Path | None]:
    if isinstance(picture, Image.Image):
        return pictures.as_seen(picture.copy()), None
    return pictures.read_picture(Path(picture)), Path(picture)
