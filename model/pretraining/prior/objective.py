"""The networks in training, and what one batch asks of the generator and the encoders."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.detail_encoder import DetailEncoder
from polystyle.model.networks.generator import FIRST_FINE_W_ROW, Generator, picture_of
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import resize
from polystyle.model.pretraining.prior.critic import Critic
from polystyle.model.pretraining.prior.schedule import PriorPhase, Schedule

TAPS = ("relu1_2", "relu2_2", "relu3_2")
RECOLOURED_SHARE, BASE_ONLY_SHARE = 0.3, 0.25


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

    @torch.no_grad()
    def rescale_codes(self, factor: float) -> None:
        """Scales W without changing any picture. It drifts large, and the rates assume unit size."""
        encoder = self.encoder
        for layer in (encoder.base, encoder.coarse_deltas, encoder.palette[-1]):
            for parameter in layer.parameters():
                parameter.mul_(factor)
        encoder.fine_deltas.bias.mul_(factor)
        for drawing in self.generator.layers:
            drawing.conv.modulation.weight.div_(factor)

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
        detail = None
        if with_detail:
            rest = (0, 0, 0, 0, 0, 0, 0, len(real) - with_detail)
            detail = {row: F.pad(m, rest) for row, m in self.detail(real[:with_detail]).items()}

        s, rows_up_to = self.generator.to_s(w_plus), self.generator.rows_up_to
        canvas = self.generator.draw(s, stop=rows_up_to(32), fresh_noise=True)
        if not phase.detail:
            outline, pattern = self.outline(canvas.features), colour.split(resize(real, 32))[0]
            losses["outline"] = (0.3 if phase.perceptual else 1) * pixel_error(outline, pattern)
        if phase.size < 64:
            return losses, real
        canvas = self.generator.draw(
            s, start=canvas, stop=rows_up_to(phase.size), detail=detail, fresh_noise=True
        )
        drawn, target = picture_of(canvas).float(), resize(target[:paired], phase.size)
        losses["pixels"] = 2 * pixel_error(drawn[:paired], target)
        if phase.finest:
            miss = (drawn[:paired] - target)[:with_detail]
            losses["finest"] = phase.finest * pixel_error(
                miss, resize(resize(miss, phase.size // 2), phase.size)
            )
        losses["perceptual"] = phase.perceptual * perceptual_error(drawn[:paired], target, vgg)
        if phase.adversarial:
            losses["adversarial"] = phase.adversarial * self.critic.generator_loss(drawn)
        return losses, drawn


def _swap_colours(w_plus: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Some pictures take a neighbour's fine rows, and must then come out in its colours."""
    own = torch.arange(len(real), device=real.device)
    donor = torch.where(torch.rand_like(own.float()) < RECOLOURED_SHARE, own.roll(1), own)
    pattern, palette = colour.split(real)
    mixed = torch.cat([w_plus[:, :FIRST_FINE_W_ROW], w_plus[donor, FIRST_FINE_W_ROW:]], 1)
    return mixed, colour.join(pattern, palette[donor]).clamp(-1, 1)


def pixel_error(drawn: Tensor, target: Tensor) -> Tensor:
    """Each picture's own root mean square, so that close matches are still worth improving."""
    return ((drawn.float() - target).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()


def perceptual_error(drawn: Tensor, target: Tensor, vgg: Vgg) -> Tensor:
    """VGG16 distance on the whole picture at 64 px and, for larger ones, on one closer look."""
    both = torch.cat([drawn, target])
    views = [resize(both, 64)]
    if both.shape[-1] > 64:
        closer = resize(both, both.shape[-1] >> int(torch.randint(2, ())))
        room = closer.shape[-1] - 64
        top, left = (torch.rand(2, 2).mean(0) * room).long().tolist()  # mostly near the middle
        views.append(closer[:, :, top : top + 64, left : left + 64])
    terms = []
    for view in views:
        found, wanted = view.chunk(2)
        for a, b in zip(vgg(found, TAPS), vgg(wanted.detach(), TAPS), strict=True):
            terms.append((a - b).abs().mean(dtype=torch.float32) / b.mean(dtype=torch.float32))
    return torch.stack(terms).mean()
