"""Random changes to batches of pictures [B, 3, H, W] in -1..1, drawn from torch's global seed."""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.runtime.drawing import colours


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One value for each picture, [B, channels, 1, 1]."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def sometimes(chance: float, changed: Tensor, unchanged: Tensor) -> Tensor:
    return torch.where(uniform(unchanged, 0, 1) < chance, changed, unchanged)


def mirror(pictures: Tensor) -> Tensor:
    return sometimes(0.5, pictures.flip(3), pictures)


def field(like: Tensor, cells: int, channels: int = 1) -> Tensor:
    """Smooth noise of about unit spread, with this many bumps across."""
    noise = torch.randn(len(like), channels, cells, cells, device=like.device)
    # Bicubic enlargement of a square, as two products: many times faster than interpolating it.
    units = torch.eye(cells, device=like.device)[None, None]
    spread = F.interpolate(units, (like.shape[-1], cells), mode="bicubic")[0, 0]
    with torch.autocast(like.device.type, enabled=False):
        return spread @ noise @ spread.T


def oval(like: Tensor, width: Tensor | float, height: Tensor | float, soft: float = 0.2) -> Tensor:
    """1 inside an oval around an aligned face and 0 outside; radii are in half frames."""
    line = _across(like.shape[-1], like.device)
    return cast(Tensor, colours.oval(line, line[:, None], width, height, soft))


def stretched_oval(like: Tensor, width: float, height: float, soft: float) -> Tensor:
    """The same over maps of any shape, where `oval` is always square."""
    y, x = (_across(side, like.device) for side in like.shape[-2:])
    return cast(Tensor, colours.oval(x, y[:, None], width, height, soft))


def _across(count: int, device: torch.device) -> Tensor:
    if isinstance(count, int):
        return torch.linspace(-1, 1, count, device=device)
    return torch.arange(count, device=device) * 2 / (count - 1) - 1  # a graph's, of any size


def relight(pictures: Tensor) -> Tensor:
    """Another exposure, white balance and saturation, and light from one side."""
    x = (pictures + 1) / 2
    x = torch.lerp(
        x.mean(1, keepdim=True), x, sometimes(0.9, uniform(x, 0.6, 1.4), uniform(x, 0, 0.3))
    )
    x = x.clamp(0, 1) ** (uniform(x, -0.4, 0.7) + uniform(x, -0.1, 0.1, 3)).exp()
    gain = uniform(x, -0.35, 0.2) + uniform(x, -0.08, 0.08, 3) + 0.12 * field(x, 2)
    return (x * gain.exp()).clamp(0, 1) * 2 - 1


def vary_surroundings(pictures: Tensor, colour: float = 0.25) -> Tensor:
    """Patches of light, shade and colour around the face, as real backgrounds and clothes have."""
    patches = (3 * field(pictures, 5)).tanh() * uniform(pictures, 0, 0.5)
    patches = patches + (2 * field(pictures, 3, 3)).tanh() * uniform(pictures, 0, colour)
    return (pictures + patches * (1 - oval(pictures, 0.75, 1.0, 0.3))).clamp(-1, 1)


def jiggle(pictures: Tensor, amount: float) -> Tensor:
    """A small random shift, turn and zoom."""
    zoom, turn, x, y = (amount * torch.randn(4, len(pictures), device=pictures.device)).unbind()
    theta = torch.stack([1 + zoom, -turn, x, turn, 1 + zoom, y], 1).view(-1, 2, 3)
    grid = F.affine_grid(theta, list(pictures.shape), align_corners=False)
    moved = F.grid_sample(pictures, grid, "bicubic", "reflection", align_corners=False)
    return moved.clamp(-1, 1)


def distort(pictures: Tensor) -> Tensor:
    """Turned, shifted, sheared, seen at a slant, tinted, and mostly with a part blanked out."""

    def within(limit: float, count: int = 1) -> Tensor:
        return uniform(pictures, -limit, limit, count)

    turn, shear, shift = within(0.26)[:, 0], within(0.09)[:, 0], within(0.2, 2)
    slant = sometimes(0.7, within(0.3, 2), within(0, 2))
    x = torch.linspace(-1, 1, pictures.shape[-1], device=pictures.device)
    y, depth = x[:, None], 1 + slant[:, 0] * x + slant[:, 1] * x[:, None]
    across = turn.cos() * x + (shear - turn.sin()) * y + shift[:, 0]
    down = turn.sin() * x + turn.cos() * y + shift[:, 1]
    grid = torch.stack([across, down], 3) / depth[..., None]
    moved = F.grid_sample(pictures, grid, padding_mode="border", align_corners=True)
    moved = moved.mean(1, keepdim=True).lerp(moved, 1 + within(0.1)) + within(0.05, 3)
    half = uniform(pictures, 0.1, 0.4).sqrt()
    centre = within(1, 2) * (1 - half)
    inside = ((x - centre[:, :1]).abs() < half) & ((y - centre[:, 1:]).abs() < half)
    return sometimes(0.7, moved * ~inside, moved)


def for_a_critic(pictures: Tensor, chance: float) -> Tensor:
    """Each kind of change with this chance, so that a small set is not learned by heart."""
    x = sometimes(chance, mirror(pictures), pictures)
    x = sometimes(chance, jiggle(x, 0.08), x)
    x = sometimes(chance, x * uniform(x, -0.35, 0.35).exp() + uniform(x, -0.2, 0.2), x)
    return sometimes(chance, x.mean(1, keepdim=True).lerp(x, uniform(x, 0, 2)), x)


def same_part(*pictures: Tensor) -> list[Tensor]:
    """One random part of them all, half as high as they are and nearly as wide."""
    height, width = pictures[0].shape[2:]
    rows, columns = height // 2, min(width, height * 7 // 16)
    # Pushed back in, so that the edges get their turn.
    top, left = (
        int(torch.randint(-own // 4, side - own + own // 4 + 1, ()).clamp(0, side - own))
        for side, own in ((height, rows), (width, columns))
    )
    return [one[..., top : top + rows, left : left + columns] for one in pictures]
