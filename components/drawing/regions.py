"""The parts of a face that a user can give styles of their own."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from polystyle.components.media import pictures
from polystyle.model.errors import PictureError, UsageError
from polystyle.model.faces import alignment, regions
from polystyle.model.faces.bisenet import BiSeNet
from polystyle.model.faces.frame import Frame
from polystyle.model.faces.parsing import Parsed
from polystyle.model.weights import fetch, published, records

Region = str | Image.Image  # by name, or the user's own grey mask
MOST_REGIONS, MASK_SIDE = 32, 2048


def parse(texts: Sequence[str]) -> dict[str, str]:
    """From `hair=ink`. Either side may hold an equals sign of its own."""
    found: dict[str, str] = {}
    for text in texts:
        if "=" not in text:
            raise UsageError(f"--region takes REGION=STYLE, such as hair=ink, not '{text[:200]}'.")
        cuts = [
            (text[:n].strip(), text[n + 1 :].strip()) for n, c in enumerate(text[:500]) if c == "="
        ]
        region, style = next((cut for cut in cuts if _is_file(cut[0])), text.split("=", 1))
        if found.setdefault(region.strip(), style.strip()) != style.strip():
            raise UsageError(
                f"The region {region} is given two styles. For a blend, write ink+oil."
            )
    return found


def _is_file(text: str) -> bool:
    return len(text.encode(errors="replace")) < 256 and Path(text).is_file()


def find(text: str, faces: bool) -> Region:
    if (name := text.casefold()) in regions.REGIONS:
        if not faces:
            raise UsageError(f"This model draws no faces, so it has no '{name}'. Give a mask file.")
        return name
    if not Path(text[:1000]).suffix:
        raise UsageError(
            f"There is no region '{text[:200]}'. Give a mask file, or one of {', '.join(regions.REGIONS)}."
        )
    try:
        return _read_mask(Path(text))
    except PictureError as error:
        raise UsageError(f"The mask {text[:200]} cannot be used: {error}") from error


def _read_mask(path: Path) -> Image.Image:
    """White is the region. On a transparent layer, whatever is painted is."""
    with pictures.opened(path) as stored:
        if stored.has_transparency_data:
            painted = ImageOps.exif_transpose(stored).convert("RGBA").getchannel("A")
            if painted.getextrema()[0] != 255:
                return painted
        return pictures.as_seen(stored).convert("L")


def rank(region: Region) -> int:
    """Where regions overlap, the higher shows."""
    return [*regions.REGIONS, None].index(region if isinstance(region, str) else None)


@cache
def _parser(file: Path, device: torch.device) -> BiSeNet:
    return published.read_bisenet(file).to(device)


class Masks:
    def __init__(
        self, face: Tensor, parsed: Callable[[], Parsed], size: tuple[int, int], frame: Frame
    ) -> None:
        """`face` was cut by `frame` from a picture of this `size`."""
        self.face, self.parsed, self.size, self.frame = face, parsed, size, frame

    def of(self, region: Region) -> Tensor:
        """[1, 1, side, side] in 0..1, with soft edges."""
        found = self._named(region) if isinstance(region, str) else self._cut(region)
        return regions.softened(found)

    def _named(self, region: str) -> Tensor:
        if regions.REGIONS[region] and (file := fetch.find(records.BISENET)):
            return regions.by_bisenet(_parser(file, self.face.device), self.face, region)
        return regions.by_face_network(self.parsed(), self.face, region)

    def _cut(self, mask: Image.Image) -> Tensor:
        (width, height), side = self.size, self.face.shape[-1]
        alike = abs(mask.width * height - mask.height * width) <= max(*self.size, *mask.size)
        if alike and (mask.size == self.size or mask.size != (side, side)):
            ratio = min(1, 2 * side / self.frame.side, MASK_SIDE / min(self.size))
            small = mask.resize((max(1, round(width * ratio)), max(1, round(height * ratio))))
            found = alignment.warp(
                np.asarray(small),
                self.frame.scaled(ratio),
                side,
                cv2.INTER_LINEAR,
                cv2.BORDER_REFLECT,
            )
        elif mask.width == mask.height:
            found = np.array(mask.resize((side, side)))
        else:
            raise PictureError(
                f"it is {width} x {height} px and the mask {mask.width} x {mask.height}. A mask has the "
                "picture's proportions, or is square to lie on the aligned face."
            )
        return torch.from_numpy(found).to(self.face)[None, None] / 255
