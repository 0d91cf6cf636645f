"""Our own recipe: the detail path is on, and a style is trained on other faces too."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.multistyle.likeness.initialisation import Initialiser
from polystyle.model.multistyle.likeness.parameter_groups import build_optimizers, probe_optimizer
from polystyle.model.multistyle.likeness.parameters import StyleParameters
from polystyle.model.multistyle.likeness.proportions import AverageFace
from polystyle.model.multistyle.losses.identity import identity_distance
from polystyle.model.multistyle.losses.totals import PairedLoss, UnpairedLoss
from polystyle.model.multistyle.losses.unpaired import ContentTargets
from polystyle.model.multistyle.task import Method, Task, stacked
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, margin_at
from polystyle.model.networks.generator import Canvas
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.halves import Half
from polystyle.model.ops.pixels import grey, resize, to_signed
from polystyle.model.styles.code_styles import StyleWeights
from polystyle.model.styles.detail_styles import (
    TILE,
    draw_styled,
)
from polystyle.model.training.loop import seed_for
from polystyle.model.training.optimizers import warm_then_fall

JIGGLE, BLURRED_SIZE = 0.04, 64
USUAL_FACES = 16


class ContentImage(NamedTuple):
    face: Tensor
    s: list[Tensor]
    detail: dict[int, Tensor]
    start: Canvas  # the frozen layers' work, which all styles share
    targets: ContentTargets


class Likeness(Method):
    """With no generator rate, a style comes out the same whichever others are trained with it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.paired, self.content = PairedLoss(task), dict[tuple[int, int], ContentImage]()
        self.unpaired, self.style_parameters = list[UnpairedLoss](), list[StyleParameters]()
        for picture in map(self.references.signed, range(len(self.references.pixels))):
            torch.manual_seed(seed_for(task.seed, "look"))
            with hardware.autocast(self.device, self.recipe.precision):
                self.unpaired.append(
                    UnpairedLoss(picture, self._person(picture), task.vgg, task.recipe)
                )
        faces = self._pool(slice(max(2, USUAL_FACES * 256**2 // self.backbone.size**2)))
        initialiser = Initialiser(self.backbone, faces, task.base)
        for style in range(self.references.styles):
            torch.manual_seed(seed_for(task.seed, "learner"))
            unpaired = self.unpaired[self.references.of(style)[0]]
            self.style_parameters.append(
                initialiser.parameters_for(self._pictures(style), unpaired)
            )
        self.optimizers = {
            "main": build_optimizers(self.backbone, self.style_parameters, self.recipe),
            "probes": probe_optimizer(self.unpaired),
        }

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        found: list[Tensor] = [p for p in self.generator.parameters() if p.requires_grad]
        for style in styles:
            found += self.style_parameters[style].free.values()
            for picture in self.references.of(style):
                found += self.unpaired[picture].probe_weights
        return found

    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            weights = self.style_parameters[style].weights()
        # A generator that learns needs varied samples. A frozen one's work can be shared.
        own, first = (0, 0) if self.recipe.independent else (style, group[0])
        rounds, place = divmod(step + own, self.recipe.paired_every)
        if place and (step, first) not in self.content:
            torch.manual_seed(seed_for(self.task.seed, "sitter", step, first))
            self.content = {(step, first): self.next_content(_half(step))}
        torch.manual_seed(seed_for(self.task.seed, "drawing", step, own))
        if place:
            return self.draw_content(style, weights, self.content[step, first])
        return self._copy_reference(style, weights, _half(rounds))

    def update(self, step: int) -> None:
        self.optimizers["main"].step(warm_then_fall(step, self.recipe.steps, fall=0.7))
        self.optimizers["probes"].step()

    def learned(self) -> dict[str, Tensor]:
        styles = stacked([parameters.weights() for parameters in self.style_parameters])
        if self.task.prior.card.faces:  # how each style's face differs in shape from the pool's
            average = AverageFace(self._pool(slice(USUAL_FACES)), self.task.vgg)
            pictures = map(self._pictures, range(self.references.styles))
            styles["shape"] = torch.cat([average.moves_towards(own) for own in pictures])
        return styles

    def _copy_reference(self, style: int, weights: StyleWeights, half: Half) -> dict[str, Tensor]:
        picture = self.references.any_of(style)
        reference = augment.jiggle(augment.mirror(self.references.signed(picture)), JIGGLE)
        s, size = (
            self.generator.affine(self.references.mixing.any_code(picture)),
            self.backbone.size,
        )
        # The detail path gets only a blurred grey copy: strokes and colours must come from the style.
        assert self.backbone.detail is not None
        detail = self.backbone.detail(grey(resize(resize(reference, BLURRED_SIZE), size)))
        # The texture tile would learn the reference's outlines by heart.
        untiled = {key: value for key, value in weights.items() if key != TILE}
        detail |= self.backbone.person(reference)
        drawn = draw_styled(self.generator, untiled, s, detail, half=half, fresh_noise=True)
        rim = margin_at(size)
        drawn, reference = (
            x[..., 2 * rim : -2 * rim, rim:-rim] for x in (drawn, half.of(reference))
        )
        return self.paired(drawn, self.paired.wanted(reference))

    def next_content(self, half: Half) -> ContentImage:
        face = augment.mirror(self._pool(torch.randint(len(self.task.prior.pool), (1,))))
        if torch.rand(()) < 0.6:
            face = augment.relight(augment.vary_surroundings(face, colour=0.6))
        w_plus, detail = self.backbone.encode(face)
        s = self.generator.to_s(w_plus)
        targets = ContentTargets(face, self._person(face, detail), half, self.task.vgg)
        return ContentImage(face, s, detail, self.generator.draw(s, stop=ROW_32), targets)

    def draw_content(
        self, style: int, weights: StyleWeights, content: ContentImage
    ) -> dict[str, Tensor]:
        half = content.targets.half
        if TILE in weights:  # left in one place, it would paint the reference's hair on everyone
            weights = {
                **weights,
                TILE: weights[TILE].roll(torch.randint(32, (2,)).tolist(), (2, 3)),
            }
        drawn = draw_styled(
            self.generator, weights, content.s, content.detail, start=content.start,
            half=Half.BOTH if self.task.arcface else half, fresh_noise=True,
        )  # fmt: skip
        losses = self.judge(style, half.of(drawn) if self.task.arcface else drawn, content)
        if arcface := self.task.arcface:
            distance = identity_distance(arcface, drawn.clamp(-1, 1), content.face)
            losses["identity"] = self.recipe.identity_weight * distance
        return losses

    def judge(self, style: int, drawn: Tensor, content: ContentImage) -> dict[str, Tensor]:
        return self.unpaired[self.references.any_of(style)].losses(drawn, content.targets)

    def _person(self, face: Tensor, maps: dict[int, Tensor] | None = None) -> Tensor:
        """At the face's size, in 0..1. With no matting network, where a person usually is."""
        person = (maps or self.backbone.person(face)).get(PERSON)
        if person is None:
            return augment.oval(face, 0.65, 1.05, soft=0.4)[None, None]
        return resize(person.float(), face.shape[-1])

    def _pictures(self, style: int) -> Tensor:
        return self.references.signed(*self.references.of(style))

    def _pool(self, which: slice | Tensor) -> Tensor:
        return to_signed(self.task.prior.pool[which].to(self.device))


def _half(turn: int) -> Half:
    return Half.RIGHT if turn % 2 else Half.LEFT
