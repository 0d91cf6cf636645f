"""Picture files as tensors."""

from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model.ops.pixels import from_pillow
from polystyle.runtime.media.pictures import read_picture


def read_stack(paths: Iterable[Path]) -> Tensor:
    """Pictures of one size as uint8 [N, 3, H, W]."""
    return torch.stack([from_pillow(read_picture(path)) for path in paths])
