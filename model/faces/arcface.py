"""ArcFace on IR-SE50: an identity embedding of an aligned face."""

from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks import irse
from polystyle.model.ops.pixels import resize


class ArcFace(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input_layer = irse.input_layer(3, 64)
        self.body = irse.body(64, irse.IR_SE50)
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(512),
            nn.Dropout(),
            nn.Flatten(),
            nn.Linear(512 * 7 * 7, 512),
            nn.BatchNorm1d(512),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        """FFHQ-aligned pictures in -1..1 to unit vectors [B, 512]."""
        face = F.adaptive_avg_pool2d(resize(pictures, 256)[:, :, 35:223, 32:220], 112)
        return F.normalize(self.output_layer(self.body(self.input_layer(face))))
