"""A reference's proportions, as a few smooth and symmetric warps of an aligned face.

Stored models depend on `MOVES`: a change needs a new format.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

# Each move's place and reach, in half frames from the middle, and which way it pushes.
MOVES = {
    "forehead width": (0.50, -0.40, 0.28, "across"),
    "cheek width": (0.52, 0.15, 0.25, "across"),
    "jaw width": (0.38, 0.58, 0.20, "across"),
    "chin length": (0.00, 0.76, 0.18, "down"),
    "brow height": (0.25, -0.22, 0.12, "down"),
    "eye spacing": (0.245, -0.06, 0.17, "across"),
    "eye size": (0.245, -0.06, 0.13, "outwards"),
    "nose length": (0.00, 0.22, 0.14, "down"),
    "mouth width": (0.17, 0.47, 0.13, "across"),
    "mouth height": (0.00, 0.47, 0.17, "down"),
}
FARTHEST = 0.4  # of a move's reach: further, and the picture could fold
FIELD_SIDE = 64


def _fields() -> Tensor:
    """[moves, 2, FIELD_SIDE, FIELD_SIDE]: how far each place goes, as (x, y), at an amount of 1."""
    line = (torch.arange(FIELD_SIDE) + 0.5) * 2 / FIELD_SIDE - 1
    y, x = torch.meshgrid(line, line, indexing="ij")
    still_rim = ((1 - x.abs()) * 6).clamp(max=1) * ((1 - y.abs()) * 6).clamp(max=1)
    fields = []
    for right, down, reach, way in MOVES.values():
        offset = torch.stack([x - right, y - down]) / reach
        push = {"across": torch.tensor([1, 0]), "down": torch.tensor([0, 1])}.get(way)
        field = (offset if push is None else push.view(2, 1, 1)) * (
            -offset.square().sum(0) / 2
        ).exp()
        mirrored = field.flip(2) * torch.tensor([-1, 1]).view(2, 1, 1)
        fields.append(FARTHEST * reach * still_rim * (field + mirrored if right else field))
    return torch.stack(fields)


_FIELDS = _fields()


def reshape(maps: Tensor, amounts: Tensor, mode: str = "bicubic") -> Tensor:
    """Square maps [B, C, H, W], with each move made by its amount [B, moves] in -1..1."""
    side, fields = maps.shape[-1], _FIELDS.to(maps.device)
    flow = (amounts @ fields.flatten(1)).unflatten(1, fields.shape[1:])
    flow = F.interpolate(flow, (side, side), mode="bilinear")
    line = (torch.arange(side, device=maps.device) + 0.5) * 2 / side - 1
    places = torch.stack([line.expand(side, -1), line[:, None].expand(-1, side)])
    return F.grid_sample(maps, (places - flow).permute(0, 2, 3, 1), mode, "border", False)
