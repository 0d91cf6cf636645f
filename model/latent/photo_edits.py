"""Making an edit of the code show in a photograph.

With the detail path on, the photograph decides the picture and the code hardly counts. So the code is
drawn by itself, before and after, and the photograph is moved and changed as that drawing was.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.backbone import Backbone
from polystyle.model.ops.pixels import resize, to_bytes

STAGES, SIDE = 4, 256  # motion is followed in small stages, at this size
RIM = 0.12  # of the half side. Nothing moves at the edge, so that the face still fits its picture


class PhotoEdit(NamedTuple):
    motion: Tensor  # [1, 2, SIDE, SIDE], in half sides: where each pixel comes from
    rest: Tensor  # [1, 3, SIDE, SIDE]: what no motion explains, such as teeth

    def applied_to(self, picture: Tensor) -> Tensor:
        motion, rest = (resize(part, picture.shape[-1]) for part in self)
        return (_moved(picture, motion) + rest).clamp(-1, 1)


def change_of(backbone: Backbone, w_plus: Tensor, edit: Tensor) -> PhotoEdit:
    """What adding `edit` to the code [1, w_rows, w_dim] does to its picture."""
    codes = (w_plus + edit * stage / STAGES for stage in range(STAGES + 1))
    drawn = [resize(backbone.draw_plain(code).clamp(-1, 1), SIDE) for code in codes]
    motion = torch.zeros_like(drawn[0][:, :2])
    for before, after in pairwise(drawn):
        step = _motion(before, after)
        motion = step + _moved(motion, step)
    line = ((1 - torch.linspace(-1, 1, SIDE, device=w_plus.device).abs()) / RIM).clamp(max=1)
    inside = line * line[:, None]
    return PhotoEdit(motion * inside, (drawn[-1] - _moved(drawn[0], motion)) * inside)


def _motion(before: Tensor, after: Tensor) -> Tensor:
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    first, second = (to_bytes(x[0].mean(0)).cpu().contiguous().numpy() for x in (after, before))
    flow = finder.calc(first, second, None)  # type: ignore[call-overload]
    return torch.from_numpy(flow).permute(2, 0, 1)[None].to(before.device) * 2 / SIDE


def _moved(maps: Tensor, motion: Tensor) -> Tensor:
    still = F.affine_grid(torch.eye(2, 3, device=maps.device)[None], list(maps.shape), False)
    return F.grid_sample(maps, still + motion.permute(0, 2, 3, 1), "bicubic", "border", False)
