"""The person who is being drawn: their photo with its parts, which all styles share."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.faces.mesh import SKIN
from polystyle.model.faces.parsing import Parsed, along_edges
from polystyle.model.ops.maps import blur, luma, mean_in, ramp
from polystyle.model.ops.pixels import resize
from polystyle.model.strokes.search import SIDE


class ContentMaps(NamedTuple):
    maps: Tensor  # [B, 3 + parts, SIDE, SIDE] in 0..1: the photo, then the fields of `Parts`
    mesh: Tensor  # [B, points, 2]
    traits: Tensor  # [B, 2]: as `Parsed` has them


class Parts(NamedTuple):
    """Each is [B, 1, SIDE, SIDE] in 0..1."""

    person: Tensor
    flesh: Tensor  # the skin, with the features in it
    hair: Tensor  # with a beard and a hat
    lips: Tensor
    teeth: Tensor
    eyes: Tensor
    brows: Tensor
    glasses: Tensor
    face: Tensor  # from the hairline to the chin
    cover: Tensor

    @property
    def skin(self) -> Tensor:
        return (self.flesh - self.lips - self.teeth - self.eyes - self.brows).clamp(min=0.0)

    @property
    def main_skin(self) -> Tensor:
        """With the face counting for most, as the neck is often in shadow."""
        return self.skin * (0.3 + self.face)

    @property
    def clothes(self) -> Tensor:
        return (self.person - self.flesh - self.hair).clamp(min=0.0)


def content_of(pictures: Tensor, parsed: Parsed) -> ContentMaps:
    """Aligned pictures [B, 3, size, size] in -1..1."""
    photo, share = (resize(pictures, SIDE) + 1) / 2, parsed.share
    features = share("lips", "teeth", "whites", "irises", "brows")
    # Stubble is shading on the skin. Only a beard that stands out from it is painted as hair.
    small = blur(resize(photo, features.shape[-1]), 2)
    skin = mean_in(small, share("face").square())
    unlike = (small - skin).abs().sum(1, keepdim=True) / (luma(skin) + 0.05)
    beard = share("beard") * ramp(mean_in(unlike, share("beard").square()), 0.85, 1.1)
    flesh = share(*SKIN, "cover", "beard") - beard + features
    broad = [1 - share("background"), flesh, share("hair", "hat") + beard]
    fine = [
        share("lips"), share("teeth"), share("whites", "irises"), share("brows"), share("glasses"),
        share("face", "nose", "beard") + features, share("cover"),
    ]  # fmt: skip
    edged = along_edges(ramp(torch.cat(broad, 1), 0.15, 0.85), photo)
    maps = torch.cat([photo, edged, resize(torch.cat(fine, 1), SIDE)], 1)
    return ContentMaps(maps, parsed.mesh[..., :2], parsed.traits)
