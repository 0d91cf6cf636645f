"""Training the refiner. An aligned face, warped at random, is its own label."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.refiner import (
    FramePrediction,
    Refiner,
    cell_positions,
    positions,
)
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.pretraining.faces.art_filters import clutter, imitate_art, soften
from polystyle.model.training.checkpoints import Checkpointer, part_of
from polystyle.model.training.loop import Report, backward, seed_for, train_steps
from polystyle.model.training.optimizers import Optimizers, warm_then_fall
from polystyle.runtime.faces.frame import VIEW_SIZE


class RefinerPhase(NamedTuple):
    name: str
    steps: int
    rate: float
    photos: int  # a batch holds photos, artworks and non-faces, in this order
    artworks: int
    non_faces: int
    photo_size: int  # at which the photos are warped


PHASES = (
    RefinerPhase(
        "refiner", steps=2800, rate=1.2e-3, photos=12, artworks=11, non_faces=9, photo_size=128
    ),
    RefinerPhase(
        "precision", steps=1200, rate=8e-4, photos=18, artworks=6, non_faces=8, photo_size=256
    ),
)


def train_refiner(
    pixels: Tensor, resnet18: Mapping[str, Tensor], checkpoint: Path, length: float, report: Report
) -> Refiner:
    """Trains on aligned faces (uint8 [N, 3, 256, 256]), starting from ImageNet weights."""
    torch.manual_seed(0)
    refiner = Refiner()
    refiner.trunk.load_state_dict({key: resnet18[key] for key in refiner.trunk.state_dict()})
    torch.nn.init.zeros_(refiner.vote.weight)
    for phase in PHASES:
        steps = max(1, round(length * phase.steps))
        train_phase(refiner, pixels, phase._replace(steps=steps), checkpoint, report)
    return refiner.eval()


def train_phase(
    refiner: Refiner, pixels: Tensor, phase: RefinerPhase, checkpoint: Path, report: Report
) -> None:
    refiner.train().to(memory_format=torch.channels_last)
    optimizer = Optimizers(
        torch.optim.Adam(refiner.parameters(), phase.rate, (0.9, 0.99), fused=True)
    )

    def take_step(step: int) -> dict[str, float]:
        torch.manual_seed(seed_for(0, phase.name, step))
        views, shift, factor = _examples(pixels, phase)
        with hardware.autocast(pixels.device):
            prediction = refiner(views)
        values = backward(_losses(prediction, shift, factor), f"step {step} of the refiner")
        optimizer.step(warm_then_fall(step, phase.steps, fall=0.8))
        return values

    checkpointer = Checkpointer(part_of(checkpoint, phase.name), {"refiner": optimizer}, refiner)
    train_steps(checkpointer, phase.steps, take_step, report)


def _losses(prediction: FramePrediction, shift: Tensor, factor: Tensor) -> dict[str, Tensor]:
    faces, corners = len(shift), torch.tensor([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    miss = (prediction.shift[:faces] - shift)[:, None] + (prediction.factor[:faces] - factor)[
        :, None
    ] * corners
    stray = (
        prediction.votes[:faces] - (cell_positions(shift.device) - shift[:, None]) / factor[:, None]
    )
    is_face = (torch.arange(len(prediction.face)) < faces).float()
    return {
        # The root keeps the last pixel of error as worth removing as the first ten.
        "corners": 3 * (miss.abs().mean(1) + 0.01).sqrt().mean(),
        "votes": stray.abs().mean(),
        "face": 0.5 * F.binary_cross_entropy_with_logits(prediction.face, is_face),
    }


def _examples(pixels: Tensor, phase: RefinerPhase) -> tuple[Tensor, Tensor, Tensor]:
    """A batch of views, and for the faces among them the true frame's shift and factor."""
    photos, faces = phase.photos, phase.photos + phase.artworks
    chosen = augment.mirror(
        to_signed(pixels[torch.randint(len(pixels), (faces + phase.non_faces,))])
    )
    sources = resize(chosen, 128)
    roughness = torch.tensor([0.02, 0.04, 0.09, 0.16])[torch.randint(4, (faces,))]
    noise = roughness * torch.randn(4, faces).clamp(-2, 2)
    shift, factor = (
        1.2 * torch.complex(noise[0], noise[1]),
        torch.complex(noise[2], 1.3 * noise[3]).exp(),
    )

    radii = augment.uniform(sources, 0.55, 1), augment.uniform(sources, 0.7, 1.1)
    keep = augment.sometimes(0.6, augment.oval(sources, *radii), torch.ones_like(sources[:, :1]))
    covered = (augment.field(sources, 4) - augment.uniform(sources, 1.2, 4)).mul(10).clamp(0, 1)
    layers = torch.cat([sources, keep * (1 - covered)], 1)
    layers = torch.cat([layers[:photos], _distort(layers[photos:])])
    others = _view(layers[faces:], *_off_face(phase.non_faces))
    others[::3, 3] = 0
    seen, shown = torch.cat([_view(layers[:faces], shift, factor), others]).split(3, 1)
    seen[:photos] = _view(
        resize(chosen[:photos], phase.photo_size), shift[:photos], factor[:photos]
    )

    # Other surroundings, or the mirrored rim of the warped picture would give the frame away.
    elsewhere = augment.sometimes(
        0.5, clutter(seen), _view(sources.roll(1, 0), *_off_face(len(sources)))
    )
    views = augment.relight(torch.lerp(elsewhere, seen, shown))
    art = slice(photos, faces + phase.non_faces // 2 + 1)
    views[art] = imitate_art(views[art])
    views = augment.sometimes(0.3, soften(views, 1.2 + 2.5 * float(torch.rand(())) ** 2), views)
    return views + augment.uniform(views, 0, 0.2) ** 2 * torch.randn_like(views), shift, factor


def _view(sources: Tensor, shift: Tensor, factor: Tensor) -> Tensor:
    where = (positions(VIEW_SIZE, sources.device) - shift[:, None, None]) / factor[:, None, None]
    return F.grid_sample(sources, torch.view_as_real(where), "bilinear", "reflection", False)


def _off_face(count: int) -> tuple[Tensor, Tensor]:
    """Views too far off to count: a part of the face close up, a corner, or the face upside down."""
    upside_down = torch.rand(count) < 0.3
    turn = torch.where(
        upside_down, math.pi + 2.6 * (torch.rand(count) - 0.5), 0.4 * torch.randn(count)
    )
    zoom = torch.where(upside_down, 0.7 + torch.rand(count), 2.1 + 3 * torch.rand(count) ** 2)
    factor = torch.polar(zoom, turn)
    looked_at = torch.complex(*(torch.rand(2, count) * 2 - 1)) * torch.where(upside_down, 0.3, 0.85)
    return -looked_at * factor, factor


def _distort(layers: Tensor) -> Tensor:
    """A painter's proportions and a turned head, with the eyes and mouth about where they were."""
    line = torch.linspace(-1, 1, layers.shape[-1])
    x, y = line.expand(len(line), -1), line[:, None].expand(-1, len(line))
    turn = augment.uniform(layers, -1, 1)
    x = x * (1 + 0.3 * turn.abs()) + 0.7 * turn * x.square().clamp(max=0.5)
    grid = torch.cat([x, y.expand_as(x)], 1) + 0.018 * augment.field(layers, 6, 2)
    return F.grid_sample(layers, grid.permute(0, 2, 3, 1), "bilinear", "reflection", True)
