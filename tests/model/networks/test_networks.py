import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from polystyle.model.multistyle.method import new_stn
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.networks.generator import (
    FIRST_FINE_S_ROW,
    FIRST_FINE_W_ROW,
    Generator,
    GeneratorSpec,
    picture_of,
)
from polystyle.model.networks.layers import Blur
from polystyle.model.networks.modulated import Adapter
from polystyle.model.ops import colour
from polystyle.model.styles.code_styles import draw_codes


@pytest.fixture
def generator():
    network = Generator(GeneratorSpec((16, 16, 12, 8, 8), w_dim=16, mapping_layers=2))
    for layer in network.convs:
        torch.nn.init.normal_(layer.noise.weight)
    return network.requires_grad_(False)


def test_the_papers_stn_has_the_papers_size():
    with torch.device("meta"):
        full = Generator(GeneratorSpec((512,) * 5 + (256, 128, 64, 32)))
    assert sum(matrix.numel() for matrix in new_stn(full, Recipe()).values()) == 349_184


def test_the_mask_splits_s_and_w_plus_at_the_same_place():
    assert Generator.w_row(FIRST_FINE_S_ROW) == FIRST_FINE_W_ROW
    assert Generator.w_row(FIRST_FINE_S_ROW - 1) == FIRST_FINE_W_ROW - 1


def test_a_new_stn_changes_nothing(generator):
    w_plus = generator.map(torch.randn(1, 16))
    drawn = draw_codes(generator, new_stn(generator, Recipe()), generator.per_layer(w_plus))
    torch.testing.assert_close(drawn, generator(w_plus))


def test_a_batch_draws_what_its_samples_draw_alone(generator):
    """One sample scales the weights, and a batch scales the feature maps."""
    w_plus, mix = generator.map(torch.randn(3, 16)), torch.eye(8) + 0.1 * torch.randn(3, 8, 8)
    adapter, extra = Adapter(mix, *torch.rand(3, 3, 8)), torch.randn(3, 3, 8)

    def draw(rows):
        adapters = {11: Adapter(*(part[rows] for part in adapter)), 13: extra[rows]}
        return picture_of(generator.draw(generator.to_s(w_plus[rows]), adapters=adapters))

    alone = torch.cat([draw([row]) for row in range(3)])
    torch.testing.assert_close(draw([0, 1, 2]), alone, atol=1e-4, rtol=1e-4)
    assert (alone - generator(w_plus)).abs().mean() > 0.05


def test_drawing_can_stop_and_go_on(generator):
    w_plus = generator.map(torch.randn(2, 16))
    s = generator.to_s(w_plus)
    halfway = generator.draw(s, stop=generator.rows_up_to(16))
    assert halfway.rgb.shape[-1] == 16
    assert picture_of(generator.draw(s, start=halfway)).equal(generator(w_plus))


@pytest.mark.parametrize("padding", [1, 2])
def test_the_blurs_own_gradient_is_right_twice_over(padding):
    x = torch.randn(1, 2, 6, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Blur(padding), x)
    assert torch.autograd.gradgradcheck(Blur(padding), x)


@given(st.integers(0, 1000), st.floats(-0.5, 0.5))
def test_a_pattern_ignores_brightness_and_joins_back(seed, lift):
    picture = (
        F.interpolate(torch.rand(1, 3, 8, 8, generator=torch.manual_seed(seed)), size=32) - 0.5
    )
    pattern, palette = colour.split(picture)
    torch.testing.assert_close(colour.join(pattern, palette), picture, atol=1e-5, rtol=0)
    torch.testing.assert_close(colour.split(picture + lift)[0], pattern, atol=1e-4, rtol=0)
