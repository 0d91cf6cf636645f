"""A `likeness` style's weights while they are being learned."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.networks.layers import SLOPE
from polystyle.model.networks.modulated import StyledConv
from polystyle.model.ops.colour import Moments, colour_moments
from polystyle.model.styles.code_styles import StyleWeights
from polystyle.model.styles.detail_styles import (
    MLP_IN,
    MLP_OUT,
    MLP_SKIP,
    PERSON_GAIN,
    TILE,
    TILE_GAIN,
    colour_mlp,
    placed,
    styled_rows,
)

OWN_COLOURS = 0.3  # how much of a face's own fine rows a new style lets through
COLOUR_MLP_WIDTH = 8
TILE_CHANNELS, WIDEST_STROKE = (
    8,
    5,
)  # of a texture tile: its channels, and in cells the most that it keeps


def _channel_moments(maps: Tensor) -> Moments:
    means = maps.mean((2, 3), keepdim=True)
    spread = (maps - means).square().mean((0, 2, 3)).sqrt()
    return Moments(means.mean((0, 2, 3)), spread + 0.05 * spread.mean())


def _affine(colours: Moments) -> Tensor:
    """[4, 4]: from whitened colours to these, both written as (r, g, b, 1)."""
    one = torch.eye(4, device=colours.mean.device)[3:]
    return torch.cat([torch.cat([colours.spread, colours.mean[:, None]], 1), one])


class FeatureStatistics:
    """What the layers above the detail path usually hold on some faces, plain or in a base style."""

    @torch.no_grad()
    def __init__(
        self,
        generator: Generator,
        w_plus: Tensor,
        detail: dict[int, Tensor],
        base_style: StyleWeights | None = None,
    ) -> None:
        s = generator.to_s(w_plus)
        self.s = {row: s[row].mean(0) for row in range(ROW_32, len(s))}
        self.detail = {row: _channel_moments(detail[row]) for row in (ROW_32, ROW_64)}
        self.has_person, self.has_tile = PERSON in detail, not base_style or TILE in base_style
        if base_style:
            (s, adapters), detail = styled_rows(base_style, s), placed(base_style, detail)
        else:
            s[ROW_32:] = [mean.lerp(s[row], OWN_COLOURS) for row, mean in self.s.items()]
        self.conv_outputs: dict[int, Moments] = {}  # before the activation
        self.rgb_inputs: dict[int, Moments] = {}
        canvas = generator.draw(s, stop=ROW_32)
        for row in self.s:
            step = partial(generator.draw, s, start=canvas, stop=row + 1, detail=detail)
            canvas = step()
            x = canvas.features
            if isinstance(generator.layers[row], StyledConv):
                self.conv_outputs[row] = _channel_moments(torch.where(x > 0, x, x / SLOPE))
            else:
                self.rgb_inputs[row] = _channel_moments(x)
            if base_style:
                canvas = step(adapters=adapters)
        self.colours = colour_moments(picture_of(canvas), floor=0.02)
        self.levels = dict(self.conv_outputs)  # what an adapter normalises them to
        if base_style:
            self.mapped_colours = colour_moments(
                colour_mlp(picture_of(canvas), base_style), floor=0.02
            )
            for row, (mean, spread) in self.conv_outputs.items():
                self.levels[row] = Moments(
                    base_style[f"shift.{row}"][0], base_style[f"gain.{row}"][0]
                )
                rows = (base_style[f"mix.{row}"][0] * spread).norm(dim=1)
                self.conv_outputs[row] = Moments(mean, spread / rows.mean())


class StyleParameters:
    """A style with adapters, which starts as a colour filter towards its reference.

    Channels differ in size a hundredfold, and a sepia drawing has almost no range of hue. So the
    free values are in units of what they act on, and one learning rate suits them all.
    """

    def __init__(self, statistics: FeatureStatistics, reference: Tensor) -> None:
        self.statistics, self.colours = statistics, colour_moments(reference, floor=0.004)
        self.first_rgb: dict[int, Tensor] = {}
        free = {}
        for row, s in statistics.s.items():
            free[f"stn.{len(s)}"] = OWN_COLOURS * torch.eye(len(s))
            free[f"bias.{row}"] = torch.zeros(len(s))
        for row, (mean, _) in statistics.conv_outputs.items():
            free[f"mix.{row}"] = torch.eye(len(mean))
            free |= {f"{kind}.{row}": torch.zeros(len(mean)) for kind in ("gain", "shift", "grain")}
        for row, (mean, _) in statistics.rgb_inputs.items():
            free[f"rgb.{row}"] = torch.zeros(3, len(mean))
        for row, (mean, _) in statistics.detail.items():
            free[f"gate.{row}"], free[f"place.{row}"] = (
                torch.ones(len(mean)),
                torch.zeros(len(mean), 2),
            )
        alike = torch.Generator().manual_seed(0)  # styles that start alike can be blended
        for row, (mean, _) in statistics.detail.items():
            if statistics.has_person:
                free[f"{PERSON_GAIN}.{row}"] = torch.randn(len(mean), 1, generator=alike)
            if statistics.has_tile and row == ROW_64:
                free[f"{TILE_GAIN}.{row}"] = 0.35 * torch.randn(
                    len(mean), TILE_CHANNELS, generator=alike
                )
        if statistics.has_tile:
            free[TILE] = 0.2 * torch.randn(TILE_CHANNELS, 32, 32)
        slopes, places = (
            0.6 + 0.5 * torch.randn(COLOUR_MLP_WIDTH, 3),
            torch.linspace(-2.5, 2.5, COLOUR_MLP_WIDTH),
        )
        free[MLP_IN] = torch.cat([slopes, places[:, None]], 1)
        free[MLP_SKIP], free[MLP_OUT] = (
            torch.eye(3, 4),
            torch.zeros(3, COLOUR_MLP_WIDTH),
        )
        self.free = {
            key: value.to(reference.device).requires_grad_() for key, value in free.items()
        }

    @torch.no_grad()
    def start_from(self, base_style: StyleWeights) -> None:
        """Starts as the style in which `statistics` were measured, but in this reference's colours."""
        statistics, its = self.statistics, {key: value[0] for key, value in base_style.items()}
        start = {key: its[key] for key in self.free if key.startswith(("stn.", "gate.", TILE))}
        for row, s in statistics.s.items():
            start[f"bias.{row}"] = (
                its[f"bias.{row}"] - s + its[f"stn.{len(s)}"] @ s
            ) / s.abs().mean()
        for row, (_, spread) in statistics.conv_outputs.items():
            start[f"mix.{row}"] = its[f"mix.{row}"] * spread
            start[f"grain.{row}"] = its[f"grain.{row}"] / its[f"gain.{row}"]
        for row, (_, spread) in statistics.detail.items():
            start |= {key: its[key] / spread.mean() for key in self._marks(row)}
        self.first_rgb = {row: its[f"rgb.{row}"] for row in statistics.rgb_inputs}
        colouring, whitening = (
            _affine(statistics.colours),
            _affine(statistics.mapped_colours).inverse(),
        )
        straight = torch.cat([its[MLP_SKIP], colouring[3:]])
        start[MLP_IN] = its[MLP_IN] @ colouring
        start[MLP_SKIP] = (whitening @ straight @ colouring)[:3]
        start[MLP_OUT] = whitening[:3, :3] @ its[MLP_OUT]
        for key, value in start.items():
            self.free[key].copy_(value)

    def _marks(self, row: int) -> list[str]:
        return [
            key
            for kind in ("place", PERSON_GAIN, TILE_GAIN)
            if (key := f"{kind}.{row}") in self.free
        ]

    def weights(self) -> dict[str, Tensor]:
        """What `draw_styled` takes, for a batch of one."""
        free, statistics, weights = self.free, self.statistics, {}
        for row, s in statistics.s.items():
            stn = weights[f"stn.{len(s)}"] = free[f"stn.{len(s)}"]
            weights[f"bias.{row}"] = s - stn @ s + s.abs().mean() * free[f"bias.{row}"]
        for row, (mean, spread) in statistics.levels.items():
            weights[f"mix.{row}"] = free[f"mix.{row}"] / statistics.conv_outputs[row].spread
            weights[f"gain.{row}"] = spread * free[f"gain.{row}"].exp()
            weights[f"shift.{row}"] = mean + spread * free[f"shift.{row}"]
            weights[f"grain.{row}"] = spread * free[f"grain.{row}"]
        for row, (_, spread) in statistics.detail.items():
            weights[f"gate.{row}"] = free[f"gate.{row}"]
            weights |= {key: spread.mean() * free[key] for key in self._marks(row)}
        if statistics.has_tile:  # wider patterns would lie on every picture as the same blotches
            wrapped = F.pad(free[TILE], (WIDEST_STROKE // 2,) * 4, "circular")
            weights[TILE] = free[TILE] - F.avg_pool2d(wrapped, WIDEST_STROKE, stride=1)
        centre, root = statistics.colours
        for row, (mean, spread) in statistics.rgb_inputs.items():
            added = root @ free[f"rgb.{row}"] / (spread * len(spread) ** 0.5)
            weights[f"rgb.{row}"], centre = (
                self.first_rgb.get(row, 0) + added,
                centre + added @ mean,
            )

        # The colour MLP's free values work between whitened colours.
        one = torch.eye(4, device=root.device)[3:]
        whitening = _affine(Moments(centre, root)).inverse()
        mean, spread = self.colours
        weights[MLP_IN] = free[MLP_IN] @ whitening
        weights[MLP_SKIP] = spread @ free[MLP_SKIP] @ whitening + mean[:, None] * one
        weights[MLP_OUT] = spread @ free[MLP_OUT]
        return {key: value[None] for key, value in weights.items()}
