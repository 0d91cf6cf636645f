"""AnimeGANv2's generator, under the keys of its PyTorch release."""

from torch import Tensor, nn
from torch.nn import functional as F


def _layer(
    inputs: int, outputs: int, kernel: int = 3, *, down: bool = False, depthwise: bool = False
) -> nn.Sequential:
    return nn.Sequential(
        nn.ReflectionPad2d((0, 1, 0, 1) if down else kernel // 2),
        nn.Conv2d(
            inputs, outputs, kernel, 1 + down, groups=inputs if depthwise else 1, bias=depthwise
        ),
        nn.GroupNorm(1, outputs),
        nn.LeakyReLU(0.2, inplace=True),
    )


class _Inverted(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        wide = 2 * inputs
        self.layers = nn.Sequential(
            _layer(inputs, wide, 1),
            _layer(wide, wide, depthwise=True),
            nn.Conv2d(wide, outputs, 1, bias=False),
            nn.GroupNorm(1, outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        found = self.layers(x)
        return x + found if found.shape == x.shape else found


class AnimeGan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.block_a = nn.Sequential(_layer(3, 32, 7), _layer(32, 64, down=True), _layer(64, 64))
        self.block_b = nn.Sequential(_layer(64, 128, down=True), _layer(128, 128))
        middle = (_Inverted(inputs, 256) for inputs in (128, 256, 256, 256))
        self.block_c = nn.Sequential(_layer(128, 128), *middle, _layer(256, 128))
        self.block_d = nn.Sequential(_layer(128, 128), _layer(128, 128))
        self.block_e = nn.Sequential(_layer(128, 64), _layer(64, 64), _layer(64, 32, 7))
        self.out_layer = nn.Sequential(nn.Conv2d(32, 3, 1, bias=False), nn.Tanh())

    def forward(self, pictures: Tensor, align_corners: bool = True) -> Tensor:
        """[B, 3, H, W] in -1..1 to the same. H and W are multiples of four."""
        x = self.block_c(self.block_b(self.block_a(pictures)))
        for block in (self.block_d, self.block_e):
            x = block(F.interpolate(x, None, 2, "bilinear", align_corners))
        return self.out_layer(x)
