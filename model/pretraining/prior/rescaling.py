"""Changing the units in which a generator's weights are stored. No picture changes.

Adam moves every weight equally far, so units decide what a fixed learning rate can do. At the paper's
rate an STN moves an S entry by a share of the row's absolute sum. That is enough with 512 entries, and
far too little with 16. So a few entries of each narrow row are stored large.
"""

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.generator import FIRST_FINE_S_ROW, Generator
from polystyle.model.networks.modulated import StyledConv, ToRGB

FEATURES, CONV_WEIGHTS, CONV_ROWS, RGB_ROWS = 0.2, 10.0, 4.0, 0.7  # their usual sizes
# How many, and how many times the usual size. Steady entries let an STN add a style's own values,
# and those that vary most let it cancel the face's.
STEADY_OUTLIERS, VARYING_OUTLIERS = (4, 300), (3, 32)
W_CENTRE = 3.0  # in spreads. An STN on W+ has no bias, and can add nothing to codes around zero
OUTLYING = 8  # times a row's median


@torch.no_grad()
def suit_the_papers_rates(backbone: Backbone) -> None:
    generator, taken = backbone.generator, dict[int, list[int]]()
    s = generator.to_s(generator.usual_codes())
    features = generator.draw([row[:8] for row in s], stop=FIRST_FINE_S_ROW + 1).features
    _scale_features(backbone, FEATURES / float(features.std()))
    for row, (layer, values) in enumerate(
        zip(generator.layers, generator.to_s(generator.usual_codes()), strict=True)
    ):
        if not layer.conv.weight.any():  # an unused RGB layer, which must stay so
            _scale_row(layer, torch.zeros_like(values[0]))
            continue
        usual, sizes = values.abs().mean(), values.square().mean(0).sqrt()
        factors = torch.ones_like(sizes)
        if row >= FIRST_FINE_S_ROW:
            # Rows of one width share a matrix, so each takes columns of its own.
            used = taken.setdefault(len(sizes), [])
            order = [c for c in (values.std(0) / sizes).argsort().tolist() if c not in used]
            for (count, times), ranked in (
                (STEADY_OUTLIERS, order),
                (VARYING_OUTLIERS, order[::-1]),
            ):
                chosen = ranked[: min(count, len(order) // 2)]
                factors[chosen] = times * usual / sizes[chosen]
                used += chosen
        if isinstance(layer, ToRGB):
            _shift_scale(layer, factors * RGB_ROWS / usual)
        else:  # demodulation undoes any overall scale
            layer.conv.weight.mul_(CONV_WEIGHTS / layer.conv.weight.std())
            _shift_scale(layer, factors)
            _scale_row(layer, CONV_ROWS / usual.expand_as(sizes))


@torch.no_grad()
def without_outliers(generator: Generator) -> None:
    """For a recipe that measures its steps in a row's usual size."""
    s = generator.to_s(generator.usual_codes())
    for layer, values in list(zip(generator.layers, s, strict=True))[FIRST_FINE_S_ROW:]:
        sizes = values.square().mean(0).sqrt()
        outlying = sizes > OUTLYING * sizes.median()
        _shift_scale(layer, torch.where(outlying, sizes.median() / sizes, 1))


@torch.no_grad()
def move_codes(generator: Generator, encoder: CompactEncoder, by: Tensor) -> None:
    """Adds `by` [w_dim] to every code. The mapping network must then be fitted again."""
    encoder.base.bias.add_(by)
    for layer in generator.layers:
        affine = layer.conv.modulation
        affine.bias.sub_(affine.weight @ by * affine.scale)


def _scale_row(layer: StyledConv | ToRGB, factors: Tensor) -> None:
    layer.conv.modulation.weight.mul_(factors[:, None])
    layer.conv.modulation.bias.mul_(factors)


def _shift_scale(layer: StyledConv | ToRGB, factors: Tensor) -> None:
    """From the weights into the S row, channel by channel: the layer uses only their product."""
    _scale_row(layer, factors)
    layer.conv.weight.div_(factors[:, None, None])


def _scale_features(backbone: Backbone, factor: float) -> None:
    generator, detail = backbone.generator, backbone.detail
    scaled: list[Tensor] = [generator.input.input]
    for layer in generator.layers:
        if isinstance(layer, ToRGB):
            layer.conv.weight.div_(factor)
        else:
            scaled += [layer.noise.weight, layer.activate.bias]
    if detail:
        scaled += [*detail.out_32.parameters(), *detail.out_64.parameters()]
    if generator.centring:
        scaled += [generator.centring.level, generator.centring.shift]
    for tensor in scaled:
        tensor.mul_(factor)
