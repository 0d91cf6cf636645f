"""The style-mixing set: each reference's shape under many random appearances."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from polystyle.model.multistyle import masks
from polystyle.model.networks.generator import Generator


@dataclass(frozen=True)
class MixingSet:
    """Stored as its factors, so that it does not grow with styles times draws."""

    codes: Tensor  # the references' W+ [pictures, w_rows, w_dim]
    drawn: Tensor  # random W [draws, w_dim]
    offsets: Tensor  # [pictures]: where in the draws each starts
    random: Tensor  # bool [S rows]: the mask

    @classmethod
    def make(
        cls, generator: Generator, codes: Tensor, draws: int, seed: int, mask: str = "m1"
    ) -> "MixingSet":
        offsets = torch.randint(draws, (len(codes),), generator=torch.Generator().manual_seed(seed))
        random = torch.zeros(len(generator.layers), dtype=torch.bool, device=codes.device)
        random[masks.random_rows(mask, generator.spec.size)] = True
        return cls(codes, generator.usual_codes(draws, seed)[:, 0], offsets, random)

    def code(self, picture: int, index: int) -> Tensor:
        """A W for each layer, [1, S rows, w_dim]. The draws repeat once they run out."""
        draw = self.drawn[(int(self.offsets[picture]) + index) % len(self.drawn)]
        return draw.where(self.random[:, None], Generator.per_layer(self.codes[picture, None]))

    def any_code(self, picture: int) -> Tensor:
        """By torch's global seed alone, wherever in the set the picture stands."""
        index = int(torch.randint(len(self.drawn), ()))
        return self.code(picture, index - int(self.offsets[picture]))

    def only(self, pictures: list[int]) -> "MixingSet":
        return replace(self, codes=self.codes[pictures], offsets=self.offsets[pictures])

    def tensors(self) -> dict[str, Tensor]:
        return dict(vars(self))
