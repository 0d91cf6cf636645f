"""Training a detail encoder for a prior whose generator and encoder stay as they are."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.networks.detail_encoder import ROW_32, ROW_64, DetailEncoder
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import to_signed
from polystyle.model.pretraining.prior.objective import perceptual_error, pixel_error
from polystyle.model.training.checkpoints import Checkpointer
from polystyle.model.training.loop import Report, backward, seed_for, train_steps
from polystyle.model.training.optimizers import muon_and_adam, warm_then_fall

STEPS, BATCH, RATE, WIDTH = 2000, 2, 0.012, 64
SMALLEST = 128  # below this a generator has too few layers above the path to hold a style


def add_detail_path(
    backbone: Backbone,
    pixels: Tensor,
    vgg: Vgg,
    checkpoint: Path,
    *,
    steps: int,
    batch: int,
    seed: int,
    report: Report,
) -> Backbone:
    """Trains on `pixels` (uint8 [N, 3, size, size]), going on from `checkpoint` if it exists."""
    torch.manual_seed(seed)
    generator, device = backbone.generator, backbone.generator.device
    detail = DetailEncoder(generator.spec, WIDTH).to(device)
    outputs = {ROW_32: detail.out_32, ROW_64: detail.out_64}
    for parameter in (p for layer in outputs.values() for p in layer.parameters()):
        torch.nn.init.zeros_(parameter)
    # It learns in units of the maps that it is added to, which differ from prior to prior.
    usual = generator.to_s(backbone.encoder(to_signed(pixels[:2].to(device))))
    units = {row: generator.draw(usual, stop=row).features.std() for row in outputs}
    optimizer = muon_and_adam([], [detail], RATE)

    def take_step(step: int) -> dict[str, float]:
        torch.manual_seed(seed_for(seed, "detail path", step))
        real = augment.mirror(to_signed(pixels[torch.randint(len(pixels), (batch,))].to(device)))
        real = augment.sometimes(0.5, augment.relight(augment.vary_surroundings(real)), real)
        with hardware.autocast(device):
            maps = {row: units[row] * found for row, found in detail(real).items()}
            drawn = generator(backbone.encoder(real), maps).float()
            losses = {
                "pixels": 2 * pixel_error(drawn, real),
                "perceptual": perceptual_error(drawn, real, vgg),
            }
        values = backward(losses, f"step {step} of the detail encoder")
        optimizer.step(warm_then_fall(step, steps))
        return values

    train_steps(Checkpointer(checkpoint, {"detail": optimizer}), steps, take_step, report)

    detail.requires_grad_(False)
    for row, layer in outputs.items():
        for parameter in layer.parameters():
            parameter.mul_(units[row])
    architecture = replace(backbone.architecture, detail_width=WIDTH)
    return Backbone(
        architecture, generator, backbone.encoder, detail, None, backbone.editing
    ).eval()
