"""The style-mixing set: each reference's shape under many random appearances."""

from dataclasses import dataclass

import torch
from torch import Tensor

from polystyle.model import tensor_files
from polystyle.model.networks.generator import FIRST_FINE_S_ROW, Generator


@dataclass(frozen=True)
class MixingSet:
    """Stored as its factors, so that it does not grow with styles times draws."""

    kept: list[Tensor]  # the references' coarse S rows, each [styles, width]
    drawn: list[Tensor]  # random fine S rows, each [draws, width]
    offsets: Tensor  # [styles]: where in the draws each style starts

    @classmethod
    def make(cls, generator: Generator, s: list[Tensor], draws: int, seed: int) -> "MixingSet":
        """`s` holds the references' S rows."""
        # Generators under 64 px have no fine rows, so their last two stand in.
        boundary = min(FIRST_FINE_S_ROW, len(s) - 2)
        random = torch.Generator().manual_seed(seed)
        z = torch.randn(draws, generator.spec.w_dim, generator=random).to(s[0].device)
        offsets = torch.randint(draws, (len(s[0]),), generator=random)
        return cls(s[:boundary], generator.to_s(generator.map(z))[boundary:], offsets)

    def code(self, style: int, index: int) -> list[Tensor]:
        """S rows, each [1, width]. The draws repeat once they run out."""
        draw = (int(self.offsets[style]) + index) % len(self.drawn[0])
        return [row[style, None] for row in self.kept] + [row[draw, None] for row in self.drawn]

    def only(self, references: list[int]) -> "MixingSet":
        return MixingSet(
            [row[references] for row in self.kept], self.drawn, self.offsets[references]
        )

    def tensors(self) -> dict[str, Tensor]:
        parts = {"kept": numbered(self.kept), "drawn": numbered(self.drawn)}
        return tensor_files.nest(parts) | {"offsets": self.offsets}

    @classmethod
    def of(cls, tensors: dict[str, Tensor]) -> "MixingSet":
        return cls(rows_of(tensors, "kept"), rows_of(tensors, "drawn"), tensors["offsets"])


def numbered(rows: list[Tensor]) -> dict[str, Tensor]:
    return {f"{index:02d}": row for index, row in enumerate(rows)}


def rows_of(tensors: dict[str, Tensor], name: str) -> list[Tensor]:
    return [row for _, row in sorted(tensor_files.group(tensors, name).items())]
