"""Stages II and III with the detail path. Each control is shown the picture that it should give."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.fistnet.adversary import PatchAdversary
from polystyle.model.fistnet.blending import strokes_in_colours
from polystyle.model.fistnet.colour_stage import recoloured
from polystyle.model.fistnet.network import USUAL_STRUCTURE, FistNet, pairs
from polystyle.model.fistnet.stage import Stage, Terms, TrainingContext
from polystyle.model.fistnet.teacher_cache import TeacherCache
from polystyle.model.multistyle.losses.texture import gram
from polystyle.model.ops import augment
from polystyle.model.ops.halves import Half
from polystyle.model.ops.pixels import to_signed
from polystyle.model.training.optimizers import Muon, Optimizers, warm_then_fall

# The weights of structure and colour, in turn. None is any in between.
SETTINGS = (
    (USUAL_STRUCTURE["detail"], 1),
    (1, 0),
    (1, 1),
    (0, 1),
    (USUAL_STRUCTURE["detail"], 1),
    (None, None),
)
FIRST_FINE_SITE = 7
RATE, TILE_RATE, CODE_RATE, TINT_RATE = 0.025, 0.05, 2e-4, 3e-3
PIXEL_WEIGHT, FEATURE_WEIGHT, TEXTURE_WEIGHT, ADVERSARIAL_WEIGHT = 8.0, 2.0, 2.0, 0.5
HUE_WEIGHT = 20.0  # a faint cast shows at once on white paper


class TeacherSample(NamedTuple):
    encoded: tuple[Tensor, dict[int, Tensor]]
    structure: Tensor
    colours: Tensor
    code: Tensor


class _Imitation(Stage):
    def __init__(self, context: TrainingContext, fistnet: FistNet, gate: bool) -> None:
        super().__init__(context)
        self.fistnet, path = fistnet, fistnet.extrinsic.requires_grad_()
        assert path.tint is not None
        assert path.tile is not None
        path.branches.requires_grad_(gate)
        wide = [
            p for block in path.blocks[FIRST_FINE_SITE:] for p in block.parameters() if p.ndim == 4
        ]
        on_codes = [*path.branches.parameters(), *path.colour_layers.parameters()]
        groups = {
            RATE: [
                p
                for p in (*path.blocks.parameters(), *path.shared.parameters())
                if p not in set(wide)
            ],
            TILE_RATE: [*path.tile.parameters()],
            CODE_RATE: [*on_codes, *path.tint.palette.parameters()],
            TINT_RATE: [path.tint.from_features],
        }
        adam = torch.optim.Adam(
            [{"params": own, "lr": rate} for rate, own in groups.items()],
            betas=(0.8, 0.99),
            fused=True,
        )
        self.adversary = PatchAdversary(context.vgg, torch.cat([context.photo() for _ in range(2)]))
        self.optimizers = {
            "main": Optimizers(Muon(wide, RATE, momentum=0.8), adam),
            "critic": self.adversary.optimizers,
        }

    @abstractmethod
    def sample(self) -> TeacherSample: ...

    def losses(self, step: int, count: int) -> Iterator[Terms]:
        fistnet, sample, half = self.fistnet, self.sample(), Half(int(torch.randint(2, ())))
        structure, colour = (
            float(torch.rand(())) if weight is None else weight
            for weight in SETTINGS[step % len(SETTINGS)]
        )
        drawn = fistnet.draw(sample.encoded, sample.code, fistnet.rows(structure, colour), half)
        strokes, colours = (half.of(x, drawn.shape[-1]) for x in (sample.structure, sample.colours))
        with torch.no_grad():
            own = fistnet.draw(sample.encoded, sample.code, fistnet.rows(0, 0), half).clamp(-1, 1)
        wanted = strokes_in_colours(strokes, own.lerp(colours, colour), own, structure)
        miss = F.avg_pool2d(drawn - wanted, 4)
        found, shown = map(self.adversary.features, augment.same_part(drawn, wanted))
        fooling, losses = self.adversary.losses(found, shown)
        gaps = torch.stack([F.l1_loss(a, b) for a, b in zip(found, shown, strict=True)])
        # Strokes that it cannot place exactly would be averaged away by the other terms.
        grams = [(gram(a), gram(b)) for a, b in zip(found, shown, strict=True)]
        texture = torch.stack([(a - b).norm() / (b.norm() + 1) for a, b in grams])
        yield losses | {
            "pixels": PIXEL_WEIGHT * miss.abs().mean(),
            "hues": HUE_WEIGHT * (miss - miss.mean(1, keepdim=True)).abs().mean(),
            "texture": TEXTURE_WEIGHT * texture.sum(),
            "perceptual": FEATURE_WEIGHT * gaps.sum(),
            "adversarial": ADVERSARIAL_WEIGHT * fooling,
        }

    def update(self, step: int) -> None:
        self.optimizers["main"].step(warm_then_fall(step, self.steps))
        self.optimizers["critic"].step()


class StructureStage(_Imitation):
    """The teacher is the photo itself, recoloured: the path learns to reach what the set's manner hides."""

    name = "structure"

    def __init__(self, context: TrainingContext, fistnet: FistNet) -> None:
        super().__init__(context, fistnet, gate=False)
        self.steps = context.recipe.structure_steps

    @torch.no_grad()
    def sample(self) -> TeacherSample:
        photo, own = self.context.photo(), self.fistnet.intrinsic
        other = recoloured(photo)
        return TeacherSample(own.encode(photo), photo, other, own.backbone.encoder(other))


class StyleStage(_Imitation):
    name = "style"

    def __init__(self, context: TrainingContext, fistnet: FistNet, cache: TeacherCache) -> None:
        super().__init__(context, fistnet, context.recipe.gate)
        self.steps, self.pixels = context.recipe.style_steps, cache.pixels
        self.pairs, self.usual_face = pairs(len(cache.offsets)), cache.codes[0].mean(0)

    def finish(self) -> None:
        """The tint gets each teacher's mean code. An unusual face's guess would give it a cast."""
        path = self.fistnet.extrinsic
        path.usual[:, -1] += self.usual_face[-1].to(path.usual) @ path.guess[:, -1]
        path.guess[:, -1] = 0

    def sample(self) -> TeacherSample:
        fistnet, pair = self.fistnet, self.pairs[int(torch.randint(len(self.pairs), ()))]
        pictures = self.pixels[:, int(torch.randint(self.pixels.shape[1], ()))]
        photo, *drawings = to_signed(pictures.to(fistnet.device)).split(1)
        encoded = fistnet.intrinsic.encode(photo)
        code = fistnet.extrinsic.style_code(encoded[0], fistnet.gate(pair))
        return TeacherSample(encoded, drawings[pair[0]], drawings[pair[1]], code)
