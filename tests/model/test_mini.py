"""What the bundled prior must be able to do."""

import pytest
import torch
from inversion_quality import inversion_figures, psnr

from polystyle.components.config.settings import AlignSettings
from polystyle.components.media.finders import framer_for
from polystyle.model import prior
from polystyle.model.multistyle.losses.discriminator import stage_terms, stages_of
from polystyle.model.networks.generator import FIRST_FINE_W_ROW
from polystyle.model.ops import colour
from polystyle.model.ops.pixels import resize, to_pillow, to_signed


@pytest.fixture(scope="module")
def mini():
    return prior.load("mini")


def test_it_is_small_and_says_what_it_is(mini):
    assert sum(file.stat().st_size for file in (prior.BUNDLED / "mini").iterdir()) < 20e6
    assert mini.card.size == 256
    assert not any(licence.commercial for licence in mini.card.licences)
    assert mini.card.origin["schedule"]["stages"]


def test_inversion_is_as_close_as_the_manual_says(mini, shared):
    figures = inversion_figures(mini, sorted((shared / "data" / "real-faces").iterdir()))
    assert figures["PSNR at 128 px"] >= 36.8
    assert figures["PSNR at 128 px, code only"] >= 19
    assert figures["correlation of the detail that 128 px lacks"] > 0.7


def test_random_z_gives_varied_faces(mini):
    generator = mini.backbone.generator
    samples = generator(generator.map(torch.randn(12, generator.spec.w_dim)))
    finder = framer_for(AlignSettings(finder="builtin"), "mini").finder
    assert all(finder.find(to_pillow(sample)) for sample in samples)
    assert resize(samples, 32).std(0).mean() > 0.6 * resize(to_signed(mini.pool), 32).std(0).mean()


def test_fine_rows_hold_colour_and_coarse_rows_shape(mini):
    generator, faces = mini.backbone.generator, to_signed(mini.pool[:12])
    own = mini.backbone.encoder(faces)
    swapped = torch.cat([own[:, :FIRST_FINE_W_ROW], own.roll(1, 0)[:, FIRST_FINE_W_ROW:]], 1)
    drawn = [generator(codes) for codes in (own, swapped)]
    patterns, new_patterns = (colour.split(pictures)[0] for pictures in drawn)
    palettes, new_palettes = (
        torch.cat([x.mean((2, 3)), colour.split(x)[1][:, 3:]], 1) for x in drawn
    )
    assert (
        torch.cdist(new_patterns.flatten(1), patterns.flatten(1)).argmin(1).equal(torch.arange(12))
    )
    assert (new_palettes - palettes.roll(1, 0)).norm() < 0.3 * (new_palettes - palettes).norm()


def test_the_encoder_gives_a_base_code_and_small_deltas(mini):
    base, deltas = mini.backbone.encoder.base_and_deltas(to_signed(mini.pool[:12]))
    assert not deltas[:, 0].any()
    assert 0 < deltas.std(0).mean() < base.std(0).mean()


def test_the_discriminators_features_work_as_a_loss(mini):
    """Following them alone must turn grey into the picture."""
    target = to_signed(mini.pool[:1])
    wanted = stages_of(mini.discriminator, target)
    small = torch.zeros(1, 3, 64, 64, requires_grad=True)
    optimizer = torch.optim.Adam([small], 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        stage_terms(stages_of(mini.discriminator, resize(small, 256)), wanted).mean().backward()
        optimizer.step()
    assert psnr(small.detach(), resize(target, 64)) > 20
