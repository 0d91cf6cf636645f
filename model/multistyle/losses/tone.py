"""A drawing's darks and lights."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.unpaired import (
    StyleFeatures,
    TrainingSample,
    UnpairedTerm,
    points_of,
    reduced,
)
from polystyle.model.ops import augment
from polystyle.model.ops.halves import Half


class Tone(UnpairedTerm):
    """Eyes stay dark and teeth light, in the colours of the reference's face, not its background."""

    def __init__(self, reference: StyleFeatures) -> None:
        self.skin = _dark_to_light(_inner_face(reference.picture, Half.BOTH))

    def __call__(self, drawn: TrainingSample) -> Tensor:
        half = drawn.targets.half
        ranks = _inner_face(drawn.targets.face, half).mean(1).argsort().argsort()
        wanted = self.skin[ranks * len(self.skin) // len(ranks)]
        miss = (_inner_face(drawn.picture, half) - wanted).square().sum(1)
        return (miss + 1e-3).sqrt().mean() / (self.skin.std(0).mean() + 0.1)


class Overshoot(UnpairedTerm):
    """What lies past black or white is cut off, so no other term can bring it back."""

    def __call__(self, drawn: TrainingSample) -> Tensor:
        return (drawn.unclamped.abs() - 1).relu().mean()


def _inner_face(picture: Tensor, half: Half) -> Tensor:
    """The colours [N, 3] from brow to chin, at 128 px."""
    small = reduced(picture, picture.shape[2])
    return points_of(small)[half.of(augment.oval(small.mT, 0.38, 0.48)).flatten() > 0.5]


def _dark_to_light(colours: Tensor) -> Tensor:
    """The colours in order of lightness, each with the average hue of its neighbours in that order."""
    ordered = colours[colours.mean(1).argsort()]
    hues = F.avg_pool1d(ordered.T, 61, stride=1, padding=30, count_include_pad=False).T
    return hues + (ordered - hues).mean(1, keepdim=True)
