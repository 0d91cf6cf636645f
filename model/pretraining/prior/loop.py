"""Training a prior's networks, phase by phase."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import hardware
from polystyle.model.pretraining.prior import rescaling
from polystyle.model.pretraining.prior.batches import Batches
from polystyle.model.pretraining.prior.mapping import base_codes, fit_mapping
from polystyle.model.pretraining.prior.objective import PriorNetworks
from polystyle.model.pretraining.prior.schedule import PriorPhase, Schedule
from polystyle.model.training.adversarial import R1_EVERY
from polystyle.model.training.checkpoints import Checkpointer, part_of
from polystyle.model.training.cuda_graphs import replayed
from polystyle.model.training.loop import (
    Report,
    as_part,
    finite_values,
    seed_for,
    total_of,
    train_steps,
)
from polystyle.model.training.optimizers import Optimizers, muon_and_adam, warm_then_fall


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
    networks, vgg, pixels = PriorNetworks(schedule).to(device), vgg.to(device), pixels.to(device)
    done, total = 0, sum(phase.steps for phase in schedule.stages)
    for phase in schedule.stages:
        training = _Training(networks, pixels, vgg, phase, schedule.mapping_steps, seed)
        optimizers = {"generator": training.drawing, "critic": training.judging}
        checkpointer = Checkpointer(part_of(checkpoint, phase.name), optimizers, networks)
        train_steps(checkpointer, phase.steps, training.take_step, as_part(report, done, total))
        done += phase.steps
    return networks.eval()


class _Training:
    """Of one phase."""

    def __init__(
        self,
        networks: PriorNetworks,
        pixels: Tensor,
        vgg: Vgg,
        phase: PriorPhase,
        mapping_steps: int,
        seed: int,
    ) -> None:
        self.networks, self.pixels, self.vgg, self.phase = networks, pixels, vgg, phase
        self.mapping_steps, self.seed, self.device = mapping_steps, seed, pixels.device
        networks.encoder.train(not phase.detail)
        plain, critic = [networks.encoder, networks.detail, networks.outline], networks.critic
        self.drawing = muon_and_adam([networks.generator], plain, phase.rate)
        self.judging = muon_and_adam([critic.discriminator], [critic.heads], 2 * phase.rate, 0.5)
        self.rate = torch.zeros((), device=self.device)
        self.batches = Batches(pixels, phase)
        self.steps = [replayed(partial(self._learn, r1), self.device) for r1 in (False, True)]

    def take_step(self, step: int) -> dict[str, float]:
        phase, generator, encoder = self.phase, self.networks.generator, self.networks.encoder
        torch.manual_seed(seed_for(self.seed, phase.name, step))
        if phase.detail and step == 0:  # W drifts large, and the rates assume unit size
            size = base_codes(encoder, self.pixels).square().mean().sqrt()
            rescaling.scale_codes(generator, encoder, 1 / float(size))
        if phase.adversarial and step == 0:
            fit_mapping(generator, base_codes(encoder, self.pixels), self.mapping_steps)
        self.rate.fill_(warm_then_fall(step, phase.steps, phase.fall))
        losses = self.steps[bool(phase.adversarial) and step % R1_EVERY == 0]()
        return finite_values(losses, f"step {step} of the phase {phase.name}")

    def _learn(self, with_r1: bool) -> dict[str, Tensor]:
        real = self.batches.sample()
        with hardware.autocast(self.device):
            losses, drawn = self.networks.losses(real, self.phase, self.vgg)
        found = self._descend(losses, self.drawing)
        if self.phase.adversarial:
            with hardware.autocast(self.device):
                losses = self.networks.critic.losses(real, drawn, self.vgg, with_r1)
            found |= self._descend(losses, self.judging)
        return found

    def _descend(self, losses: dict[str, Tensor], optimizers: Optimizers) -> dict[str, Tensor]:
        total_of(losses).backward()
        with hardware.autocast(self.device):
            optimizers.step(self.rate)
        return {name: loss.detach() for name, loss in losses.items()}
