"""Styles that draw with the detail path: their own weights, and what those change.

Beside the paper's STN, one square matrix for each S row width, a style has a bias for each row, an
adapter for each layer, gains for the detail maps, a texture tile, and a colour MLP. Keys read
`kind.row` or `stn.width`. Stored models depend on this arithmetic: a change needs a new format.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64
from polystyle.model.networks.extrinsic import Steering
from polystyle.model.networks.generator import Canvas, Generator, picture_of
from polystyle.model.networks.modulated import Adapter, per_pixel
from polystyle.model.ops.augment import stretched_oval
from polystyle.model.ops.halves import Half
from polystyle.model.ops.maps import mix
from polystyle.model.ops.pixels import mirror_out, repeated
from polystyle.model.styles.code_styles import StyleWeights

# The keys under which models store these.
TILE, TILE_GAIN, PERSON_GAIN, COLOUR_MLP = "weave", "thread", "figure", "glaze"
MLP_IN, MLP_OUT, MLP_SKIP = (f"{COLOUR_MLP}.{part}" for part in ("in", "out", "straight"))


def draw_styled(
    generator: Generator,
    weights: StyleWeights,
    s: Sequence[Tensor],
    detail: Mapping[int, Tensor],
    *,
    start: Canvas | None = None,
    scene: Tensor | None = None,
    half: Half = Half.BOTH,
    steering: Steering | None = None,
    fresh_noise: bool = False,
) -> Tensor:
    """S rows and detail maps to pictures in about -1..1.

    Only the rows above the maps are styled; `start` is the canvas up to there, and may
    have any shape. Where `scene` [1] is 1, no aligned face lies in it.
    """
    styled, adapters = styled_rows(weights, s)
    sites = steering.sites if steering else None
    start = start or generator.draw(s, stop=ROW_32, sites=sites)
    rim = (detail[ROW_32].shape[-1] - start.features.shape[-1]) // 2
    features, rgb = (half.of(mirror_out(x, rim)) for x in (start.features, picture_of(start)))
    canvas = generator.draw(
        styled, start=Canvas(ROW_32, features, rgb), detail=placed(weights, detail, scene, half, steering),
        adapters=adapters, sites=sites, fresh_noise=fresh_noise,
    )  # fmt: skip
    margin = rim * generator.spec.size // 32
    rows, columns = (slice(margin, side - margin) for side in canvas.features.shape[2:])
    rgb, features = (x[:, :, rows, columns] for x in (picture_of(canvas), canvas.features))
    rgb = colour_mlp(rgb, weights)
    return steering.tint(rgb, features) if steering and steering.tint else rgb


def styled_rows(
    weights: StyleWeights, s: Sequence[Tensor]
) -> tuple[list[Tensor], dict[int, Adapter | Tensor]]:
    """The S rows after the style's transform, and its adapter for each layer."""
    styled: list[Tensor] = list(s)
    adapters: dict[int, Adapter | Tensor] = {}
    with torch.autocast(s[0].device.type, enabled=False):
        for row in range(ROW_32, len(s)):
            styled[row] = (weights[f"stn.{s[row].shape[1]}"] @ s[row].float()[:, :, None])[:, :, 0]
            styled[row] = styled[row] + weights[f"bias.{row}"]
            adapters[row] = _adapter(weights, row)
    return styled, adapters


def placed(
    weights: StyleWeights,
    detail: Mapping[int, Tensor],
    scene: Tensor | None = None,
    half: Half = Half.BOTH,
    steering: Steering | None = None,
) -> dict[int, Tensor]:
    """The detail maps at the style's own strength, marked with where the face and the person lie.

    Without the marks, teeth take the colour of the reference's background, and curtains its skin's.
    """
    result = {}
    for row in (ROW_32, ROW_64):
        maps, person = detail[row], detail.get(PERSON)
        regions, room = _regions(maps), 1 - 0.85 * stretched_oval(maps, 0.55, 0.72, soft=0.5)
        if scene is not None:  # it is marked as what lies around a face
            regions, room = (
                mix(regions, maps.new_tensor([0, 0.5])[:, None, None], scene),
                mix(room, 1, scene),
            )
        sources = {"place": regions[None] - 0.5}
        if person is not None:
            person = F.avg_pool2d(person, 2) if row == ROW_32 else person
            sources[PERSON_GAIN], room = person - 0.5, room * (1 - 0.4 * person)
        if TILE in weights and row == ROW_64:  # on the coarser map it would make spots
            sources[TILE_GAIN] = repeated(weights[TILE], *maps.shape[2:]) * room
        batch, _, height, width = maps.shape
        marked = torch.cat([one.expand(batch, -1, height, width) for one in sources.values()], 1)
        strengths = torch.cat([weights[f"{kind}.{row}"] for kind in sources], 2)
        gate = weights[f"gate.{row}"].to(maps.dtype)[:, :, None, None]
        result[row] = half.of(maps) * gate + per_pixel(half.of(marked), strengths)
        if steering and steering.tile and row == ROW_64:
            result[row] = result[row] + half.of(steering.tile(torch.ones_like(maps[:, :1]) * room))
    return result


def _regions(like: Tensor) -> Tensor:
    return torch.stack(
        [stretched_oval(like, 0.42, 0.52, soft=0.6), stretched_oval(like, 0.8, 1.05, soft=0.7)]
    )


def _adapter(weights: StyleWeights, row: int) -> Adapter | Tensor:
    if f"rgb.{row}" in weights:
        return weights[f"rgb.{row}"]
    return Adapter(*(weights[f"{kind}.{row}"] for kind in Adapter._fields))


def colour_mlp(rgb: Tensor, weights: StyleWeights) -> Tensor:
    """A small network from colour to colour: the style's palette and tone curve."""
    with torch.autocast(rgb.device.type, enabled=False):
        colours = torch.cat([rgb, torch.ones_like(rgb[:, :1])], 1)
        bends = per_pixel(colours, weights[MLP_IN]).tanh()
        straight = per_pixel(colours, weights[MLP_SKIP])
        return straight + per_pixel(bends, weights[MLP_OUT])
