"""Training a prior's networks, phase by phase."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model.networks.compact_encoder import INPUT_SIZE
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.pretraining.prior.mapping import base_codes, fit_mapping
from polystyle.model.pretraining.prior.objective import PriorNetworks
from polystyle.model.pretraining.prior.schedule import PriorPhase, Schedule
from polystyle.model.training.checkpoints import Checkpointer, part_of
from polystyle.model.training.loop import Report, as_part, backward, seed_for, train_steps
from polystyle.model.training.optimizers import muon_and_adam, warm_then_fall


def train_prior(
    pixels: Tensor,
    schedule: Schedule,
    vgg: Vgg,
    checkpoint: Path,
    *,
    seed: int,
    device: torch.device,
    report: Report,
) -> PriorNetworks:
    """Trains on `pixels` (uint8 [N, 3, size, size]), going on from `checkpoint` if it exists."""
    torch.manual_seed(seed)
    networks, vgg = PriorNetworks(schedule).to(device), vgg.to(device)
    critic, done, total = networks.critic, 0, sum(phase.steps for phase in schedule.stages)

    def take_step(phase: PriorPhase, step: int) -> dict[str, float]:
        torch.manual_seed(seed_for(seed, phase.name, step))
        if phase.detail and step == 0:  # the encoder, and so W, stays as it is from here
            codes = base_codes(networks.encoder, pixels)
            networks.rescale_codes(1 / float(codes.square().mean().sqrt()))
        if phase.adversarial and step == 0:
            codes = base_codes(networks.encoder, pixels)
            fit_mapping(networks.generator, codes, schedule.mapping_steps)
        real, where = _batch(pixels, phase, device), f"step {step} of the phase {phase.name}"
        with hardware.autocast(device):
            losses, drawn = networks.losses(real, phase, vgg)
        values, rate = backward(losses, where), warm_then_fall(step, phase.steps, phase.fall)
        with hardware.autocast(device):
            drawing.step(rate)
        if phase.adversarial:
            with hardware.autocast(device):
                losses = critic.losses(real, drawn, vgg, step)
            values |= backward(losses, where)
            with hardware.autocast(device):
                judging.step(rate)
        return values

    for phase in schedule.stages:
        networks.encoder.train(not phase.detail)
        plain = [networks.encoder, networks.detail, networks.outline]
        drawing = muon_and_adam([networks.generator], plain, phase.rate)
        judging = muon_and_adam([critic.discriminator], [critic.heads], 2 * phase.rate, 0.5)
        optimizers, file = (
            {"generator": drawing, "critic": judging},
            part_of(checkpoint, phase.name),
        )
        checkpointer, shown = Checkpointer(file, optimizers, networks), as_part(report, done, total)
        train_steps(checkpointer, phase.steps, partial(take_step, phase), shown)
        done += phase.steps
    return networks.eval()


def _batch(pixels: Tensor, phase: PriorPhase, device: torch.device) -> Tensor:
    chosen = pixels[torch.randint(len(pixels), (phase.batch,))].to(device)
    real = augment.mirror(resize(to_signed(chosen), max(phase.size, INPUT_SIZE)))
    if not phase.detail:
        real = augment.sometimes(0.5, augment.jiggle(real, 0.025), real)
    # The discriminator should learn what real pictures look like, not what these changes do.
    real = augment.sometimes(
        0.2 if phase.adversarial else 0.5, augment.vary_surroundings(real), real
    )
    return augment.sometimes(0.6, augment.relight(real), real)
