"""JoJoGAN's published way of computing, on our networks' weights.

Each sample has its own weights, in a grouped convolution. The whole discriminator runs, on the drawing
and on the reference, and gets gradients that nothing uses. Within that it has every advantage that we
have: the same memory layout, the same allocator settings and our quick blur.
"""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.discriminator import DISCRIMINATOR_STAGES
from polystyle.model.multistyle.masks import random_rows
from polystyle.model.networks.discriminator import ConvLayer, Discriminator, DownBlock
from polystyle.model.networks.generator import Generator
from polystyle.model.networks.layers import GAIN, SLOPE
from polystyle.model.networks.modulated import ModulatedConv, ToRGB
from polystyle.model.styles.code_styles import own_weights

STEPS, RATE = 500, 0.002


def draw(generator: Generator, w_plus: Tensor, fresh_noise: bool = False) -> Tensor:
    x, rgb = generator.input.input.expand(len(w_plus), -1, -1, -1), None
    for row, layer in enumerate(generator.layers):
        x, w = generator.input_to(row, x, None), w_plus[:, generator.w_row(row)]
        if isinstance(layer, ToRGB):
            share = _modulated(layer.conv, x, w, demodulate=False) + layer.bias
            rgb = share if rgb is None or layer.upsample is None else share + layer.upsample(rgb)
            continue
        x = _modulated(layer.conv, x, w, demodulate=True)
        stored = generator.noises.get_buffer(f"noise_{generator.w_row(row)}")
        noise = torch.randn_like(x[:, :1]) if fresh_noise else stored
        x = _activated(x + layer.noise.weight * noise, layer.activate.bias)
    assert rgb is not None
    return rgb


def _modulated(conv: ModulatedConv, x: Tensor, w: Tensor, demodulate: bool) -> Tensor:
    weights = conv.scale * conv.weight * conv.modulation(w)[:, None, :, None, None]
    if demodulate:
        weights = weights * (weights.square().sum((2, 3, 4), keepdim=True) + 1e-8).rsqrt()
    batch = len(x)
    if batch > 1:
        x = x.flatten(0, 1)[None]
    x = x.contiguous(memory_format=torch.channels_last)
    if conv.blur is None:
        x = F.conv2d(x, weights.flatten(0, 1), padding=weights.shape[-1] // 2, groups=batch)
    else:
        turned = weights.transpose(1, 2).flatten(0, 1)
        x = conv.blur(F.conv_transpose2d(x, turned, stride=2, groups=batch))
    return x[0].unflatten(0, (batch, -1)) if batch > 1 else x


def _activated(x: Tensor, bias: Tensor) -> Tensor:
    return F.leaky_relu_(x + bias[:, None, None], SLOPE) * GAIN


def features(discriminator: Discriminator, pictures: Tensor) -> list[Tensor]:
    x, stages = pictures.contiguous(memory_format=torch.channels_last), []
    for stage in discriminator.convs:
        if isinstance(stage, DownBlock):
            x = (_layer(stage.conv2, _layer(stage.conv1, x)) + _layer(stage.skip, x)) / GAIN
        elif isinstance(stage, ConvLayer):
            x = _layer(stage, x)
        stages.append(x)
    discriminator.judge(x)
    return [maps for stage, maps in enumerate(stages) if stage in DISCRIMINATOR_STAGES]


def _layer(layer: ConvLayer, x: Tensor) -> Tensor:
    weight = layer[int(layer.down)].get_parameter("weight") * layer.scale
    if layer.down:
        x = F.conv2d(layer[0](x), weight, stride=2)
    else:
        x = F.conv2d(x, weight, padding=layer.kernel // 2)
    return _activated(x, layer[-1].get_parameter("bias")) if layer.activate else x


class Training:
    """Of one style, from its reference [1, 3, size, size] in -1..1 and that picture's W+."""

    def __init__(
        self, generator: Generator, discriminator: Discriminator, reference: Tensor, w_plus: Tensor
    ) -> None:
        self.generator = deepcopy(generator)
        self.discriminator = deepcopy(discriminator).requires_grad_()
        self.reference, self.w_plus = reference, w_plus
        self.mixed = sorted({*map(generator.w_row, random_rows("jojogan", generator.spec.size))})
        self.adam = torch.optim.Adam(self.generator.unfreeze(affines=True), RATE, (0.0, 0.99))

    def step(self) -> None:
        code = self.w_plus.clone()
        code[:, self.mixed] = self.generator.random_codes(1)[:, self.mixed]
        drawn = draw(self.generator, code, fresh_noise=True)
        with torch.no_grad():
            wanted = features(self.discriminator, self.reference)
        self.adam.zero_grad()
        torch.stack(
            [*map(F.l1_loss, features(self.discriminator, drawn), wanted)]
        ).mean().backward()
        self.adam.step()

    def learned(self) -> dict[str, Tensor]:
        return own_weights(self.generator)
