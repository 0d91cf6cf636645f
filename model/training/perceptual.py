"""How unlike one fixed picture a drawing is, as the baselines measure it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import resize

TAPS = ("relu1_2", "relu2_2", "relu3_2")


class PerceptualLoss:
    """The mean squared error, plus LPIPS without its learned weights, which no model hub holds."""

    def __init__(self, vgg: Vgg, picture: Tensor) -> None:
        self.vgg, self.side = vgg, min(256, picture.shape[-1])
        self.picture, self.features = resize(picture, self.side), self._features(picture)

    def __call__(self, drawn: Tensor) -> Tensor:
        """For [1, 3, size, size] in -1..1."""
        pairs = zip(self._features(drawn), self.features, strict=True)
        gaps = torch.stack([(a - b).square().sum(1).mean() for a, b in pairs])
        return F.mse_loss(resize(drawn, self.side).float(), self.picture) + gaps.mean()

    def _features(self, picture: Tensor) -> list[Tensor]:
        seen = resize(picture, min(256, picture.shape[-1] // 2))
        return [F.normalize(maps.float(), eps=1e-3) for maps in self.vgg(seen, TAPS)]
