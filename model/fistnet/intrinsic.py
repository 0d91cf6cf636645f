"""The intrinsic path: the prior's generator, tuned to a set of pictures."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.backbone import Backbone
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.fistnet import offset
from polystyle.model.fistnet.adversary import PatchAdversary, WholeAdversary
from polystyle.model.fistnet.paper_optimizer import PaperOptimizer
from polystyle.model.fistnet.stage import Stage, Terms, TrainingContext
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.likeness.method import ContentImage, Likeness
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import FROM_SCRATCH, RECIPES
from polystyle.model.multistyle.task import References, Task
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.ops import augment
from polystyle.model.ops.pixels import to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.checkpoints import History
from polystyle.model.training.loop import Report

NAME = "intrinsic"
HELD_SIZES = (8, 16)  # the structure loss compares the features at these
REFERENCES, ADVERSARIAL_WEIGHT = 8, 5.0


def train(
    context: TrainingContext, report: Report, checkpoint: Path | None
) -> tuple[Stylizer, History]:
    """A model of one style, which draws in the set's manner."""
    stage = _WithDetail(context) if context.recipe.detail else _AsPublished(context)
    plain = context.prior.backbone
    codes = torch.cat([plain.encoder(context.photo()) for _ in range(offset.SAMPLES)])
    moved = offset.search(
        plain.generator, context.identity, codes, context.recipe.offset_directions
    )
    history = stage.train(report, checkpoint)
    return stage.model({"offset": moved[None]}), history


def structure_loss(tuned: Generator, plain: Generator, w_plus: Tensor) -> Tensor:
    def features(generator: Generator, size: int) -> Tensor:
        return generator.draw(generator.to_s(w_plus), stop=generator.rows_up_to(size)).features

    gaps = [F.mse_loss(features(tuned, size), features(plain, size)) for size in HELD_SIZES]
    return torch.stack(gaps).mean()


class _AsPublished(Stage):
    name = NAME

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self.steps, self.generator = (
            context.recipe.intrinsic_steps,
            deepcopy(context.prior.backbone.generator),
        )
        self.adversary = WholeAdversary(context.prior.discriminator)
        self.optimizer = PaperOptimizer(self.generator.unfreeze(affines=True), context.device)
        self.optimizers = {
            "main": self.optimizer.optimizers,
            "critic": self.adversary.optimizers,
        }

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        generator, context = self.generator, self.context

        def draw(w_plus: Tensor, stop: int | None = None) -> Tensor:
            return picture_of(generator.draw(generator.to_s(w_plus), stop=stop, fresh_noise=True))

        drawn = draw(codes := generator.random_codes(count))
        held = structure_loss(generator, context.prior.backbone.generator, codes)
        yield {"adversarial": self.adversary.fooling(drawn), "structure": held}
        yield from self.adversary.own_losses(drawn, context.any_of(context.style_set, count), step)
        yield from self.optimizer.path_length(draw, codes, step)

    def finish(self) -> None:
        self.optimizer.adam.take_averages()

    def model(self, weights: dict[str, Tensor]) -> Stylizer:
        plain = self.context.prior.backbone
        parts = (self.generator, plain.encoder, plain.detail)
        backbone = Backbone(plain.architecture, *parts, editing=plain.editing)
        return Stylizer(backbone, self.context.prior.card, [NAME], weights)


class _Adversarial(Likeness):
    """The likeness recipe on a few of the set, with an adversary that knows all of it."""

    def __init__(self, task: Task, context: TrainingContext) -> None:
        super().__init__(task)
        self.context, self.adversary = (
            context,
            PatchAdversary(task.vgg, context.any_of(context.style_set, 4)),
        )
        self.optimizers["critic"] = self.adversary.optimizers

    def judge(self, style: int, drawn: Tensor, content: ContentImage) -> dict[str, Tensor]:
        real = content.targets.half.of(
            augment.jiggle(self.context.any_of(self.context.style_set), 0.02)
        )
        parts = augment.same_part(drawn.clamp(-1, 1), real)
        fooling, own = self.adversary.losses(*map(self.adversary.features, parts))
        return super().judge(style, drawn, content) | {
            "adversarial": ADVERSARIAL_WEIGHT * fooling,
            **own,
        }


class _WithDetail(Stage):
    """The layers below the detail path stay frozen, which holds the structure loss at zero."""

    name = NAME

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self.steps = context.recipe.intrinsic_steps
        prior = with_face_network(replace(context.prior, backbone=deepcopy(context.prior.backbone)))
        pixels = context.style_set[:: max(1, len(context.style_set) // REFERENCES)][:REFERENCES]
        codes = [
            prior.backbone.encoder(to_signed(one.to(context.device))) for one in pixels.split(1)
        ]
        mixing = MixingSet.make(prior.backbone.generator, torch.cat(codes), 500, context.seed)
        recipe = replace(
            RECIPES["likeness"],
            steps=max(1, self.steps),
            generator_rate=FROM_SCRATCH["generator_rate"],
        )
        references, base = References(pixels, [0] * len(pixels), mixing), head_start.begin(prior)
        task = Task(prior, references, recipe, context.seed, context.vgg, base=base)
        self.method = _Adversarial(task, context)
        self.optimizers = self.method.optimizers

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        yield self.method.losses(0, step * self.batch + int(torch.randint(self.batch, ())), [0])

    def update(self, step: int) -> None:
        self.method.update(step)
        self.optimizers["critic"].step()

    def model(self, weights: dict[str, Tensor]) -> Stylizer:
        prior = self.method.task.prior
        return Stylizer(prior.backbone, prior.card, [NAME], self.method.learned() | weights)
