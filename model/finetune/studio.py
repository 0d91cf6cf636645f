"""The styles in training, and the two exercises that each can be set."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model import augment, hardware
from polystyle.model.finetune.learners import AdapterLearner, Learner, Typical, recoloured
from polystyle.model.finetune.paired import paired_losses
from polystyle.model.finetune.proportions import AverageFace
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.finetune.unpaired import Look, Sitting
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, margin_at
from polystyle.model.networks.generator import Canvas
from polystyle.model.networks.vgg import Vgg
from polystyle.model.pixels import grey, resize, to_signed
from polystyle.model.prior import Prior
from polystyle.model.styles import StyleWeights, draw_styled
from polystyle.model.stylizer import Stylizer

JIGGLE, BLURRED_SIZE = 0.04, 64
USUAL_FACES, ELDERS_TRIED = 16, 24


@dataclass(frozen=True)
class References:
    pixels: Tensor  # uint8 [pictures, 3, size, size]
    owners: list[int]  # each picture's style
    mixing: MixingSet  # with a code for each picture

    @property
    def styles(self) -> int:
        return max(self.owners) + 1

    def of(self, style: int) -> list[int]:
        return [picture for picture, owner in enumerate(self.owners) if owner == style]

    def any_of(self, style: int) -> int:
        own = self.of(style)
        return own[int(torch.randint(len(own), ()))]


class Sitter(NamedTuple):
    s: list[Tensor]
    detail: dict[int, Tensor]
    start: Canvas  # the frozen layers' work, which all styles share
    sitting: Sitting


class Studio:
    def __init__(
        self,
        prior: Prior,
        references: References,
        vgg: Vgg,
        recipe: Recipe,
        elders: Stylizer | None,
    ) -> None:
        self.prior, self.references, self.vgg, self.recipe = prior, references, vgg, recipe
        self.backbone = elders.backbone if elders else prior.backbone
        self.generator, self.device = self.backbone.generator, self.backbone.generator.device
        self.looks: list[Look] = []  # for each picture
        styles = range(references.styles)
        if not recipe.detail:
            self.learners = [Learner(self.generator) for _ in styles]
            return
        with hardware.autocast(self.device, recipe.precision):
            self.looks = [
                Look(one, self._person(one), vgg)
                for one in map(self._signed, references.pixels.split(1))
            ]
        faces = self._signed(prior.pool[: max(2, USUAL_FACES * 256**2 // self.backbone.size**2)])
        if elders:
            self.learners = [
                self._heir(style, elders, faces[: len(faces) // 2]) for style in styles
            ]
        else:
            typical = Typical(self.backbone, faces)
            self.learners = [AdapterLearner(typical, self._pictures(style)) for style in styles]

    @torch.no_grad()
    def _heir(self, style: int, elders: Stylizer, faces: Tensor) -> Learner:
        """A new style starts as the one whose strokes are nearest, as the generator is tuned to those."""
        pictures, look = self._pictures(style), self.looks[self.references.of(style)[0]]
        code, rows = elders.encode(faces[:1]), elders.bank[:: 1 + len(elders.bank) // ELDERS_TRIED]
        gaps = [look.distance(recoloured(elders.draw(*code, row[None]), pictures)) for row in rows]
        elder = elders.named(rows[torch.stack(gaps).argmin(), None])
        heir = AdapterLearner(Typical(self.backbone, faces, elder), pictures)
        heir.take_after(elder)
        return heir

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        """All that drawings in these styles can give a gradient."""
        found: list[Tensor] = [p for p in self.generator.parameters() if p.requires_grad]
        for style in styles:
            found += self.learners[style].free.values()
            for picture in self.references.of(style) if self.looks else ():
                found += self.looks[picture].searched
        return found

    def copy(self, style: int, weights: StyleWeights, draw: int) -> tuple[Tensor, Tensor]:
        """What the style makes of a reference's mixed code, and what it should."""
        picture = self.references.any_of(style)
        reference = self._signed(self.references.pixels[picture, None])
        s, size = self.references.mixing.code(picture, draw), reference.shape[-1]
        if not self.recipe.detail:
            return draw_styled(self.generator, weights, s, {}, fresh_noise=True), reference
        # The detail path gets only a blurred grey copy: strokes and colours must come from the style.
        reference = augment.jiggle(augment.mirror(reference), JIGGLE)
        assert self.backbone.detail is not None
        detail = self.backbone.detail(grey(resize(resize(reference, BLURRED_SIZE), size)))
        # The weave would learn the reference's outlines by heart.
        unwoven = {key: value for key, value in weights.items() if key != "weave"}
        detail |= self.backbone.person(reference)
        drawn = draw_styled(self.generator, unwoven, s, detail, fresh_noise=True)
        inside = slice(2 * margin_at(size), -2 * margin_at(size))
        return drawn[:, :, inside, inside], reference[:, :, inside, inside]

    def copy_reference(self, style: int, weights: StyleWeights, draw: int) -> dict[str, Tensor]:
        return paired_losses(
            *self.copy(style, weights, draw), self.prior.discriminator, self.vgg, self.recipe
        )

    def next_sitter(self) -> Sitter:
        pool = self.prior.pool
        face = augment.mirror(self._signed(pool[torch.randint(len(pool), (1,))]))
        if torch.rand(()) < 0.6:
            face = augment.relight(augment.vary_surroundings(face, colour=0.6))
        w_plus, detail = self.backbone.encode(face)
        s = self.generator.to_s(w_plus)
        sitting = Sitting(face, self._person(face, detail), self.vgg)
        return Sitter(s, detail, self.generator.draw(s, stop=ROW_32), sitting)

    def draw_sitter(self, style: int, weights: StyleWeights, sitter: Sitter) -> dict[str, Tensor]:
        if "weave" in weights:  # left in one place, it would paint the reference's hair on everyone
            weights = {
                **weights,
                "weave": weights["weave"].roll(torch.randint(32, (2,)).tolist(), (2, 3)),
            }
        drawn = draw_styled(
            self.generator, weights, sitter.s, sitter.detail, start=sitter.start, fresh_noise=True
        )
        return self.looks[self.references.any_of(style)].losses(drawn, sitter.sitting, self.recipe)

    def proportions(self) -> Tensor:
        """[styles, moves]: how each style's face differs in shape from the pool's."""
        average = AverageFace(self._signed(self.prior.pool[:USUAL_FACES]), self.vgg)
        styles = range(self.references.styles)
        return torch.cat([average.moves_towards(self._pictures(style)) for style in styles])

    def _person(self, face: Tensor, maps: dict[int, Tensor] | None = None) -> Tensor:
        """At the face's size, in 0..1. With no figure network, where a person usually is."""
        person = (maps or self.backbone.person(face)).get(PERSON)
        if person is None:
            return augment.oval(face, 0.65, 1.05, soft=0.4)[None, None]
        return resize(person.float(), face.shape[-1])

    def _pictures(self, style: int) -> Tensor:
        return self._signed(self.references.pixels[self.references.of(style)])

    def _signed(self, pixels: Tensor) -> Tensor:
        return to_signed(pixels.to(self.device))
