"""A style's weights while they are being learned."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.networks.detail_encoder import ROW_32
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.networks.layers import SLOPE
from polystyle.model.networks.modulated import StyledConv

OWN_COLOURS = 0.3  # how much of a face's own fine rows a new style lets through
GLAZE_BENDS = 8


class Moments(NamedTuple):
    mean: Tensor  # [C]
    spread: Tensor  # [C]; for colours, the root of their covariance [3, 3]


def _channel_moments(maps: Tensor) -> Moments:
    spread = maps.var((2, 3)).mean(0).sqrt()
    return Moments(maps.mean((0, 2, 3)), spread + 0.05 * spread.mean())


def _colour_moments(pictures: Tensor, floor: float) -> Moments:
    colours = pictures.transpose(0, 1).flatten(1)
    variances, axes = torch.linalg.eigh(torch.cov(colours))
    return Moments(colours.mean(1), axes * (variances.clamp(min=0) + floor**2).sqrt() @ axes.T)


class Learner:
    """The paper's style: an STN that starts as the identity."""

    def __init__(self, generator: Generator) -> None:
        device = generator.device
        self.free = {
            f"stn.{width}": torch.eye(width, device=device, requires_grad=True)
            for width in generator.s_widths
        }

    def weights(self) -> dict[str, Tensor]:
        """What `draw_styled` takes, for a batch of one."""
        return {key: value[None] for key, value in self.free.items()}


class Typical:
    """What the layers above the detail path usually hold, measured on some faces."""

    @torch.no_grad()
    def __init__(self, backbone: Backbone, faces: Tensor) -> None:
        generator = backbone.generator
        w_plus, detail = backbone.encode(faces)
        s = generator.to_s(w_plus)
        self.s = {row: s[row].mean(0) for row in range(ROW_32, len(s))}
        s[ROW_32:] = [mean.lerp(s[row], OWN_COLOURS) for row, mean in self.s.items()]
        self.detail = {row: _channel_moments(maps) for row, maps in detail.items()}
        self.conv_outputs: dict[int, Moments] = {}  # before the activation
        self.rgb_inputs: dict[int, Moments] = {}
        canvas = generator.draw(s, stop=ROW_32)
        for row in self.s:
            canvas = generator.draw(s, start=canvas, stop=row + 1, detail=detail)
            x = canvas.features
            if isinstance(generator.layers[row], StyledConv):
                self.conv_outputs[row] = _channel_moments(torch.where(x > 0, x, x / SLOPE))
            else:
                self.rgb_inputs[row] = _channel_moments(x)
        self.colours = _colour_moments(picture_of(canvas), floor=0.02)


class AdapterLearner(Learner):
    """A style with adapters, which starts as a colour filter towards its reference.

    Channels differ in size a hundredfold, and a sepia drawing has almost no range of hue. So the
    free values are in units of what they act on, and one learning rate suits them all.
    """

    def __init__(self, typical: Typical, reference: Tensor) -> None:
        self.typical, self.colours = typical, _colour_moments(reference, floor=0.004)
        free = {}
        for row, s in typical.s.items():
            free[f"stn.{len(s)}"] = OWN_COLOURS * torch.eye(len(s))
            free[f"bias.{row}"] = torch.zeros(len(s))
        for row, (mean, _) in typical.conv_outputs.items():
            free[f"mix.{row}"] = torch.eye(len(mean))
            free |= {f"{kind}.{row}": torch.zeros(len(mean)) for kind in ("gain", "shift", "grain")}
        for row, (mean, _) in typical.rgb_inputs.items():
            free[f"rgb.{row}"] = torch.zeros(3, len(mean))
        for row, (mean, _) in typical.detail.items():
            free[f"gate.{row}"], free[f"place.{row}"] = (
                torch.ones(len(mean)),
                torch.zeros(len(mean), 2),
            )
        slopes, places = (
            0.6 + 0.5 * torch.randn(GLAZE_BENDS, 3),
            torch.linspace(-2.5, 2.5, GLAZE_BENDS),
        )
        free["glaze.in"] = torch.cat([slopes, places[:, None]], 1)
        free["glaze.straight"], free["glaze.out"] = torch.eye(3, 4), torch.zeros(3, GLAZE_BENDS)
        self.free = {
            key: value.to(reference.device).requires_grad_() for key, value in free.items()
        }

    def weights(self) -> dict[str, Tensor]:
        free, typical, weights = self.free, self.typical, {}
        for row, s in typical.s.items():
            stn = weights[f"stn.{len(s)}"] = free[f"stn.{len(s)}"]
            weights[f"bias.{row}"] = s - stn @ s + s.abs().mean() * free[f"bias.{row}"]
        for row, (mean, spread) in typical.conv_outputs.items():
            weights[f"mix.{row}"] = free[f"mix.{row}"] / spread
            weights[f"gain.{row}"] = spread * free[f"gain.{row}"].exp()
            weights[f"shift.{row}"] = mean + spread * free[f"shift.{row}"]
            weights[f"grain.{row}"] = spread * free[f"grain.{row}"]
        for row, (_, spread) in typical.detail.items():
            weights[f"gate.{row}"], weights[f"place.{row}"] = (
                free[f"gate.{row}"],
                spread.mean() * free[f"place.{row}"],
            )
        centre, root = typical.colours
        for row, (mean, spread) in typical.rgb_inputs.items():
            weights[f"rgb.{row}"] = root @ free[f"rgb.{row}"] / (spread * len(spread) ** 0.5)
            centre = centre + weights[f"rgb.{row}"] @ mean

        # The glaze's free values work between whitened colours, written as (r, g, b, 1).
        one = torch.eye(4, device=root.device)[3:]
        whitening = torch.cat([torch.cat([root, centre[:, None]], 1), one]).inverse()
        mean, spread = self.colours
        weights["glaze.in"] = free["glaze.in"] @ whitening
        weights["glaze.straight"] = (
            spread @ free["glaze.straight"] @ whitening + mean[:, None] * one
        )
        weights["glaze.out"] = spread @ free["glaze.out"]
        return {key: value[None] for key, value in weights.items()}
