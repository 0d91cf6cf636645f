"""Each quick way of computing, against the plain one."""

from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from polystyle.model.multistyle.losses.discriminator import stage_terms
from polystyle.model.multistyle.losses.texture import gram_distance
from polystyle.model.multistyle.windows import Window
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64
from polystyle.model.networks.generator import Generator, GeneratorSpec, picture_of
from polystyle.model.networks.layers import Blur
from polystyle.model.networks.modulated import Adapter, StyledConv, per_pixel
from polystyle.model.networks.vgg import LAYERS, Vgg, imagenet_normalize
from polystyle.model.ops import strided, winograd
from polystyle.model.ops.halves import Half
from polystyle.model.styles.detail_styles import placed


def assert_alike(quick, plain, inputs, twice=False):
    """In value and in gradient; `twice`, also in the gradient of the first gradient's size."""
    found = []
    for function in (quick, plain):
        result = function()
        pull = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
        slopes = torch.autograd.grad((result.square() * pull).sum(), inputs, create_graph=twice)
        bends = torch.autograd.grad(slopes[0].square().sum(), inputs) if twice else ()
        found.append([result, *slopes, *bends])
    for own, wanted in zip(*found, strict=True):
        assert own.shape == wanted.shape
        assert (own - wanted).abs().max() <= 1e-4 * wanted.abs().max()


@pytest.mark.parametrize(("narrowest", "wide"), [(1, False), (1, True), (48, False)])
@given(st.integers(1, 2), st.integers(1, 23), st.integers(1, 23), st.integers(1, 9), st.booleans())
def test_winograd_is_a_convolution(narrowest, wide, batch, height, width, tiles, channels_last):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(batch, 5, height, width), torch.randn(7, 5, 3, 3), torch.randn(7)
    x = x.contiguous(memory_format=torch.channels_last) if channels_last else x
    inputs = [one.requires_grad_() for one in (x, weight, bias)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(winograd, "WIDE_VECTORS", wide)
        patch.setattr(winograd, "NARROWEST", narrowest)
        patch.setattr(winograd, "NARROWEST_FOR_WEIGHTS", 1)
        patch.setattr(winograd, "FEWEST_PIXELS", 1)
        patch.setattr(winograd, "TILES_AT_ONCE", tiles)
        assert "Winograd" in winograd.conv3x3(*inputs).grad_fn.name()
        assert_alike(
            lambda: winograd.conv3x3(*inputs), lambda: F.conv2d(*inputs, padding=1), inputs, True
        )


@pytest.mark.parametrize("wide", [False, True])
@given(st.integers(1, 2), st.integers(1, 9), st.integers(1, 9), st.integers(1, 2000))
def test_the_strided_pair_are_convolutions(wide, batch, height, width, at_once):
    torch.manual_seed(0)
    shapes = [
        (batch, 5, height, width),
        (batch, 7, 2 * height + 1, 2 * width + 1),
        (5, 7, 3, 3),
        (5,),
    ]
    small, large, weight, bias = (torch.randn(shape, requires_grad=True) for shape in shapes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strided, "FEWEST_PIXELS", 1)
        patch.setattr(strided, "WIDE_VECTORS", wide)
        patch.setattr(strided, "BAND", 4)
        patch.setattr(strided, "NUMBERS_AT_ONCE", at_once)
        for quick, plain, inputs in (
            (strided.conv_up, F.conv_transpose2d, [small, weight]),
            (strided.conv_down, F.conv2d, [large, weight, bias]),
        ):
            assert quick(*inputs).grad_fn.name() in ("_UpBackward", "_DownBackward")
            assert_alike(partial(quick, *inputs), partial(plain, *inputs, stride=2), inputs, True)


def test_halving_is_the_blur_at_every_second_pixel():
    blur, x = Blur(padding=1), torch.randn(2, 3, 7, 12, requires_grad=True)
    kernel = blur.kernel.expand(3, 1, 4, 4)

    def plain():
        return F.conv2d(x, kernel, padding=1, groups=3)[..., ::2, ::2]

    assert_alike(lambda: blur.halving(x), plain, [x], twice=True)


@pytest.mark.parametrize("up", [False, True])
@pytest.mark.parametrize("adapted", [False, True])
def test_one_picture_is_drawn_as_it_is_in_a_batch(up, adapted):
    layer = StyledConv(64, 64, 8, up)
    torch.nn.init.normal_(layer.noise.weight)
    x = torch.randn(1, 64, 20, 24).contiguous(memory_format=torch.channels_last).requires_grad_()
    s, noise = torch.randn(1, 64, requires_grad=True), torch.randn(1, 1, 20 << up, 24 << up)
    parts = [torch.randn(1, 64, 64), *torch.randn(3, 1, 64)] if adapted else []
    own = [one.requires_grad_() for one in parts] or [layer.noise.weight, layer.activate.bias]

    def drawn(count):
        wide = [one.expand(count, *one.shape[1:]) for one in (x, s, *parts)]
        maps = layer(*wide[:2], noise, Adapter(*wide[2:]) if adapted else None)
        return per_pixel(maps, wide[1][:, None])[:1]

    assert_alike(lambda: drawn(1), lambda: drawn(2), [x, s, layer.conv.weight, *own])


def test_vgg_pools_after_its_activations():
    vgg, pictures = Vgg(), torch.randn(1, 3, 44, 48)
    x, wanted = imagenet_normalize(pictures), {}
    for name, conv in zip(LAYERS, vgg.features.values(), strict=True):
        x = wanted[name] = conv(F.max_pool2d(x, 2) if name in ("relu2_1", "relu3_1") else x).relu()
    for taps in (list(LAYERS), ["relu3_1"], ["relu1_1", "relu2_2"]):
        for name, found in zip(taps, vgg(pictures, taps), strict=True):
            torch.testing.assert_close(found, wanted[name], atol=1e-4, rtol=0)


def test_the_losses_with_short_cuts_have_the_plain_gradients():
    maps, other = torch.randn(2, 1, 6, 5, 7)
    maps.requires_grad_()
    assert_alike(lambda: stage_terms([maps], [other])[0], lambda: F.l1_loss(maps, other), [maps])

    def gram(x):
        return x[0].flatten(1) @ x[0].flatten(1).T / 35

    def plain():
        return 4.9 * (gram(maps) - gram(other)).norm() / gram(other).norm()

    assert_alike(lambda: gram_distance([maps] * 3, [gram(other)] * 3), plain, [maps])


@given(st.integers(0, 1000), st.sampled_from([0.25, 0.5, 0.98]))
def test_a_window_is_that_part_of_the_whole_picture(seed, share):
    torch.manual_seed(seed)
    generator = Generator(GeneratorSpec((4,) * 7, 8, 1)).requires_grad_(False)
    s, window = generator.to_s(generator.random_codes(1)), Window.at_random(share, 256)
    whole = picture_of(generator.draw(s))  # a new generator has no noise
    torch.testing.assert_close(window.draw(generator, s), window.of(whole), atol=1e-4, rtol=1e-4)
    assert window.of(whole).shape[2:] == (4 * round(64 * share),) * 2


def test_windows_reach_every_corner_and_a_small_picture_has_none():
    corners = {Window.at_random(0.5, 1024)[:2] for _ in range(200)}
    assert corners >= {(0, 0), (0, 32), (32, 0), (32, 32)}
    assert Window.at_random(0.5, 64) is Window.at_random(1, 1024) is None


@pytest.mark.parametrize("half", [Half.LEFT, Half.RIGHT])
def test_half_a_face_is_marked_as_it_is_in_the_whole(half):
    sides = {ROW_32: (5, 32), ROW_64: (5, 64), PERSON: (1, 64)}
    detail = {row: torch.rand(1, width, side, side) for row, (width, side) in sides.items()}
    weights = {"weave": torch.randn(1, 8, 32, 32)}
    for kind, shape in {"gate": (), "place": (2,), "figure": (1,), "thread": (8,)}.items():
        weights |= {f"{kind}.{row}": torch.randn(1, 5, *shape) for row in (ROW_32, ROW_64)}
    wanted = {row: half.of(maps) for row, maps in placed(weights, detail).items()}
    torch.testing.assert_close(placed(weights, detail, half=half), wanted)
