"""The resumable loop over a prior's stages."""

from pathlib import Path

import torch
from torch import Tensor

from polystyle.model import augment, hardware, tensor_files
from polystyle.model.networks.compact_encoder import INPUT_SIZE
from polystyle.model.networks.vgg import Vgg
from polystyle.model.optimizers import muon_and_adam, warm_then_fall
from polystyle.model.pixels import resize, to_signed
from polystyle.model.prior_training.mapping import base_codes, fit_mapping
from polystyle.model.prior_training.objective import Student
from polystyle.model.prior_training.schedule import Schedule, Stage
from polystyle.model.training import Report, backward, seed_for

SAVE_EVERY = 100


def train_prior(
    pixels: Tensor,
    schedule: Schedule,
    vgg: Vgg,
    checkpoint: Path,
    *,
    seed: int,
    device: torch.device,
    report: Report,
) -> Student:
    """Trains on `pixels` (uint8 [N, 3, size, size]), going on from `checkpoint` if it exists."""
    hardware.keep_freed_memory()
    torch.manual_seed(seed)
    student, vgg = Student(schedule).to(device), vgg.to(device)
    saved = tensor_files.load(checkpoint) if checkpoint.exists() else {}
    if saved:
        student.load_state_dict(tensor_files.group(saved, "student"))
    done, first = int(saved.get("done", 0)), 0
    total = sum(stage.steps for stage in schedule.stages)

    for stage in schedule.stages:
        student.encoder.train(not stage.detail)
        critic = student.critic
        plain = [student.encoder, student.detail, student.outline]
        drawing = muon_and_adam([student.generator], plain, stage.rate)
        judging = muon_and_adam(
            [critic.discriminator], [critic.heads], 2 * stage.rate, momentum=0.5
        )
        if first < done < first + stage.steps:
            drawing.restore(tensor_files.group(saved, "drawing"))
            judging.restore(tensor_files.group(saved, "judging"))
        for step in range(done - first, stage.steps):
            torch.manual_seed(seed_for(seed, stage.name, step))
            if stage.detail and step == 0:  # the encoder, and so W, stays as it is from here
                student.rescale_codes(
                    1 / float(base_codes(student.encoder, pixels).square().mean().sqrt())
                )
            if stage.adversarial and step == 0:
                fit_mapping(
                    student.generator, base_codes(student.encoder, pixels), schedule.mapping_steps
                )
            real, where = _batch(pixels, stage, device), f"step {step} of stage {stage.name}"
            with hardware.autocast(device):
                losses, drawn = student.losses(real, stage, vgg)
            values = backward(losses, where)
            rate = warm_then_fall(step, stage.steps, stage.fall)
            with hardware.autocast(device):
                drawing.step(rate)
            if stage.adversarial:
                with hardware.autocast(device):
                    losses = critic.losses(real, drawn, vgg, step)
                values |= backward(losses, where)
                with hardware.autocast(device):
                    judging.step(rate)
            done += 1
            if done % SAVE_EVERY == 0 or step == stage.steps - 1:
                state = {"drawing": drawing.tensors(), "judging": judging.tensors()}
                tensors = tensor_files.nest({"student": student.state_dict(), **state})
                tensor_files.save(tensors | {"done": torch.tensor(done)}, checkpoint)
            report(done, total, values)
        first += stage.steps
    return student.eval()


def _batch(pixels: Tensor, stage: Stage, device: torch.device) -> Tensor:
    chosen = pixels[torch.randint(len(pixels), (stage.batch,))].to(device)
    real = augment.mirror(resize(to_signed(chosen), max(stage.size, INPUT_SIZE)))
    if not stage.detail:
        real = augment.sometimes(0.5, augment.jiggle(real, 0.025), real)
    # The discriminator should learn what real pictures look like, not what these changes do.
    real = augment.sometimes(
        0.2 if stage.adversarial else 0.5, augment.vary_surroundings(real), real
    )
    return augment.sometimes(0.6, augment.relight(real), real)
