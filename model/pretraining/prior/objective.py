"""The networks in training, and what one batch asks of the generator and the encoders."""

import torch
from torch import Tensor, nn

from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.detail_encoder import DetailEncoder
from polystyle.model.networks.generator import FIRST_FINE_W_ROW, Canvas, Generator, picture_of
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import resize
from polystyle.model.pretraining.prior.critic import Critic
from polystyle.model.pretraining.prior.schedule import PriorPhase, Schedule

TAPS = ("relu1_2", "relu2_2", "relu3_2")
RECOLOURED_SHARE, BASE_ONLY_SHARE = 0.3, 0.25
FACE_EMPHASIS = 4


class PriorNetworks(nn.Module):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.generator = Generator(schedule.generator)
        self.encoder = CompactEncoder(schedule.generator, schedule.encoder_width)
        self.detail = DetailEncoder(schedule.generator, schedule.detail_width)
        self.critic = Critic(schedule.discriminator)
        self.outline = nn.Conv2d(
            schedule.generator.widths[3], 3, 1
        )  # reads the 32 px map's pattern
        for to_rgb in (self.generator.to_rgb1, *self.generator.to_rgbs):
            nn.init.zeros_(to_rgb.conv.weight)
        # The layers above 64 px join late, and would first have to unlearn a random modulation.
        for layer in self.generator.layers[Generator.rows_up_to(64) :]:
            nn.init.zeros_(layer.conv.modulation.weight)
        # The coarse RGB layers stay at zero, so all colour passes through the fine rows.
        for to_rgb in (self.generator.to_rgb1, *self.generator.to_rgbs[:3]):
            to_rgb.requires_grad_(False)

    def losses(self, real: Tensor, phase: PriorPhase, vgg: Vgg) -> tuple[dict[str, Tensor], Tensor]:
        """The weighted loss terms and the pictures drawn, for `real` at 64 px or more."""
        with torch.set_grad_enabled(not phase.detail):
            base, deltas = self.encoder.base_and_deltas(real)
        losses = {"deltas": 0.05 * deltas.square().mean()}
        with_detail = round(phase.detail * len(real))
        w_plus, target = base + deltas, real
        if not phase.detail:
            # A face from the base code alone, under noise, is what makes random z draw faces.
            shaken = base + 0.25 * base.detach().std(0) * torch.randn_like(base)
            w_plus = augment.sometimes(BASE_ONLY_SHARE, shaken[..., None], w_plus[..., None])[
                ..., 0
            ]
        if phase.size >= 64:
            w_plus, target = _swap_colours(w_plus, real)

        sampled = len(real) // 4 if phase.adversarial else 0
        paired = len(real) - sampled
        if sampled:
            with torch.no_grad():
                z = torch.randn_like(base[:sampled, 0])
                w_plus = torch.cat([w_plus[:paired], self.generator.map(z).float()])

        s, rows_up_to = self.generator.to_s(w_plus), self.generator.rows_up_to
        canvas = self.generator.draw(s, stop=rows_up_to(32), fresh_noise=True)
        if not phase.detail:
            outline, pattern = self.outline(canvas.features), colour.split(resize(real, 32))[0]
            losses["outline"] = (0.3 if phase.perceptual else 1) * pixel_error(outline, pattern)
        if phase.size < 64:
            return losses, real
        drawn = torch.cat(
            [
                self._finish(
                    s, canvas, part, self.detail(real[part]) if copied else None, phase.size
                )
                for part, copied in ((slice(with_detail), True), (slice(with_detail, None), False))
                if len(real[part])
            ]
        )
        target = resize(target[:paired], phase.size)
        losses["pixels"] = 2 * pixel_error(drawn[:paired], target, _emphasis(target))
        if phase.finest:
            miss = (drawn[:paired] - target)[:with_detail]
            losses["finest"] = phase.finest * pixel_error(
                miss, resize(resize(miss, phase.size // 2), phase.size)
            )
        losses["perceptual"] = phase.perceptual * perceptual_error(drawn[:paired], target, vgg)
        if phase.adversarial:
            losses["adversarial"] = phase.adversarial * self.critic.generator_loss(drawn)
        return losses, drawn

    def _finish(
        self,
        s: list[Tensor],
        canvas: Canvas,
        part: slice,
        detail: dict[int, Tensor] | None,
        size: int,
    ) -> Tensor:
        """Part of a batch: features are centred in one way with detail maps, and in another without."""
        start = Canvas(canvas.row, canvas.features[part], picture_of(canvas)[part])
        rows, stop = [row[part] for row in s], self.generator.rows_up_to(size)
        drawn = self.generator.draw(rows, start=start, stop=stop, detail=detail, fresh_noise=True)
        return picture_of(drawn).float()


def _swap_colours(w_plus: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Some pictures take a neighbour's fine rows, and must then come out in its colours."""
    swapped = augment.uniform(real, 0, 1) < RECOLOURED_SHARE
    pattern, palette = colour.split(real)
    recoloured = colour.join(pattern, palette.roll(1, 0))
    recoloured += (real.roll(1, 0) - recoloured).mean((2, 3), keepdim=True)
    coarse, fine = w_plus[:, :FIRST_FINE_W_ROW], w_plus[:, FIRST_FINE_W_ROW:]
    mixed = torch.cat([coarse, fine.roll(1, 0).where(swapped[:, 0], fine)], 1)
    return mixed, recoloured.clamp(-1, 1).where(swapped, real)


def _emphasis(like: Tensor) -> Tensor:
    """[H, W], with a mean of 1. A code holds little, and should spend it on the face."""
    weights = 1 + FACE_EMPHASIS * augment.oval(like, 0.45, 0.55, 0.5)
    return weights / weights.mean()


def pixel_error(drawn: Tensor, target: Tensor, weights: Tensor | float = 1) -> Tensor:
    """Each picture's own root mean square, so that close matches are still worth improving."""
    return ((weights * (drawn.float() - target).square()).mean((1, 2, 3)) + 1e-6).sqrt().mean()


def perceptual_error(drawn: Tensor, target: Tensor, vgg: Vgg) -> Tensor:
    """VGG16 distance on the whole picture at 64 px and, for larger ones, on one closer look."""
    both, side = torch.cat([drawn, target], 1), drawn.shape[-1]
    views = [resize(both, 64)]
    if side > 64:
        views.append(augment.sometimes(0.5, _crop(both), _crop(resize(both, side // 2))))
    terms = []
    for view in views:
        found, wanted = view.chunk(2, 1)
        for a, b in zip(vgg(found, TAPS), vgg(wanted.detach(), TAPS), strict=True):
            gaps = (a - b).abs().mean((0, 1), dtype=torch.float32)
            gaps = gaps * _emphasis(gaps) if view is views[0] else gaps
            terms.append(gaps.mean() / b.mean(dtype=torch.float32))
    return torch.stack(terms).mean()


def _crop(pictures: Tensor) -> Tensor:
    """64 px of each, mostly near the middle."""
    for axis in (2, 3):
        first = augment.uniform(pictures, 0, pictures.shape[axis] - 64, 2).mean(1, True).long()
        places = (first + torch.arange(64, device=pictures.device)).transpose(3, axis)
        pictures = pictures.gather(
            axis, places.expand(*pictures.shape[:axis], 64, *pictures.shape[axis + 1 :])
        )
    return pictures
