"""Stage I has no loss: the extrinsic path starts such that it passes a style's colours on."""

from collections import defaultdict
from functools import partial

import torch
from torch import Tensor

from polystyle.model.fistnet.network import FistNet
from polystyle.model.fistnet.recipe import FEWEST_TEACHERS
from polystyle.model.fistnet.stage import TrainingContext
from polystyle.model.networks.compact_encoder import INPUT_SIZE
from polystyle.model.networks.extrinsic import (
    TILE_SITE,
    Extrinsic,
    ExtrinsicSpec,
    Steering,
    TextureTile,
    Tint,
)
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import resize
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.loop import seed_for
from polystyle.runtime.drawing.colours import lightness

PAPERS_SPLIT = 7
# The detail path holds a face's shape up to 64 px, so strokes can be changed only above that.
COLOUR_SITES_WITH_DETAIL = 4
MEASURED_FACES, PALETTE_FACES, PALETTES = 4, 40, 8


def spec_for(intrinsic: Stylizer) -> ExtrinsicSpec:
    rows, detail = intrinsic.backbone.generator.spec.w_rows, intrinsic.uses_detail
    split = rows - COLOUR_SITES_WITH_DETAIL if detail else min(PAPERS_SPLIT, rows - 3)
    return ExtrinsicSpec(FEWEST_TEACHERS, split, detail)


@torch.no_grad()
def begin(context: TrainingContext, intrinsic: Stylizer) -> FistNet:
    torch.manual_seed(seed_for(context.seed, "colour"))
    extrinsic = Extrinsic(intrinsic.backbone.generator.spec, spec_for(intrinsic))
    fistnet = FistNet(intrinsic, extrinsic.requires_grad_(False))
    if extrinsic.tile and extrinsic.tint:
        drawn = _measure_units(context, fistnet, extrinsic.tile, extrinsic.tint)
        for weight in extrinsic.tint.palette.parameters():
            weight.zero_()
        if context.recipe.colour_start:
            _fit_palette(context, intrinsic, extrinsic.tint, lightness(drawn))
    elif not context.recipe.colour_start:
        for weight in extrinsic.colour_layers.parameters():
            weight.normal_(0, weight.shape[-1] ** -0.5)
    return fistnet


def recoloured(photo: Tensor) -> Tensor:
    """In any palette that a painting might have, from white paper to dark varnish."""
    pattern, palette = colour.split(photo)
    hue = augment.sometimes(0.75, augment.uniform(photo, 0.2, 1.5), augment.uniform(photo, 0, 0.1))
    hues = hue.flatten(1) * (palette[:, 1:3] + 0.1 * torch.randn_like(palette[:, 1:3]))
    light, contrast = (
        augment.uniform(photo, *span).flatten(1) for span in ((-0.4, 0.9), (0.5, 1.3))
    )
    spreads = (
        palette[:, 3:] * contrast * torch.cat([torch.ones_like(light), *[hue.flatten(1)] * 2], 1)
    )
    return colour.join(pattern, torch.cat([light, hues, spreads], 1)).clamp(-1, 1)


def ridge(given: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The matrix and the offset that best take [N, A] to [N, B]."""
    x, y = (one.double() - one.double().mean(0) for one in (given, wanted))
    gram = x.T @ x
    penalty = 0.05 * gram.diagonal().mean() + 1e-9
    matrix = torch.linalg.solve(gram + penalty * torch.eye(len(gram)).to(gram), x.T @ y).float()
    return matrix, wanted.mean(0) - given.mean(0) @ matrix


def _measure_units(
    context: TrainingContext, fistnet: FistNet, tile: TextureTile, tint: Tint
) -> Tensor:
    """A small prior's channels differ in size a hundredfold. Returns the drawings measured."""
    blocks, spreads, own = fistnet.extrinsic.blocks, defaultdict(list), fistnet.intrinsic

    def note(site: int, features: Tensor) -> Tensor:
        spreads[site].append(features.std((0, 2, 3)))
        return features

    drawn = []
    for _ in range(MEASURED_FACES):
        w_plus, detail = own.encode(context.photo())
        watching = Steering(w_plus, {site: partial(note, site) for site in range(len(blocks))})
        drawn.append(own.draw_steered(watching, detail, fistnet.weights))
    for site, block in [*enumerate(blocks), (TILE_SITE, tile), (len(blocks) - 1, tint)]:
        spread = torch.stack(spreads[site]).mean(0)
        block.get_buffer("unit").copy_(spread + 0.2 * spread.mean())
    return torch.cat(drawn).clamp(-1, 1)


def _fit_palette(context: TrainingContext, intrinsic: Stylizer, tint: Tint, greys: Tensor) -> None:
    """From a picture's code, to the map that takes the intrinsic path's greys to its colours."""
    codes, maps = [], []
    photos = [resize(context.photo(), INPUT_SIZE) for _ in range(PALETTE_FACES)]
    for picture in map(recoloured, photos * PALETTES):
        grey, mean = lightness(picture), picture.mean((0, 2, 3))
        slope = (picture * (grey - grey.mean())).mean((0, 2, 3)) / (grey.std() + 0.02)
        slope = slope / (greys.std() + 0.02)
        matrix = torch.cat(
            [slope[:, None].expand(3, 3) / 3, (mean - slope * greys.mean())[:, None]], 1
        )
        maps.append((matrix - torch.eye(3, 4, device=context.device)).flatten())
        codes.append(intrinsic.backbone.encoder(picture)[0, -1])
    matrix, offset = ridge(torch.stack(codes), torch.stack(maps))
    tint.palette.weight.copy_(matrix.T)
    tint.palette.bias.copy_(offset)
