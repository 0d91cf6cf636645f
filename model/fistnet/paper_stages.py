"""Stages II and III as published: equations 7 and 8."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.fistnet.adversary import WholeAdversary
from polystyle.model.fistnet.network import FistNet, pairs
from polystyle.model.fistnet.paper_optimizer import PaperOptimizer
from polystyle.model.fistnet.stage import Stage, Terms, TrainingContext
from polystyle.model.fistnet.teacher_cache import TeacherCache
from polystyle.model.multistyle.losses.contextual import contextual
from polystyle.model.networks.generator import picture_of
from polystyle.model.ops.pixels import resize, to_signed

TAPS, LOSS_SIZE, BANDWIDTH = ("relu1_1", "relu2_1", "relu3_1"), 256, 0.2
ENCODED_EVERY = 4


def first_mixed_row(step: int, steps: int) -> int:
    """7 for a twelfth of the steps, 6 for another, and then 5."""
    return max(5, 7 - 12 * step // steps)


class _Published(Stage):
    def __init__(self, context: TrainingContext, fistnet: FistNet, gate: bool) -> None:
        super().__init__(context)
        self.fistnet, path = fistnet, fistnet.extrinsic.requires_grad_()
        path.branches.requires_grad_(gate)
        self.optimizer = PaperOptimizer(path.parameters(), context.device)
        self.adversary = WholeAdversary(context.prior.discriminator)
        self.optimizers = {
            "main": self.optimizer.optimizers,
            "critic": self.adversary.optimizers,
        }

    def finish(self) -> None:
        self.optimizer.adam.take_averages()

    def draw(self, code: Tensor, content: Tensor, stop: int | None = None) -> Tensor:
        generator, found = (
            self.fistnet.generator,
            self.fistnet.steer(content, code, self.fistnet.rows()),
        )
        return picture_of(
            generator.draw(generator.to_s(found.w_plus), stop=stop, sites=found.sites)
        )

    def features(self, pictures: Tensor) -> list[Tensor]:
        return self.context.vgg(resize(pictures, min(LOSS_SIZE, pictures.shape[-1])), TAPS)


def _l1(found: list[Tensor], wanted: list[Tensor], weights: tuple[float, ...]) -> Tensor:
    terms = zip(weights, found, wanted, strict=True)
    return torch.stack([weight * F.l1_loss(a, b) for weight, a, b in terms]).sum()


class StructureStage(_Published):
    name = "structure"

    def __init__(self, context: TrainingContext, fistnet: FistNet) -> None:
        super().__init__(context, fistnet, gate=False)
        self.steps, self.batch = context.recipe.structure_steps, min(4, context.recipe.batch)

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        fistnet, context, first = self.fistnet, self.context, first_mixed_row(step, self.steps)
        content, code = (fistnet.generator.random_codes(count) for _ in range(2))
        with torch.no_grad():
            mixed = torch.cat([content[:, :first], code[:, first:]], 1)
            wanted = fistnet.draw((mixed, {}), code, fistnet.rows(0, 0))
            if step % ENCODED_EVERY == ENCODED_EVERY - 1:
                code = context.prior.backbone.encoder(fistnet.generator(code).clamp(-1, 1))
        drawn = self.draw(code, content)
        yield {
            "perceptual": _l1(self.features(drawn), self.features(wanted), (0.5, 0.5, 0.5)),
            "adversarial": 0.1 * self.adversary.fooling(drawn),
        }
        yield from self.adversary.own_losses(drawn, context.any_of(context.style_set, count), step)
        yield from self.optimizer.path_length(partial(self.draw, code), content, step)


class StyleStage(_Published):
    name = "style"

    def __init__(self, context: TrainingContext, fistnet: FistNet, cache: TeacherCache) -> None:
        super().__init__(context, fistnet, context.recipe.gate)
        self.steps, self.cache = context.recipe.style_steps, cache
        self.pairs = pairs(len(cache.offsets))

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        fistnet, (pixels, codes, _), recipe = self.fistnet, self.cache, self.recipe
        pair = self.pairs[int(torch.randint(len(self.pairs), ()))]
        chosen = torch.randint(pixels.shape[1], (count,))
        photo, first, second = (
            to_signed(pixels[1 + n, chosen].to(fistnet.device)) for n in (-1, *pair)
        )
        content = codes[0, chosen].to(fistnet.device)
        code = fistnet.extrinsic.style_code(content, fistnet.gate(pair))
        drawn = self.draw(code, content)
        found, colours = self.features(drawn), self.features(second)
        alike = [contextual(a, b, BANDWIDTH) for a, b in zip(found[2], colours[2], strict=True)]
        means = [F.mse_loss(found[n].mean((2, 3)), colours[n].mean((2, 3))) for n in (1, 2)]
        sizes = [weight.norm() for weight in fistnet.extrinsic.blocks.parameters()]
        yield {
            "style": 0.25 * (torch.stack(alike).mean() + torch.stack(means).sum()),
            "perceptual": _l1(found, self.features(first), (0, 0.5, 1)),
            "identity": recipe.identity_weight
            * self.context.identity.distance(drawn, photo).mean(),
            "norm": recipe.norm_weight * torch.stack(sizes).sum(),
            "adversarial": self.adversary.fooling(drawn),
        }
        real = self.context.any_of(pixels[1 + pair[int(torch.randint(2, ()))]], count)
        yield from self.adversary.own_losses(drawn, real, step)
        yield from self.optimizer.path_length(partial(self.draw, code.detach()), content, step)
