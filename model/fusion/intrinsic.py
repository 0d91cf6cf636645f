"""The intrinsic path: the prior's generator, tuned to a set of pictures."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment
from polystyle.model.backbone import Backbone
from polystyle.model.faces.bundled import with_face_network
from polystyle.model.finetune import head_start
from polystyle.model.finetune.methods.likeness import Likeness, Sitter
from polystyle.model.finetune.recipe import FROM_SCRATCH, RECIPES
from polystyle.model.finetune.task import References, Task
from polystyle.model.fusion import offset
from polystyle.model.fusion.adversary import PatchAdversary, WholeAdversary
from polystyle.model.fusion.paper_descent import PaperDescent
from polystyle.model.fusion.stage import History, Stage, Terms, Workshop
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.pixels import to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import Report

NAME = "intrinsic"
HELD_SIZES = (8, 16)  # the structure loss compares the features at these
REFERENCES, ADVERSARIAL_WEIGHT = 8, 5.0


def train(shop: Workshop, report: Report, checkpoint: Path | None) -> tuple[Stylizer, History]:
    """A model of one style, which draws in the set's manner."""
    stage = _WithDetail(shop) if shop.recipe.detail else _AsPublished(shop)
    plain = shop.prior.backbone
    codes = torch.cat([plain.encoder(shop.photo()) for _ in range(offset.SAMPLES)])
    moved = offset.search(plain.generator, shop.identity, codes, shop.recipe.offset_directions)
    history = stage.train(report, checkpoint)
    return stage.model({"offset": moved[None]}), history


def structure_loss(tuned: Generator, plain: Generator, w_plus: Tensor) -> Tensor:
    def features(generator: Generator, size: int) -> Tensor:
        return generator.draw(generator.to_s(w_plus), stop=generator.rows_up_to(size)).features

    gaps = [F.mse_loss(features(tuned, size), features(plain, size)) for size in HELD_SIZES]
    return torch.stack(gaps).mean()


class _AsPublished(Stage):
    name = NAME

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self.steps, self.generator = (
            shop.recipe.intrinsic_steps,
            deepcopy(shop.prior.backbone.generator),
        )
        self.adversary = WholeAdversary(shop.prior.discriminator)
        self.descent = PaperDescent(self.generator.unfreeze(affines=True), shop.device)
        self.optimizers = {"descent": self.descent.optimizers, "critic": self.adversary.optimizers}

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        generator, shop = self.generator, self.shop

        def draw(w_plus: Tensor, stop: int | None = None) -> Tensor:
            return picture_of(generator.draw(generator.to_s(w_plus), stop=stop, fresh_noise=True))

        drawn = draw(codes := generator.random_codes(count))
        held = structure_loss(generator, shop.prior.backbone.generator, codes)
        yield {"adversarial": self.adversary.fooling(drawn), "structure": held}
        yield from self.adversary.own_losses(drawn, shop.any_of(shop.style_set, count), step)
        yield from self.descent.path_length(draw, codes, step)

    def finish(self) -> None:
        self.descent.adam.take_averages()

    def model(self, weights: dict[str, Tensor]) -> Stylizer:
        plain = self.shop.prior.backbone
        parts = (self.generator, plain.encoder, plain.detail)
        backbone = Backbone(plain.architecture, *parts, editing=plain.editing)
        return Stylizer(backbone, self.shop.prior.card, [NAME], weights)


class _Contested(Likeness):
    """The likeness recipe on a few of the set, with an adversary that knows all of it."""

    def __init__(self, task: Task, shop: Workshop) -> None:
        super().__init__(task)
        self.shop, self.adversary = shop, PatchAdversary(task.vgg, shop.any_of(shop.style_set, 4))
        self.optimizers["critic"] = self.adversary.optimizers

    def judge(self, style: int, drawn: Tensor, sitter: Sitter) -> dict[str, Tensor]:
        real = sitter.sitting.half.of(augment.jiggle(self.shop.any_of(self.shop.style_set), 0.02))
        parts = augment.same_part(drawn.clamp(-1, 1), real)
        fooling, own = self.adversary.contest(*map(self.adversary.features, parts))
        return super().judge(style, drawn, sitter) | {
            "adversarial": ADVERSARIAL_WEIGHT * fooling,
            **own,
        }


class _WithDetail(Stage):
    """The layers below the detail path stay frozen, which holds the structure loss at zero."""

    name = NAME

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self.steps = shop.recipe.intrinsic_steps
        prior = with_face_network(replace(shop.prior, backbone=deepcopy(shop.prior.backbone)))
        pixels = shop.style_set[:: max(1, len(shop.style_set) // REFERENCES)][:REFERENCES]
        codes = [prior.backbone.encoder(to_signed(one.to(shop.device))) for one in pixels.split(1)]
        mixing = MixingSet.make(prior.backbone.generator, torch.cat(codes), 500, shop.seed)
        recipe = replace(
            RECIPES["likeness"],
            steps=max(1, self.steps),
            generator_rate=FROM_SCRATCH["generator_rate"],
        )
        references, elders = References(pixels, [0] * len(pixels), mixing), head_start.begin(prior)
        task = Task(prior, references, recipe, shop.seed, shop.vgg, elders=elders)
        self.method = _Contested(task, shop)
        self.optimizers = self.method.optimizers

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        yield self.method.losses(0, step * self.batch + int(torch.randint(self.batch, ())), [0])

    def update(self, step: int) -> None:
        self.method.update(step)
        self.optimizers["critic"].step()

    def model(self, weights: dict[str, Tensor]) -> Stylizer:
        prior = self.method.task.prior
        return Stylizer(prior.backbone, prior.card, [NAME], self.method.learned() | weights)
