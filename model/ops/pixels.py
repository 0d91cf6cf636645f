"""Small conversions between the forms that a batch of pictures takes."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F


def to_signed(pixels: Tensor) -> Tensor:
    """uint8 to float32 in -1..1."""
    return pixels.float() / 127.5 - 1


def to_bytes(pictures: Tensor) -> Tensor:
    """-1..1 to uint8, clamped."""
    return ((pictures.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)


def resize(pictures: Tensor, size: int) -> Tensor:
    """Square pictures to another power-of-two size: by area going down, bilinear going up."""
    side = pictures.shape[-1]
    if side < size:
        return F.interpolate(pictures, size=(size, size), mode="bilinear")
    return pictures if side == size else F.avg_pool2d(pictures, side // size)


def mirror_out(maps: Tensor, rim: int) -> Tensor:
    return F.pad(maps, (rim,) * 4, "reflect") if rim else maps


def repeated(maps: Tensor, height: int, width: int) -> Tensor:
    """Square maps laid side by side, up to this size."""
    side = maps.shape[-1]
    return maps.repeat(1, 1, height // side + 1, width // side + 1)[:, :, :height, :width]


def grey(pictures: Tensor) -> Tensor:
    return pictures.mean(1, keepdim=True).expand_as(pictures)


def from_pillow(picture: Image.Image) -> Tensor:
    """An RGB picture to uint8 [3, H, W]."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


def batch_of(picture: Image.Image) -> Tensor:
    """An RGB picture to [1, 3, H, W] in -1..1."""
    return to_signed(from_pillow(picture))[None]


def to_pillow(picture: Tensor) -> Image.Image:
    """[3, H, W], uint8 or in -1..1, to an RGB picture."""
    pixels = picture if picture.dtype == torch.uint8 else to_bytes(picture)
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())
