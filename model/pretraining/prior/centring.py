"""A prior's last stage: moving each picture's overall colour from the coarse rows to the fine ones."""

from dataclasses import replace

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.generator import FIRST_FINE_S_ROW, Canvas, Generator, picture_of
from polystyle.model.ops import augment
from polystyle.model.ops.pixels import to_signed
from polystyle.model.pretraining.prior import rescaling
from polystyle.model.pretraining.prior.mapping import base_codes, fit_mapping
from polystyle.model.pretraining.prior.objective import pixel_error
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.training.loop import Report, backward, seed_for
from polystyle.model.training.optimizers import Optimizers, warm_then_fall

BATCH, RATE, CENTRING_RATE = 2, 0.001, 0.02
CROP, RIM = 20, 2  # of 64: all that is trained is local, so a crop is enough


def add_centring(
    old: Backbone, pixels: Tensor, schedule: Schedule, seed: int, report: Report
) -> Backbone:
    """The same pictures from a generator with feature centring, stored in units that suit the paper."""
    torch.manual_seed(seed_for(seed, "levelling"))
    assert isinstance(old.encoder, CompactEncoder)
    spec, device = replace(old.generator.spec, levelled=True), old.generator.device
    generator, encoder = Generator(spec), CompactEncoder(spec, old.encoder.width)
    kept = {k: v for k, v in old.generator.state_dict().items() if not k.startswith("style.")}
    generator.load_state_dict(kept, strict=False)
    encoder.load_state_dict(old.encoder.state_dict())
    new = Backbone(replace(old.architecture, generator=spec), generator, encoder, old.detail)
    new.to(device).eval().requires_grad_(False)
    centring = generator.centring
    assert centring is not None
    usual = generator.to_s(encoder(_varied(pixels, 16, device)))
    features = generator.draw(usual, stop=FIRST_FINE_S_ROW).features
    centring.level.copy_(features.mean((0, 2, 3)))
    fine = [p for layer in generator.layers[FIRST_FINE_S_ROW:] for p in layer.parameters()]
    rates = (([centring.read, centring.write], CENTRING_RATE), ([centring.shift, *fine], RATE))
    groups = [{"params": [p.requires_grad_() for p in some], "lr": rate} for some, rate in rates]
    optimizer, steps = Optimizers(torch.optim.Adam(groups, betas=(0.8, 0.99))), schedule.level_steps

    for step in range(steps):
        real, corner = _varied(pixels, BATCH, device), torch.randint(64 - CROP + 1, (2,)).tolist()
        with torch.no_grad():
            earlier = _crop(old.generator, old.encoder(real), {}, corner)
        w_plus, detail = new.encode(real)
        losses = {
            "pixels": pixel_error(_crop(generator, w_plus, detail, corner), _part(real, corner)),
            "code alone": 0.5 * pixel_error(_crop(generator, w_plus, {}, corner), earlier),
        }
        report(step + 1, steps, backward(losses, f"step {step} of feature centring"))
        optimizer.step(warm_then_fall(step, steps, fall=0.8))

    codes = base_codes(encoder, pixels, relit=0.3)
    by = rescaling.W_CENTRE * codes.std(0).mean() - codes.mean(0)
    rescaling.move_codes(generator, encoder, by)
    generator.style.requires_grad_()
    fit_mapping(generator, codes + by, schedule.mapping_steps)
    rescaling.suit_the_papers_rates(new.requires_grad_(False))
    return new


def _varied(pixels: Tensor, count: int, device: torch.device) -> Tensor:
    real = augment.mirror(to_signed(pixels[torch.randint(len(pixels), (count,))].to(device)))
    return augment.sometimes(0.5, augment.relight(augment.vary_surroundings(real, 0.5)), real)


def _crop(
    generator: Generator, w_plus: Tensor, detail: dict[int, Tensor], corner: list[int]
) -> Tensor:
    """What the generator draws in one part of the picture. It draws no colour below 64 px."""
    s, (top, left) = generator.to_s(w_plus), corner
    below = generator.draw(s, stop=FIRST_FINE_S_ROW, detail=detail).features
    x = generator.input_to(FIRST_FINE_S_ROW, below, detail)
    x = x[:, :, top : top + CROP, left : left + CROP].contiguous(memory_format=torch.channels_last)
    start = Canvas(
        FIRST_FINE_S_ROW + 1,
        generator.layers[FIRST_FINE_S_ROW](x, s[FIRST_FINE_S_ROW], None, None),
        None,
    )
    drawn, rim = picture_of(generator.draw(s, start=start)), RIM * generator.spec.size // 64
    return drawn[:, :, rim:-rim, rim:-rim]


def _part(pictures: Tensor, corner: list[int]) -> Tensor:
    cell = pictures.shape[-1] // 64
    rows, columns = (slice((at + RIM) * cell, (at + CROP - RIM) * cell) for at in corner)
    return pictures[:, :, rows, columns]
