"""The detail path: what a code cannot hold, added to the generator's feature maps."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.generator import GeneratorSpec
from polystyle.model.ops import colour
from polystyle.model.ops.pixels import mirror_out

# The S rows whose inputs take the maps. The 32 px map carries shapes, the 64 px map fine lines.
ROW_32, ROW_64 = 11, 12
PERSON = -1  # among the maps, the one that says where the person is. No row takes it as it stands


def margin_at(size: int) -> int:
    """A style is drawn this many pixels past each edge and then trimmed, or padding would leave a band."""
    return size // 32


class DetailEncoder(nn.Module):
    def __init__(self, generator: GeneratorSpec, width: int) -> None:
        super().__init__()
        self.width, self.cell = width, generator.size // 64
        self.stem = nn.Conv2d(3 * self.cell**2, width, 1)
        self.near = nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate")
        self.out_64 = nn.Conv2d(width, generator.widths[4], 1)
        self.down = nn.Conv2d(width, 2 * width, 2, stride=2)
        self.wide = nn.ModuleList(
            nn.Conv2d(2 * width, 2 * width, 3, padding=step, dilation=step) for step in (1, 2)
        )
        self.out_32 = nn.Conv2d(2 * width, generator.widths[3], 1)

    def forward(self, pictures: Tensor, margin: int = 0) -> dict[int, Tensor]:
        """Pictures [B, 3, size, size] in -1..1 to a map for each of the two rows.

        It sees only the pattern, so colour has to come from the fine rows, where a style can act.
        """
        return self.of_pattern(colour.split(pictures)[0], margin)

    def of_pattern(self, pattern: Tensor, margin: int) -> dict[int, Tensor]:
        """The pattern's sides may be any multiples of two cells."""
        cells = F.pixel_unshuffle(mirror_out(pattern, margin), self.cell)
        fine = self.stem(cells.contiguous(memory_format=torch.channels_last))
        fine = fine + F.leaky_relu(self.near(fine), 0.2)
        coarse = self.down(fine)
        for conv in self.wide:
            coarse = coarse + F.leaky_relu(conv(coarse), 0.2)
        return {ROW_32: self.out_32(coarse), ROW_64: self.out_64(fine)}
