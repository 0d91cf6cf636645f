"""The unpaired loss, on other faces: each must take on the reference's look and stay itself.

Half a face is drawn, and seen twice: from afar, at 128 px, and near, in one crop at full size.
Pictures are [1, 3, H, W] in -1..1, and `far` and `near` are VGG's maps at `TAPS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import margin_at
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.halves import Half

TAPS = ("relu1_1", "relu2_1", "relu3_1")
CELL = 4  # pixels to one position of the deepest tap
FAR_SIZE, NEAR_SHAPE = 128, (96, 64)


class StyleFeatures:
    """All of it is seen near. It is large, so a term keeps only what it needs."""

    def __init__(self, picture: Tensor, person: Tensor, vgg: Vgg) -> None:
        self.picture, self.afar, self.person = picture, from_afar(picture), from_afar(person)
        self.far, self.near = vgg(self.afar, TAPS), vgg(picture, TAPS)


class ContentTargets:
    """Half of a face, prepared once for all the styles that will draw it."""

    def __init__(self, face: Tensor, person: Tensor, half: Half, vgg: Vgg) -> None:
        self.half, self.face = half, half.of(face)
        # A shifting view keeps VGG's pooling from printing its grid on the drawings.
        self.shift: list[int] = torch.randint(-3, 4, (2,)).tolist()
        (self.features,) = vgg(from_afar(self.face, self.shift), TAPS[-1:])
        self.person = from_afar(half.of(person), self.shift)


class TrainingSample:
    """One style's drawing of half a content image.

    `picture` is it at full size, `unclamped` the same before it is cut to -1..1, and `afar` it reduced.
    """

    def __init__(self, drawn: Tensor, targets: ContentTargets, vgg: Vgg) -> None:
        self.unclamped, self.picture, self.targets = drawn, drawn.clamp(-1, 1), targets
        self.afar = from_afar(self.picture, targets.shift)
        margin, sides = margin_at(drawn.shape[2]), zip(drawn.shape[2:], NEAR_SHAPE, strict=True)
        self.corner = [
            int(torch.randint(margin, side - margin - own + 1, ())) for side, own in sides
        ]
        self.far, self.near = vgg(self.afar, TAPS), vgg(near_part(self.picture, self.corner), TAPS)


class UnpairedTerm(ABC):
    """A term of the unpaired loss. There is one of it for each reference."""

    probe_weights: Sequence[Tensor] = ()  # weights of its own, which climb it

    def __init__(self, reference: StyleFeatures) -> None:  # noqa: B027
        pass

    @abstractmethod
    def __call__(self, drawn: TrainingSample) -> Tensor: ...


def near_part(maps: Tensor, corner: Sequence[int], cell: int = 1) -> Tensor:
    top, left, height, width = (pixels // cell for pixels in (*corner, *NEAR_SHAPE))
    return maps[:, :, top : top + height, left : left + width]


def reduced(picture: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(picture, size // FAR_SIZE)


def from_afar(picture: Tensor, shift: Sequence[int] = (0, 0)) -> Tensor:
    """Reduced, and without the rim that a finished drawing loses."""
    size, margin = picture.shape[2], margin_at(picture.shape[2])
    rows, columns = (slice(margin + n, n - margin) for n in shift)
    return reduced(picture[:, :, rows, columns], size)


def points_of(maps: Tensor) -> Tensor:
    """[1, C, H, W] to [H * W, C]."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)
