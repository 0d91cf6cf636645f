"""A style's own weights, and how they change what the generator draws.

The paper's Style Transformation Network (STN) is one square matrix for each S row width. With the
detail path a style also has a bias for each row, an adapter for each layer, its own hold on the
detail maps, and a glaze. Stored models depend on this arithmetic: a change needs a new format.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from polystyle.model.augment import oval
from polystyle.model.networks.detail_encoder import ROW_32
from polystyle.model.networks.generator import Canvas, Generator, picture_of
from polystyle.model.networks.modulated import Adapter, per_pixel
from polystyle.model.pixels import mirror_out

# Each tensor has one entry a sample along its first axis. Keys read `kind.row` or `stn.width`.
StyleWeights = Mapping[str, Tensor]


def draw_styled(
    generator: Generator,
    weights: StyleWeights,
    s: Sequence[Tensor],
    detail: Mapping[int, Tensor],
    *,
    start: Canvas | None = None,
    fresh_noise: bool = False,
) -> Tensor:
    """S rows and detail maps, if any, to pictures in about -1..1.

    With detail maps, only the rows above them are styled; `start` is the canvas up to there.
    """
    styled: list[Tensor] = list(s)
    adapters: dict[int, Adapter | Tensor] = {}
    with torch.autocast(s[0].device.type, enabled=False):
        for row in range(ROW_32 if detail else 0, len(s)):
            styled[row] = (weights[f"stn.{s[row].shape[1]}"] @ s[row].float()[:, :, None])[:, :, 0]
            if detail:
                styled[row] = styled[row] + weights[f"bias.{row}"]
                adapters[row] = _adapter(weights, row)
    if not detail:
        return picture_of(generator.draw(styled, fresh_noise=fresh_noise))
    start, side = start or generator.draw(s, stop=ROW_32), detail[ROW_32].shape[-1]
    start = Canvas(ROW_32, mirror_out(start.features, side), mirror_out(picture_of(start), side))
    detail = {
        row: _placed(maps, weights[f"gate.{row}"], weights[f"place.{row}"])
        for row, maps in detail.items()
    }
    canvas = generator.draw(
        styled, start=start, detail=detail, adapters=adapters, fresh_noise=fresh_noise
    )
    rgb, size = picture_of(canvas), generator.spec.size
    margin = (rgb.shape[-1] - size) // 2
    return _glaze(rgb[:, :, margin : margin + size, margin : margin + size], weights)


def _placed(maps: Tensor, gate: Tensor, place: Tensor) -> Tensor:
    """A detail map at the style's own strength [B, C], marked with where the face lies [B, C, 2].

    Without the marks, teeth take the colour of the reference's background, and curtains its skin's.
    """
    regions = torch.stack([oval(maps, 0.42, 0.52, soft=0.6), oval(maps, 0.8, 1.05, soft=0.7)])
    return maps * gate.to(maps.dtype)[:, :, None, None] + per_pixel(regions[None] - 0.5, place)


def _adapter(weights: StyleWeights, row: int) -> Adapter | Tensor:
    if f"rgb.{row}" in weights:
        return weights[f"rgb.{row}"]
    return Adapter(*(weights[f"{kind}.{row}"] for kind in Adapter._fields))


def _glaze(rgb: Tensor, weights: StyleWeights) -> Tensor:
    """A small network from colour to colour: the style's palette and tone curve."""
    with torch.autocast(rgb.device.type, enabled=False):
        colours = torch.cat([rgb, torch.ones_like(rgb[:, :1])], 1)
        bends = per_pixel(colours, weights["glaze.in"]).tanh()
        straight = per_pixel(colours, weights["glaze.straight"])
        return straight + per_pixel(bends, weights["glaze.out"])
