"""Reading some of a user's pictures into memory, cut as a prior wants them."""

from collections.abc import Sequence
from logging import getLogger
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from polystyle.components.support import pictures
from polystyle.components.support.framing import Framer
from polystyle.components.support.progress import track
from polystyle.components.support.settings import Settings
from polystyle.components.support.sources import fetched
from polystyle.model.errors import PictureError, PolystyleError
from polystyle.model.pixels import from_pillow, to_signed
from polystyle.model.prior import PriorCard

log = getLogger(__name__)


class Aligned(NamedTuple):
    names: list[str]
    pictures: list[Image.Image]

    @property
    def signed(self) -> Tensor:
        return to_signed(torch.stack([from_pillow(picture) for picture in self.pictures]))


def read_aligned(
    addresses: Sequence[str], prior: PriorCard, settings: Settings, most: int
) -> tuple[Aligned, int]:
    """The first `most` that can be used, and how many could not."""
    framer, found, skipped = Framer(settings.align, prior), Aligned([], []), 0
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
