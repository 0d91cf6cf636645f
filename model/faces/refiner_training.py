"""Training the refiner. An aligned face, warped at random, is its own label."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment, hardware
from polystyle.model.faces.imitation import clutter, imitate_art, soften
from polystyle.model.networks.refiner import VIEW_SIZE, Refiner, cell_positions, positions
from polystyle.model.optimizers import Optimizers, warm_then_fall
from polystyle.model.pixels import resize, to_signed
from polystyle.model.training import Report, backward, seed_for

PHOTOS, ARTWORKS, NON_FACES = 12, 11, 9  # in each batch, in this order
FACES = PHOTOS + ARTWORKS
STEPS = 2800


def train_refiner(
    pixels: Tensor, resnet18: Mapping[str, Tensor], steps: int, seed: int, report: Report
) -> Refiner:
    """Trains on aligned faces (uint8 [N, 3, H, H]), starting from ImageNet weights."""
    hardware.keep_freed_memory()
    torch.manual_seed(seed)
    refiner = Refiner()
    refiner.trunk.load_state_dict({key: resnet18[key] for key in refiner.trunk.state_dict()})
    torch.nn.init.zeros_(refiner.vote.weight)
    refiner.to(memory_format=torch.channels_last)
    optimizer = Optimizers(
        torch.optim.Adam(refiner.parameters(), 1.2e-3, betas=(0.9, 0.99), fused=True)
    )
    cells = cell_positions(pixels.device)
    corners = torch.tensor([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    is_face = (torch.arange(FACES + NON_FACES) < FACES).float()
    for step in range(steps):
        torch.manual_seed(seed_for(seed, "refiner", step))
        views, shift, factor = examples(pixels)
        with hardware.autocast(pixels.device):
            verdict = refiner(views)
        miss = (verdict.shift[:FACES] - shift)[:, None] + (verdict.factor[:FACES] - factor)[
            :, None
        ] * corners
        stray = verdict.votes[:FACES] - (cells - shift[:, None]) / factor[:, None]
        losses = {
            # The root keeps the last pixel of error as worth removing as the first ten.
            "corners": (miss.abs().mean(1) + 0.01).sqrt().mean() * 3,
            "votes": stray.abs().mean(),
            "face": 0.5 * F.binary_cross_entropy_with_logits(verdict.face, is_face),
        }
        values = backward(losses, f"step {step} of the refiner")
        optimizer.step(warm_then_fall(step, steps, fall=0.8))
        report(step + 1, steps, values)
    return refiner.eval()


def examples(pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A batch of views, and for the faces among them the true frame's shift and factor."""
    chosen = to_signed(pixels[torch.randint(len(pixels), (FACES + NON_FACES,))])
    sources = augment.relight(augment.mirror(resize(chosen, 128)))
    # Other surroundings, or the mirrored rim of the warped picture would give the frame away.
    elsewhere = augment.sometimes(
        0.5, clutter(sources), _view(sources.roll(1, 0), *_off_face(len(sources)), 128)
    )
    roughness = torch.tensor([0.02, 0.04, 0.09, 0.16])[torch.randint(4, (FACES,))]
    noise = roughness * torch.randn(4, FACES).clamp(-2, 2)
    shift, factor = (
        1.2 * torch.complex(noise[0], noise[1]),
        torch.complex(noise[2], 1.3 * noise[3]).exp(),
    )

    keep = augment.oval(
        sources, augment.uniform(sources, 0.55, 1), augment.uniform(sources, 0.7, 1.1)
    )
    keep = augment.sometimes(0.6, keep, torch.ones_like(keep))
    covered = (augment.field(sources, 4) - augment.uniform(sources, 1.2, 4)).mul(10).clamp(0, 1)
    layers = torch.cat([sources, keep * (1 - covered)], 1)
    layers = torch.cat([layers[:PHOTOS], _distort(layers[PHOTOS:])])
    faces = _view(layers[:FACES], shift, factor)
    others = _view(layers[FACES:], *_off_face(NON_FACES))
    others[::3, 3] = 0
    seen, shown = torch.cat([faces, others]).split(3, 1)
    views = torch.lerp(elsewhere[..., 8:-8, 8:-8], seen, shown)

    art = slice(PHOTOS, FACES + NON_FACES // 2 + 1)
    views[art] = imitate_art(views[art])
    views = augment.sometimes(0.3, soften(views, 1.2 + 2.5 * float(torch.rand(())) ** 2), views)
    return views + augment.uniform(views, 0, 0.2) ** 2 * torch.randn_like(views), shift, factor


def _view(sources: Tensor, shift: Tensor, factor: Tensor, size: int = VIEW_SIZE) -> Tensor:
    where = (positions(size, sources.device) - shift[:, None, None]) / factor[:, None, None]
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
