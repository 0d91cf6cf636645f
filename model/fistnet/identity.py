"""Whose face a picture shows, as a unit vector that a loss can follow."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.arcface import ArcFace
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import grey, resize


@dataclass(frozen=True)
class IdentityEmbedding:
    """ArcFace if it is at hand, and else the layout of VGG's features on the face."""

    vgg: Vgg
    arcface: ArcFace | None = None

    def __call__(self, faces: Tensor) -> Tensor:
        """Aligned faces in -1..1 to [B, N]."""
        if self.arcface:
            return self.arcface(grey(faces)).float()
        (maps,) = self.vgg(grey(resize(faces, 128))[..., 24:112, 28:100], ["relu3_1"])
        return F.normalize(F.instance_norm(maps.float(), eps=0.1).flatten(1))

    def distance(self, faces: Tensor, others: Tensor) -> Tensor:
        """[B]: 1 - the cosine."""
        return 1 - (self(faces) * self(others)).sum(1)
