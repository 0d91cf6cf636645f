"""Reading sets of a user's pictures: a few to be aligned, or thousands to train a network on."""

from collections.abc import Sequence
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from polystyle.components.config.settings import Settings
from polystyle.components.media.finders import framer_for
from polystyle.components.storage.sources import fetched
from polystyle.components.system.progress import track
from polystyle.model.ops.pixels import from_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.errors import PictureError, PolystyleError
from polystyle.runtime.faces import framing
from polystyle.runtime.media import pictures

log = getLogger(__name__)


class Aligned(NamedTuple):
    names: list[str]
    pictures: list[Image.Image]

    @property
    def signed(self) -> Tensor:
        return to_signed(torch.stack([from_pillow(picture) for picture in self.pictures]))


def read_aligned(
    addresses: Sequence[str], weights: str | Stylizer, settings: Settings, most: int
) -> tuple[Aligned, int]:
    """The first `most` that can be used, and how many could not."""
    framer, found, skipped = framer_for(settings.align, weights), Aligned([], []), 0
    with fetched("pictures", addresses) as given:
        sources = pictures.with_unique_names(pictures.list_sources(given.paths("pictures")))
        for source in track(sources, "reading pictures"):
            if len(found.names) == most:
                log.info("Only the first %d pictures are used.", most)
                break
            try:
                found.pictures.append(framer.align(pictures.read_picture(source.path), source.path))
                found.names.append(source.name)
            except PictureError as error:
                log.error("%s: %s", given.address_of(source.path), error)
                skipped += 1
    if not found.names:
        raise PolystyleError(f"No picture in {', '.join(addresses)} can be used.")
    return found, skipped


MIN_PICTURES = 8


def read_all(
    paths: Sequence[Path], size: int, scratch: Path, *, square: bool
) -> tuple[Tensor, int]:
    """uint8 [N, 3, size, size], backed by a file so that a large set need not fit in memory."""
    sources, count = pictures.list_sources(paths), 0
    with TemporaryFile(dir=scratch) as file:
        pixels = torch.from_numpy(
            np.memmap(file, np.uint8, "w+", shape=(len(sources), 3, size, size))
        )
    for source in track(sources, "reading pictures"):
        try:
            picture = pictures.read_picture(source.path)
            if square and picture.width != picture.height:
                raise PictureError(
                    "it is not square, so it is no aligned face. Run `polystyle align` first."
                )
            pixels[count] = from_pillow(framing.cut(picture, framing.whole(picture), size))
            count += 1
        except PictureError as error:
            log.error("%s: %s", source.path, error)
    if count < MIN_PICTURES:
        raise PolystyleError(
            f"Training needs at least {MIN_PICTURES} pictures, and thousands to be good; {count} can be used."
        )
    return pixels[:count], len(sources) - count
