"""An intrinsic model with an extrinsic path, and the styles that the two make."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.extrinsic import Extrinsic, Steering
from polystyle.model.ops.halves import Half
from polystyle.model.stylizer import Stylizer

USUAL_STRUCTURE = {"paper": 0.75, "detail": 0.5}  # the weight of the structure sites in use


def pairs(teachers: int) -> list[tuple[int, int]]:
    """A style for each: the earlier teacher gives its structure, and the later its colour."""
    return list(combinations(range(teachers), 2))


def style_names(teachers: Sequence[str]) -> list[str]:
    return [f"{teachers[first]}-{teachers[second]}" for first, second in pairs(len(teachers))]


class FistNet:
    def __init__(self, intrinsic: Stylizer, extrinsic: Extrinsic) -> None:
        self.intrinsic, self.weights = intrinsic, intrinsic.named(intrinsic.bank)
        self.device, self.generator = intrinsic.bank.device, intrinsic.backbone.generator
        self.extrinsic = extrinsic.to(self.device)

    def rows(self, structure: float = 1, colour: float = 1) -> Tensor:
        """[1, w_rows]: a weight for each site."""
        sites = torch.arange(len(self.extrinsic.blocks), device=self.device)[None]
        return torch.where(sites < self.extrinsic.spec.split, float(structure), float(colour))

    def gate(self, pair: tuple[int, int]) -> Tensor:
        chosen = torch.tensor([pair], device=self.device)
        return F.one_hot(chosen, self.extrinsic.spec.teachers).float()

    def draw(
        self,
        encoded: tuple[Tensor, Mapping[int, Tensor]],
        code: Tensor,
        rows: Tensor,
        half: Half = Half.BOTH,
    ) -> Tensor:
        """A face under a style's code, in about -1..1."""
        steering = self.steer(encoded[0], code, rows)
        return self.intrinsic.draw_steered(steering, encoded[1], self.weights, half=half)

    def steer(self, w_plus: Tensor, code: Tensor, rows: Tensor) -> Steering:
        with torch.autocast(self.device.type, enabled=False):
            moved = w_plus.float() + self.weights["offset"]
            return self.extrinsic(moved, code.float(), rows.expand(len(w_plus), -1))

    def model(self, teachers: Sequence[str]) -> Stylizer:
        own, every = self.intrinsic, pairs(len(teachers))
        usual = USUAL_STRUCTURE["detail" if own.uses_detail else "paper"]
        weights = self.weights | {"fuse.rows": self.rows(usual)}
        styles = {key: torch.cat([value] * len(every)) for key, value in weights.items()}
        styles["fuse.gate"] = torch.cat([self.gate(pair) for pair in every])
        backbone = own.backbone.with_extrinsic(self.extrinsic)
        return Stylizer(backbone, own.prior, style_names(teachers), styles)
