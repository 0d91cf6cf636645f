"""Our own recipe: the detail path is on, and a style practises on other faces too."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model import augment, hardware, units
from polystyle.model.code_styles import StyleWeights
from polystyle.model.finetune.learners import Learner, Typical, recoloured
from polystyle.model.finetune.paired import PairedLoss, identity_distance
from polystyle.model.finetune.proportions import AverageFace
from polystyle.model.finetune.rates import build_optimizers, build_search
from polystyle.model.finetune.task import Method, Task, stacked
from polystyle.model.finetune.unpaired import Look, Sitting
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, margin_at
from polystyle.model.networks.generator import Canvas
from polystyle.model.optimizers import warm_then_fall
from polystyle.model.pixels import grey, resize, to_signed
from polystyle.model.styles import draw_styled
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import seed_for

JIGGLE, BLURRED_SIZE = 0.04, 64
USUAL_FACES, ELDERS_TRIED = 16, 24


class Sitter(NamedTuple):
    face: Tensor
    s: list[Tensor]
    detail: dict[int, Tensor]
    start: Canvas  # the frozen layers' work, which all styles share
    sitting: Sitting


class Likeness(Method):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.paired, self.sitter = PairedLoss(task), dict[tuple[int, int], Sitter]()
        styles, elders = range(self.references.styles), task.elders
        if not elders:
            units.without_levers(self.generator)
        with hardware.autocast(self.device, self.recipe.precision):
            pictures = map(self.references.signed, range(len(self.references.pixels)))
            self.looks = [Look(one, self._person(one), task.vgg) for one in pictures]
        faces = self._pool(slice(max(2, USUAL_FACES * 256**2 // self.backbone.size**2)))
        if elders:
            self.learners = [self._heir(n, elders, faces[: len(faces) // 2]) for n in styles]
        else:
            typical = Typical(self.backbone, faces)
            self.learners = [Learner(typical, self._pictures(style)) for style in styles]
        self.optimizers = {
            "descent": build_optimizers(self.generator, self.learners, self.recipe, bool(elders)),
            "search": build_search(self.looks),
        }
        if not elders:
            self.backbone.remember_plain_weights()

    @torch.no_grad()
    def _heir(self, style: int, elders: Stylizer, faces: Tensor) -> Learner:
        """A new style starts as the one whose strokes are nearest, as the generator is tuned to those."""
        pictures, look = self._pictures(style), self.looks[self.references.of(style)[0]]
        code, rows = elders.encode(faces[:1]), elders.bank[:: 1 + len(elders.bank) // ELDERS_TRIED]
        gaps = [look.distance(recoloured(elders.draw(*code, row[None]), pictures)) for row in rows]
        elder = elders.named(rows[torch.stack(gaps).argmin(), None])
        heir = Learner(Typical(self.backbone, faces, elder), pictures)
        heir.take_after(elder)
        return heir

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        found: list[Tensor] = [p for p in self.generator.parameters() if p.requires_grad]
        for style in styles:
            found += self.learners[style].free.values()
            for picture in self.references.of(style):
                found += self.looks[picture].searched
        return found

    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            weights = self.learners[style].weights()
        if (step + style) % self.recipe.paired_every == 0:
            return self._copy_reference(style, weights, step // self.recipe.paired_every)
        if (turn := (step, group[0])) not in self.sitter:
            torch.manual_seed(seed_for(self.task.seed, "sitter", *turn))
            self.sitter = {turn: self._next_sitter()}
        torch.manual_seed(seed_for(self.task.seed, "drawing", step, style))
        return self._draw_sitter(style, weights, self.sitter[turn])

    def update(self, step: int) -> None:
        self.optimizers["descent"].step(warm_then_fall(step, self.recipe.steps, fall=0.7))
        self.optimizers["search"].step()

    def learned(self) -> dict[str, Tensor]:
        styles = stacked([learner.weights() for learner in self.learners])
        if self.task.prior.card.faces:  # how each style's face differs in shape from the pool's
            average = AverageFace(self._pool(slice(USUAL_FACES)), self.task.vgg)
            pictures = map(self._pictures, range(self.references.styles))
            styles["shape"] = torch.cat([average.moves_towards(own) for own in pictures])
        return styles

    def _copy_reference(self, style: int, weights: StyleWeights, draw: int) -> dict[str, Tensor]:
        picture = self.references.any_of(style)
        reference = augment.jiggle(augment.mirror(self.references.signed(picture)), JIGGLE)
        s, size = (
            self.generator.affine(self.references.mixing.code(picture, draw)),
            self.backbone.size,
        )
        # The detail path gets only a blurred grey copy: strokes and colours must come from the style.
        assert self.backbone.detail is not None
        detail = self.backbone.detail(grey(resize(resize(reference, BLURRED_SIZE), size)))
        # The weave would learn the reference's outlines by heart.
        unwoven = {key: value for key, value in weights.items() if key != "weave"}
        detail |= self.backbone.person(reference)
        drawn = draw_styled(self.generator, unwoven, s, detail, fresh_noise=True)
        inside = slice(2 * margin_at(size), -2 * margin_at(size))
        drawn, reference = drawn[:, :, inside, inside], reference[:, :, inside, inside]
        return self.paired(drawn, self.paired.wanted(reference))

    def _next_sitter(self) -> Sitter:
        face = augment.mirror(self._pool(torch.randint(len(self.task.prior.pool), (1,))))
        if torch.rand(()) < 0.6:
            face = augment.relight(augment.vary_surroundings(face, colour=0.6))
        w_plus, detail = self.backbone.encode(face)
        s = self.generator.to_s(w_plus)
        sitting = Sitting(face, self._person(face, detail), self.task.vgg)
        return Sitter(face, s, detail, self.generator.draw(s, stop=ROW_32), sitting)

    def _draw_sitter(self, style: int, weights: StyleWeights, sitter: Sitter) -> dict[str, Tensor]:
        if "weave" in weights:  # left in one place, it would paint the reference's hair on everyone
            weights = {
                **weights,
                "weave": weights["weave"].roll(torch.randint(32, (2,)).tolist(), (2, 3)),
            }
        drawn = draw_styled(
            self.generator, weights, sitter.s, sitter.detail, start=sitter.start, fresh_noise=True
        )
        losses = self.looks[self.references.any_of(style)].losses(
            drawn, sitter.sitting, self.recipe
        )
        if arcface := self.task.arcface:
            distance = identity_distance(arcface, drawn.clamp(-1, 1), sitter.face)
            losses["identity"] = self.recipe.identity_weight * distance
        return losses

    def _person(self, face: Tensor, maps: dict[int, Tensor] | None = None) -> Tensor:
        """At the face's size, in 0..1. With no figure network, where a person usually is."""
        person = (maps or self.backbone.person(face)).get(PERSON)
        if person is None:
            return augment.oval(face, 0.65, 1.05, soft=0.4)[None, None]
        return resize(person.float(), face.shape[-1])

    def _pictures(self, style: int) -> Tensor:
        return self.references.signed(*self.references.of(style))

    def _pool(self, which: slice | Tensor) -> Tensor:
        return to_signed(self.task.prior.pool[which].to(self.device))
