"""A small e4e: a base code for all rows and a delta for each, from an IR-SE trunk."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks import irse
from polystyle.model.networks.generator import FIRST_FINE_W_ROW, GeneratorSpec
from polystyle.model.ops import colour

INPUT_SIZE = 64


class CompactEncoder(nn.Module):
    """e4e's convolutional head for each row would outweigh the whole prior; these are linear."""

    def __init__(self, generator: GeneratorSpec, width: int) -> None:
        super().__init__()
        self.generator, self.width = generator, width
        w_dim, hidden = generator.w_dim, 16 * width
        self.input_layer = irse.input_layer(12, width)
        self.body = irse.body(width, [(2 * width, 1), (4 * width, 2), (5 * width, 1)])
        self.gather = nn.Linear(16 * 5 * width, hidden)
        # A straight line from a thumbnail learns the backgrounds that a face trunk is slow to see.
        self.thumbnail = nn.Linear(3 * 16 * 16, hidden)
        self.norm = nn.BatchNorm1d(hidden)
        self.palette = nn.Sequential(
            nn.Linear(colour.PALETTE_SIZE, w_dim), nn.SiLU(), nn.Linear(w_dim, w_dim)
        )
        self.base = nn.Linear(hidden, w_dim)
        self.coarse_deltas = nn.Linear(hidden, (FIRST_FINE_W_ROW - 1) * w_dim)
        self.fine_deltas = nn.Linear(w_dim, (generator.w_rows - FIRST_FINE_W_ROW) * w_dim)

    def base_and_deltas(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Pictures in -1..1 to W [B, 1, w_dim] and deltas [B, w_rows, w_dim], row 0's being zero."""
        pattern, palette = colour.split(F.avg_pool2d(pictures, pictures.shape[-1] // INPUT_SIZE))
        if self.generator.levelled:  # the fine rows then give the whole picture's mean colour
            centre, spread = palette.chunk(2, 1)
            palette = torch.cat([centre + spread * pattern.mean((2, 3)), spread], 1)
        x = F.pixel_unshuffle(pattern, 2).contiguous(memory_format=torch.channels_last)
        x = self.gather(self.body(self.input_layer(x)).flatten(1))
        x = x + self.thumbnail(F.avg_pool2d(pattern, 4).flatten(1))
        with torch.autocast(x.device.type, enabled=False):
            shape, colours = self.norm(x.float()), self.palette(4 * palette)
            base = self.base(shape) + colours
            deltas = [torch.zeros_like(base), self.coarse_deltas(shape), self.fine_deltas(colours)]
        return base[:, None], torch.cat(deltas, 1).unflatten(1, (-1, self.generator.w_dim))

    def forward(self, pictures: Tensor) -> Tensor:
        base, deltas = self.base_and_deltas(pictures)
        return base + deltas
