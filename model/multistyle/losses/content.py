"""A drawing must keep its photo's structure."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.unpaired import CELL, TrainingSample, UnpairedTerm, points_of
from polystyle.model.ops import augment

# Structure matters most in the face. The surroundings are free to become the style's own.
FACE_WEIGHT, PERSON_WEIGHT, SURROUNDINGS_WEIGHT = 6.5, 1.0, 0.3


class Content(UnpairedTerm):
    def __call__(self, drawn: TrainingSample) -> Tensor:
        targets, features = drawn.targets, drawn.targets.features
        oval = targets.half.of(augment.oval(features.mT, 0.48, 0.58), features.shape[-1])
        weights = SURROUNDINGS_WEIGHT + FACE_WEIGHT * oval
        weights = weights + PERSON_WEIGHT * F.avg_pool2d(targets.person, CELL)[0, 0]
        gaps = (_structure(drawn.far[-1]) - _structure(features)).abs()
        return (gaps * weights.reshape(-1, 1)).mean()


def _structure(features: Tensor) -> Tensor:
    """Features with each channel's level and contrast, which are style, taken out."""
    points = points_of(features).float()
    points = points - points.mean(0)
    variance = points.square().mean(0)
    return points * (variance + 0.1 * variance.mean() + 1e-6).rsqrt()
