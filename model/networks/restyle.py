"""The published ReStyle encoders, which look at their own drawing and correct it."""

import torch
from torch import Tensor, nn

from polystyle.model.networks import irse
from polystyle.model.networks.e4e import Head, encoder_view
from polystyle.model.networks.generator import Generator, GeneratorSpec

PASSES = 5


class ReStyle(nn.Module):
    latent_avg: Tensor

    def __init__(self, generator: GeneratorSpec, on_base: bool, letterbox: bool = False) -> None:
        """`on_base`: each row is a change to the first, as in e4e; or else not, as in pSp."""
        super().__init__()
        self.on_base, self.letterbox = on_base, letterbox
        self.input_layer = irse.input_layer(6, 64)
        self.body = irse.body(64, irse.IR_SE50)
        self.styles = nn.ModuleList(Head(4) for _ in range(generator.w_rows))
        self.decoder = Generator(generator)  # its own copy, which no style changes
        self.register_buffer("latent_avg", torch.zeros(generator.w_rows, generator.w_dim))

    def forward(self, pictures: Tensor, passes: int = PASSES) -> Tensor:
        """Pictures [B, 3, H, H] in -1..1 to W+ [B, w_rows, 512]."""
        w_plus = self.latent_avg.expand(pictures.shape[0], -1, -1)
        for _ in range(passes):
            w_plus = w_plus + self.correction(pictures, self.decoder(w_plus))
        return w_plus

    def correction(self, target: Tensor, current: Tensor) -> Tensor:
        both = torch.cat([encoder_view(x, self.letterbox) for x in (target, current)], 1)
        x = self.body(self.input_layer(both))
        first, *others = (head(x) for head in self.styles)
        return torch.stack([first, *(row + first if self.on_base else row for row in others)], 1)
