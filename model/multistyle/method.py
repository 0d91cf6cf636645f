"""MultiStyleGAN as published: one generator, and for each style a transform of its codes."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from polystyle.model.multistyle.losses.identity import identity_distance
from polystyle.model.multistyle.losses.totals import PairedLoss
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import Method, Task, stacked
from polystyle.model.multistyle.windows import Window
from polystyle.model.networks.generator import Generator
from polystyle.model.styles.code_styles import draw_codes, multistyle_rows
from polystyle.model.training.optimizers import Optimizers, warm_then_fall

LONE_STN_RATE = 1e-4  # with the generator frozen, an STN has all the work to do


def new_stn(generator: Generator, recipe: Recipe) -> dict[str, Tensor]:
    sides = {f"stn.{width}": width for width in generator.s_widths}
    sides = sides if recipe.space == "s" else {"stn.w": generator.spec.w_dim}
    make = torch.eye if recipe.stn_start == "identity" else torch.randn
    return {key: make(n, n)[None].to(generator.device).requires_grad_() for key, n in sides.items()}


class Multistyle(Method):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.paired = PairedLoss(task)
        self.original = deepcopy(self.generator) if task.arcface else None
        self.stns = [self._start() for _ in range(self.references.styles)]
        stns, self.tuned = [p for one in self.stns for p in one.values()], self._unfreeze()
        stn_rate = max(self.recipe.stn_rate, 0 if self.tuned else LONE_STN_RATE)
        groups: list[dict[str, Any]] = [
            {"params": self.tuned, "lr": self.recipe.generator_rate},
            {"params": stns, "lr": stn_rate},
        ]
        adam = torch.optim.Adam(groups, betas=(self.recipe.momentum, 0.99), fused=True)
        self.optimizers = {"main": Optimizers(adam)}

    def _start(self) -> dict[str, Tensor]:
        return new_stn(self.generator, self.recipe)

    def _unfreeze(self) -> list[Tensor]:
        if self.task.base:
            return []
        return self.generator.unfreeze(affines=self.recipe.space == "w+")

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        return [*self.tuned, *(p for style in styles for p in self.stns[style].values())]

    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        def draw(codes: Tensor) -> Tensor:
            return draw_codes(self.generator, self.stns[style], codes, fresh_noise=True)

        picture, on_stranger = self.references.any_of(style), self.recipe.contextual_on == "random"
        code = self.references.mixing.code(picture, step)
        if window := Window.at_random(self.recipe.window, self.backbone.size):
            s = multistyle_rows(self.generator, self.stns[style], code)
            drawn = window.draw(self.generator, s)
            wanted = self.paired.wanted(window.of(self.references.signed(picture)))
        else:
            wanted, drawn = self.paired.kept(picture), draw(code)
        if not (on_stranger or self.original):
            return self.paired(drawn, wanted)
        w_plus = self.generator.random_codes(1)
        stranger = draw(self.generator.per_layer(w_plus))
        seen = window.of(stranger) if window else stranger
        losses = self.paired(drawn, wanted, seen if on_stranger else None)
        if self.original and self.task.arcface:
            distance = identity_distance(self.task.arcface, stranger, self.original(w_plus))
            losses["identity"] = self.recipe.identity_weight * distance
        return losses

    def update(self, step: int) -> None:
        steps, fall = self.recipe.steps, self.recipe.fall
        self.optimizers["main"].step(warm_then_fall(step, steps, fall) if fall else 1)

    def learned(self) -> dict[str, Tensor]:
        return stacked(self.stns)
