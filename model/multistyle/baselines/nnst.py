"""Neural Neighbor Style Transfer (Kolkin et al., 2022), which needs no generator and knows no faces.

Each of a picture's VGG16 features is replaced by its nearest in the reference, and the picture is
optimised to have those, from coarse to fine. The authors' optional recolouring is left out.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.vgg import imagenet_normalize
from polystyle.model.ops import hardware
from polystyle.model.ops.pixels import resize
from polystyle.model.ops.winograd import conv3x3
from polystyle.model.training.loop import Report

STEPS, RATE, SCALES, OWN_SHARE = 200, 0.004, 4, 0.25
MATCHED_SIDE = 64  # in the last pass, larger maps are thinned out to this
BLOCKS = (
    (0, 2),
    (5, 7),
    (10, 12, 14),
    (17, 19, 21),
)  # VGG16's convolutions, by torchvision's index


class Nnst(nn.Module):
    def __init__(self, vgg16: Path) -> None:
        super().__init__()
        with safe_open(vgg16, "pt") as file:
            for name in (
                f"{n}.{part}" for block in BLOCKS for n in block for part in ("weight", "bias")
            ):
                self.register_buffer(name.replace(".", "_"), file.get_tensor(f"features.{name}"))

    def forward(self, picture: Tensor, reference: Tensor, steps: int, report: Report) -> Tensor:
        """Two square pictures [1, 3, size, size] in -1..1, to the first in the second's style."""
        hardware.keep_freed_memory()
        sides = [picture.shape[-1] >> scale for scale in reversed(range(SCALES))]
        drawn, done = resize(picture, sides[0]), 0

        def descend(start: Tensor, loss: Callable[[Tensor], Tensor]) -> Tensor:
            nonlocal done
            changes = [
                torch.zeros_like(resize(start, 1 << n), requires_grad=True)
                for n in range(1, start.shape[-1].bit_length())
            ]
            optimizer = torch.optim.Adam(changes, RATE)
            for _ in range(steps):
                optimizer.zero_grad()
                loss(start + _collapsed(changes)).backward()
                optimizer.step()
                report(done := done + 1, (SCALES + 1) * steps, {})
            return (start + _collapsed(changes)).detach()

        for side in sides:
            own, drawn = resize(picture, side), resize(drawn, side)
            with_lines = drawn + own - resize(resize(own, side // 2), side)
            guide = own if side == sides[0] else own.lerp(with_lines, OWN_SHARE)
            palette = torch.cat([self._columns(one) for one in _turns(resize(reference, side))])
            wanted = palette[_nearest(_centred(self._columns(guide)), _centred(palette))]
            drawn = descend(drawn, partial(self._distance_to, wanted))

        layers = self._maps(torch.cat(_turns(reference)))

        @cache
        def palette_of(layer: int, *grid: int) -> Tensor:
            return _thinned(layers[layer], *grid)

        def split_loss(x: Tensor) -> Tensor:
            terms = []
            for layer, maps in enumerate(self._maps(x)):
                stride = max(1, maps.shape[-1] // MATCHED_SIDE)
                grid = (stride, *torch.randint(stride, (2,)).tolist())
                found, theirs = _thinned(maps, *grid), palette_of(layer, *grid)
                terms.append(1 - (found * theirs[_nearest(found, theirs)]).sum(1).mean())
            return torch.stack(terms).sum()

        return descend(drawn, split_loss).clamp(-1, 1)

    def _distance_to(self, wanted: Tensor, picture: Tensor) -> Tensor:
        return 1 - F.cosine_similarity(self._columns(picture), wanted).mean()

    def _maps(self, pictures: Tensor) -> list[Tensor]:
        x = imagenet_normalize(pictures).contiguous(memory_format=torch.channels_last)
        maps: list[Tensor] = []
        for block in BLOCKS:
            x = F.max_pool2d(x, 2) if maps else x
            for n in block:
                x = conv3x3(x, self.get_buffer(f"{n}_weight"), self.get_buffer(f"{n}_bias")).relu_()
                maps.append(x)
        return maps

    def _columns(self, picture: Tensor) -> Tensor:
        """Every layer's features at a quarter of the picture's size, [positions, 2688]."""
        side = picture.shape[-1] // 4
        maps = (F.interpolate(m, side, mode="bilinear") / m.shape[1] for m in self._maps(picture))
        return torch.cat([_points(one) for one in maps], 1)


def _collapsed(levels: list[Tensor]) -> Tensor:
    total = levels[0]
    for level in levels[1:]:
        total = level + resize(total, level.shape[-1])
    return total


def _turns(picture: Tensor) -> list[Tensor]:
    return [picture.rot90(turns, (2, 3)) for turns in range(4)]


def _points(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _centred(points: Tensor) -> Tensor:
    return F.normalize(points - points.mean(0))


def _thinned(maps: Tensor, stride: int, top: int, left: int) -> Tensor:
    return _centred(_points(maps[:, :, top::stride, left::stride]))


def _nearest(points: Tensor, among: Tensor) -> Tensor:
    """For each unit vector [N, C], the index of the most like it [M, C]."""
    parts = points.detach().split(512)
    if points.is_cpu:  # NumPy's `argmax` is vectorised, and PyTorch's is not
        return torch.cat([torch.from_numpy((x.numpy() @ among.numpy().T).argmax(1)) for x in parts])
    return torch.cat([(some @ among.T).argmax(1) for some in parts])
