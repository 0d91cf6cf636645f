"""What the face network learns on: labelled pictures, changed into what it will meet."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.mesh import MIRRORED, POINTS, channels
from polystyle.model.ops import augment
from polystyle.model.ops.augment import sometimes, uniform
from polystyle.model.ops.pixels import resize
from polystyle.model.pretraining.faces.art_filters import clutter, imitate_art, soften

_LIDS = [POINTS[f"{side} eye"] for side in ("left", "right")]
_IRISES = [POINTS[f"{side} iris"][0] for side in ("left", "right")]


class Examples(NamedTuple):
    pictures: Tensor  # [B, 3, 256, 256] in -1..1
    parts: Tensor  # [B, parts + 1, 128, 128] in 0..1
    mesh: Tensor  # [B, points, 3]; NaN where it is unknown

    def change(self, chance: float, how: "Augmentation", allowed: Tensor | bool = True) -> None:
        """In place, and only the chosen ones are worked on."""
        chosen = ((torch.rand(len(self.mesh)) < chance) & allowed).nonzero()[:, 0]
        if len(chosen):
            for own, new in zip(self, how(Examples(*(one[chosen] for one in self))), strict=True):
                own[chosen] = new

    def share(self, *names: str) -> Tensor:
        """At the pictures' size."""
        own = self.parts[:, channels(*names)].sum(1, keepdim=True)
        return resize(own, self.pictures.shape[-1])


Augmentation = Callable[[Examples], Examples]


def varied(examples: Examples, photos: Tensor, grounds: Tensor) -> Tensor:
    """Changes them in place. `photos` [B] is false for art, and `grounds` are pictures of anything.

    Returns which are still photographs, whose skin can be judged.
    """

    def on_another_ground(given: Examples) -> Examples:
        like = given.pictures
        ground = augment.jiggle(grounds[: len(like)], 0.1)
        plain = uniform(like, -0.9, 0.9) + 0.15 * augment.field(like, 2, 3)
        ground = sometimes(
            0.3, plain, sometimes(0.3, resize(clutter(resize(like, 64)), 256), ground)
        )
        behind = (2 * given.share("background") - 0.3).clamp(0, 1)
        return given._replace(pictures=like.lerp(ground, behind).clamp(-1, 1))

    meshed = examples.mesh[:, 0, 0].isfinite()
    examples.change(0.5, _mirrored)
    examples.change(0.06, with_shut_eyes, meshed & photos)
    examples.change(0.3, _in_other_clothes, photos)
    examples.change(0.45, on_another_ground, photos)
    examples.change(0.08, _covered, meshed & photos)
    kind = torch.rand(len(photos))
    cartoons, imitated = meshed & photos & (kind < 0.1), photos & (kind > 0.78)
    examples.change(1, _as_cartoons, cartoons)
    moved = _moved(examples, torch.where(cartoons, 1, 0.3 + 0.4 * imitated))
    for own, new in zip(examples, moved, strict=True):
        own.copy_(new)
    examples.change(0.8, lambda one: one._replace(pictures=augment.relight(one.pictures)))
    examples.change(1, lambda one: one._replace(pictures=imitate_art(one.pictures)), imitated)
    examples.change(0.1, lambda one: one._replace(pictures=soften(one.pictures, 3)))
    return photos & ~cartoons & ~imitated


def _mirrored(given: Examples) -> Examples:
    mesh = given.mesh[:, MIRRORED] * torch.tensor([-1, 1, 1])
    return Examples(given.pictures.flip(3), given.parts.flip(3), mesh)


def _mean_colour(pictures: Tensor, within: Tensor) -> Tensor:
    return (pictures * within).sum((2, 3), True) / (within.sum((2, 3), True) + 1e-3)


def with_shut_eyes(given: Examples) -> Examples:
    """Synthetic faces never blink, and MediaPipe's lids never quite close."""
    pictures, parts, mesh = given
    eyes = F.max_pool2d(given.share("whites", "irises"), 5, 1, 2)
    lids = soften(eyes.maximum(eyes.roll(-3, 2)), 2)
    skin = _mean_colour(pictures, eyes.roll(14, 2)) - uniform(pictures, 0, 0.2)
    lashes = (eyes.roll(-1, 2) - eyes.roll(-4, 2)).clamp(min=0) * uniform(pictures, 0.5, 0.95)
    pictures = pictures.lerp(skin + 0.03 * augment.field(pictures, 32), lids).lerp(
        -lids.sign(), lashes
    )
    parts[:, channels("face")] += parts[:, channels("whites", "irises")].sum(1, keepdim=True)
    parts[:, channels("whites", "irises")] = 0
    for lid in _LIDS:
        mesh[:, lid[1:4]] = mesh[:, lid[:4:-1]]
    return Examples(pictures, parts, mesh)


def _in_other_clothes(given: Examples) -> Examples:
    like = given.pictures
    dyed = 0.5 * like + 0.8 * resize(clutter(resize(like, 64)), 256) * uniform(like, 0.3, 1)
    worn = (2 * given.share("clothes", "hat") - 0.7).clamp(0, 1)
    return given._replace(pictures=like.lerp(dyed.clamp(-1, 1), worn))


def _covered(given: Examples) -> Examples:
    """Behind fingers of the face's own colour, or behind a thing."""
    like, line = given.pictures, torch.linspace(-1, 1, given.pictures.shape[-1])
    x, y = line - uniform(like, -0.5, 0.5), line[:, None] - uniform(like, -0.1, 0.6)
    turn, width = uniform(like, -1.4, 1.4), uniform(like, 0.1, 0.17)
    across, along = x * turn.cos() - y * turn.sin(), x * turn.sin() + y * turn.cos()
    across = (across + 0.02 * augment.field(like, 4)) / width
    roundness = (1 - (2 * (across % 1) - 1).square()).clamp(min=0).sqrt()
    reach = along + 0.5 * width * roundness - 0.04 * across.floor().square()
    half = torch.randint(1, 3, (len(like), 1, 1, 1))
    cover = (60 * reach).clamp(0, 1) * (8 * (half - across.abs())).clamp(0, 1)
    crease = 1 - (1 - roundness) * (1 - (along / 0.6).clamp(0, 1)) * uniform(like, 0.4, 0.9)
    skin = (_mean_colour(like, given.share("face")) + 1) * uniform(like, 0.85, 1.15)
    hand = skin * crease * (1 + 0.07 * augment.field(like, 6) + 0.02 * augment.field(like, 40)) - 1
    shadow = 1 - uniform(like, 0, 0.7) * soften(cover, 8)
    front = sometimes(0.7, hand, resize(clutter(resize(like, 32)), 256))
    small = resize(cover, given.parts.shape[-1])
    parts = given.parts * (1 - small)
    parts[:, channels("cover")] += small
    return Examples(((like + 1) * shadow - 1).lerp(front, cover).clamp(-1, 1), parts, given.mesh)


def _as_cartoons(given: Examples) -> Examples:
    """Each part in a flat colour, within a dark line."""
    like = given.pictures
    groups = [
        ("background",), ("clothes",), ("hat",), ("hair",), ("beard",), ("neck",),
        ("ears", "face", "nose"), ("brows",), ("whites",), ("irises",), ("lips",), ("teeth",), ("cover",),
    ]  # fmt: skip
    shares = (12 * torch.cat([given.share(*group) for group in groups], 1)).softmax(1)
    colours = like.flatten(2) @ shares.flatten(2).mT / (shares.sum((2, 3))[:, None] + 1)
    colours += 0.2 * torch.randn_like(colours)
    for name, level in (("brows", -0.6), ("whites", 0.9), ("irises", -0.5)):
        own = colours[:, :, groups.index((name,))]
        own.copy_(level + 0.3 * (own - own.mean(1, keepdim=True)))
    flat = (colours @ shares.flatten(2)).view_as(like)
    borders = 1 - F.avg_pool2d(shares, 3, 1, 1, count_include_pad=False).amax(1, keepdim=True)
    grey = like.mean(1, keepdim=True)
    lines = (soften(grey, 4) - grey - 0.06) * uniform(like, 0, 12)
    ink = (borders * uniform(like, 0, 5)).maximum(lines).clamp(0, 1)
    shaded = flat.lerp((3 * soften(like, 3)).round() / 3, uniform(like, -0.3, 0.5).clamp(min=0))
    return given._replace(pictures=shaded.lerp(uniform(like, -1, -0.5), ink).clamp(-1, 1))


def _moved(given: Examples, exaggeration: Tensor) -> Examples:
    """Shifted, turned and stretched, with eyes, nose, mouth and chin grown or shrunk [B]."""
    count, mesh = len(given.mesh), given.mesh
    zoom, turn, x, y, stretch = (0.05 * torch.randn(5, count)).unbind()
    back = torch.stack([1 + zoom + stretch, turn, -turn, 1 + zoom - stretch], 1).view(-1, 2, 2)
    shift = 0.7 * torch.stack([x, y], 1)[:, None]
    plain = (mesh[..., :2] - shift) @ back.inverse()
    centres = plain[:, [*_IRISES, POINTS["tip"][0], POINTS["mouth"][2], POINTS["oval"][9]]]
    reach = torch.tensor([0.14, 0.14, 0.12, 0.16, 0.35])
    amounts = torch.rand(count, 4)[:, [0, 0, 1, 2, 3]] - torch.tensor([0.2, 0.2, 0.7, 0.7, 0.6])
    amounts = amounts * torch.tensor([0.65, 0.65, 0.6, 0.6, 0.4]) * exaggeration[:, None]

    def bulge(places: Tensor) -> Tensor:
        away = places[:, :, None] - centres.nan_to_num(9)[:, None]
        pull = amounts[:, None] * (-away.square().sum(3) / (2 * reach**2)).exp()
        return (away * pull[..., None]).sum(2)

    points = plain
    for _ in range(8):
        points = plain + bulge(points)
    line = torch.linspace(-1, 1, 65)
    places = torch.cartesian_prod(line, line).flip(1).expand(count, -1, -1)
    sources = ((places - bulge(places)) @ back + shift).mT.unflatten(2, (65, 65))

    def sampled(maps: Tensor) -> Tensor:
        side = maps.shape[-1]
        grid = F.interpolate(sources, 2 * side + 1, mode="bilinear", align_corners=True)
        grid = grid[:, :, 1::2, 1::2].permute(0, 2, 3, 1)
        return F.grid_sample(maps, grid, "bilinear", "border", align_corners=False)

    return Examples(
        sampled(given.pictures), sampled(given.parts), torch.cat([points, mesh[..., 2:]], 2)
    )
