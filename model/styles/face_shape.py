"""Giving a face a reference's proportions, in training and in `generator.onnx`."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.runtime.drawing.face_shape import FIELDS


def reshape(maps: Tensor, amounts: Tensor, mode: str = "bicubic") -> Tensor:
    """Square maps [B, C, H, W], with each move made by its amount [B, moves] in -1..1."""
    side, fields = maps.shape[-1], torch.as_tensor(FIELDS, device=maps.device)
    flow = (amounts @ fields.flatten(1)).unflatten(1, fields.shape[1:])
    flow = F.interpolate(flow, (side, side), mode="bilinear")
    line = (torch.arange(side, device=maps.device) + 0.5) * 2 / side - 1
    places = torch.stack([line.expand(side, -1), line[:, None].expand(-1, side)])
    return F.grid_sample(maps, (places - flow).permute(0, 2, 3, 1), mode, "border", False)
