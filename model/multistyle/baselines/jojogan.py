"""JoJoGAN (Chong and Forsyth, 2022): the paper's loss, with a generator for each style and no STN."""

from copy import deepcopy

from torch import Tensor

from polystyle.model.multistyle.method import Multistyle
from polystyle.model.styles.code_styles import own_weights


class JoJoGan(Multistyle):
    def _start(self) -> dict[str, Tensor]:
        return {}

    def _unfreeze(self) -> list[Tensor]:
        """As released it works in W+, so the affine layers train. The paper ran it in S."""
        self.generator = deepcopy(self.generator)
        return self.generator.unfreeze(affines=self.recipe.recipe == "jojogan")

    def learned(self) -> dict[str, Tensor]:
        return own_weights(self.generator)
