"""The stroke stage by itself: no generator, and so no training."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from polystyle.components.export.parity import Replay
from polystyle.components.storage.sources import DEMO
from polystyle.components.training import strokes
from polystyle.model import bundled_networks, prior
from polystyle.model.faces.mesh import POINTS
from polystyle.model.faces.parsing import parse
from polystyle.model.io import tensor_files
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.ops import maps
from polystyle.model.ops.pixels import batch_of, resize, to_bytes
from polystyle.model.pretraining.faces import face_samples
from polystyle.model.strokes import descriptors, painting, patches, reference, search
from polystyle.model.strokes.content import content_of
from polystyle.model.strokes.source import guides_of, source_of
from polystyle.runtime.drawing.arrays import pixels_of
from polystyle.runtime.drawing.enlarging import FineStrokes
from polystyle.runtime.faces import framing
from polystyle.runtime.media.pictures import read_picture
from polystyle.runtime.networks import Painting
from polystyle.runtime.request import DrawingRequest

from commands import FACES

CPU = torch.device("cpu")
NETWORK = bundled_networks.face_network()
SMILING, FAIR, DEEP, WITH_GLASSES = (batch_of(read_picture(FACES[n])) for n in (0, 4, 2, 3))


@pytest.fixture(scope="module")
def analyse():
    mini = prior.load("mini")
    previewer = strokes.Previewer(mini.backbone, mini.card)
    return lambda picture: previewer.analyse(picture, framing.whole(picture))


@pytest.fixture(scope="module")
def styles(analyse):
    return {file.stem: analyse(read_picture(file)) for file in (DEMO / "styles").iterdir()}


def paint(style, face, earlier=None, choose=search.cheapest, **controls):
    source, content = source_of(style.row().float()), content_of(face, parse(NETWORK, face))
    given = {k: torch.tensor([v]) for k, v in DrawingRequest(**controls).controls(True).items()}
    earlier = earlier and painting.Earlier(earlier.matches, 2.0 * earlier.mirrored.flatten() - 1)
    return painting.paint(source, content, None, given, earlier, choose)


def within(pictures, part, face):
    return maps.mean_in(
        resize(pictures, 128), parse(NETWORK, face).share(*part.split()) ** 4
    ).flatten()


def fine(pictures):
    grey = maps.luma(pictures)
    return (grey - maps.blur(grey, 2)).abs()


@given(st.integers(-12, 12), st.integers(-12, 12))
@settings(max_examples=4)
def test_the_search_finds_a_shifted_picture_again(x, y):
    picture = (SMILING + 1) / 2
    parts = dict.fromkeys(reference.MAPS, 0 * picture[:, :1]) | {"person": 1 + 0 * picture[:, :1]}
    own, moved = (
        guides_of(maps.luma(one), parts, 0 * picture[:, :2])
        for one in (picture, picture.roll((y, x), (2, 3)))
    )
    cares = dict.fromkeys(descriptors.ALL_TERMS.maps, 0.0) | {"y": 1.0, "shade": 5.0, "lines": 20.0}
    weights = {name: torch.full((1, 1, 128, 128), care) for name, care in cares.items()}
    matches = search.search(search.keys_of(picture, own), moved, weights)
    offsets = matches.view(128, 128) - torch.arange(256 * 256).view(256, 256)[::2, ::2]
    assert offsets[40:100, 40:90].median() == -256 * y - x
    light = resize(maps.luma(picture), 512)
    laid = patches.laid(patches.table_of(patches.Patches(light, picture, picture)), matches)
    assert (laid.colours - picture.roll((y, x), (2, 3)))[..., 32:-32, 32:-32].abs().mean() < 0.03
    assert (laid.light - light.roll((2 * y, 2 * x), (2, 3)))[
        ..., 64:-64, 64:-64
    ].abs().mean() < 0.03


def test_a_key_times_a_query_is_the_weighted_distance_of_their_patches():
    terms, (one, other) = descriptors.Terms.of(y=25, u=25, lines=25), torch.rand(2, 1, 3, 8, 8)
    weights = torch.rand(1, 3, 8, 8)
    query = descriptors.Query(other[:, 1:], weights, terms, 1).by_guides()[0, 8 * 3 + 4]
    gaps = (one[0, :, 3:8, :5] - other[0, :, 1:6, 2:7]).square().mean((1, 2))
    torch.testing.assert_close(
        descriptors.keys(one, terms)[0, 8 * 5 + 2] @ query, gaps[1:] @ weights[0, 1:, 3, 4]
    )


@pytest.mark.parametrize(
    ("shape", "sigma"), [((64, 64), 1), ((160, 288), 2.6), ((512, 512), 0.6), ((130, 200), 2)]
)
def test_the_blur_is_a_gaussian(shape, sigma):
    some = torch.rand(2, 2, *shape)
    wanted = gaussian_filter(
        some.numpy(), sigma, mode="nearest", radius=int(np.ceil(2.4 * sigma)), axes=(2, 3)
    )
    for as_in_a_graph in (False, True):
        found = maps.blur(some.requires_grad_(as_in_a_graph), sigma).detach()
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_replay_allows_its_own_choices_and_no_worse_one(styles):
    choices = []

    def recording(costs, terms):
        choices.append(search.cheapest(costs, terms).numpy())
        return torch.from_numpy(choices[-1])

    first = paint(styles["oil"], FAIR, choose=recording)
    assert paint(styles["oil"], FAIR, choose=(same := Replay(choices))).picture.equal(first.picture)
    choices[-1] = np.roll(choices[-1], 1)
    paint(styles["oil"], FAIR, choose=(other := Replay(choices)))
    assert same.regret == 0 < 1e-3 < other.regret


@pytest.mark.parametrize("name", ["ink", "oil", "chalk"])
def test_hair_has_as_many_strokes_as_the_references(styles, name):
    theirs = reference.unpack(styles[name].row().float())
    wanted = maps.mean_in(
        resize(fine(2 * theirs.light.expand(-1, 3, -1, -1)), 128), theirs.maps["hair"] ** 4
    )
    assert 0.6 < within(fine(paint(styles[name], SMILING).picture), "hair", SMILING) / wanted < 1.8


@pytest.mark.parametrize("name", ["ink", "oil", "chalk", "comic"])
def test_skin_keeps_its_depth_by_default_and_the_control_runs_to_the_photos(styles, name):
    def gap(**controls):
        fair, deep = (
            skin_lightness(to_bytes(paint(styles[name], one, **controls).picture[0]))
            for one in (FAIR, DEEP)
        )
        return (fair - deep) / (
            skin_lightness(to_bytes(FAIR[0])) - skin_lightness(to_bytes(DEEP[0]))
        )

    assert gap(keep_colour=0) < 0.3 < 0.4 < gap()
    drawn, own = (
        skin_lightness(to_bytes(one[0])) for one in (paint(styles[name], DEEP).picture, DEEP)
    )
    assert drawn > own - 8
    assert 0.8 < gap(keep_colour=1) < 1.2


def test_the_photos_colours_leave_the_strokes(styles):
    usual, kept = (paint(styles["ink"], FAIR, keep_colour=amount).picture for amount in (0.5, 1))
    assert fine(kept).mean() > 0.7 * fine(usual).mean() > 2 * fine(resize(FAIR, 512)).mean()
    assert (within(kept, "face", FAIR) - within(FAIR, "face", FAIR)).abs().max() < 0.1


def test_lips_darken_with_a_deep_face(styles):
    drawn = maps.luma(paint(styles["comic"], DEEP, shape=0).picture + 1)
    assert within(drawn, "lips", DEEP) < 1.15 * within(drawn, "face", DEEP)


def test_stone_is_one_colour_for_everyone(styles):
    traits = torch.tensor([1.0, 1, 0])
    stone = reference.Reference(**vars(styles["chalk"]) | {"traits": traits})
    fair, deep = (within(paint(stone, one).picture, "face", one) for one in (FAIR, DEEP))
    assert (fair - deep).abs().max() < 0.1


def test_teeth_and_glasses_stay(styles):
    drawn = maps.luma(paint(styles["oil"], SMILING).picture)
    assert within(drawn, "teeth", SMILING) > within(drawn, "lips", SMILING) + 0.15
    lines = [
        maps.luma(one) - maps.blur(maps.luma(one), 3)
        for one in (resize(paint(styles["oil"], WITH_GLASSES).picture, 256), WITH_GLASSES)
    ]
    frames = resize(parse(NETWORK, WITH_GLASSES).share("glasses"), 256) > 0.5
    assert np.corrcoef(*(one[frames] for one in lines))[0, 1] > 0.85


def test_only_a_cartoons_proportions_come_over_unasked(styles):
    def moved(name, **controls):
        return (
            128
            * (paint(styles[name], FAIR, **controls).shaped - maps.places(256, FAIR)).abs().max()
        )

    assert moved("oil") == moved("comic", shape=0) == 0 < 1 < moved("oil", shape=1)
    assert moved("comic") > 3
    before, after = (
        parse(NETWORK, one).mesh[0] for one in (FAIR, paint(styles["comic"], FAIR).picture)
    )
    assert (
        after[POINTS["left eye"], :2].std(0).norm()
        > 1.15 * before[POINTS["left eye"], :2].std(0).norm()
    )


def test_shut_eyes_stay_shut_in_a_cartoon(styles):
    seen = parse(NETWORK, FAIR)
    shut = face_samples.with_shut_eyes(
        face_samples.Examples(FAIR.clone(), seen.parts, seen.mesh)
    ).pictures
    eyes = np.s_[..., 225:262, 150:360]
    whites = [
        (paint(styles["comic"], one).picture[eyes].amin(1) > 0.7).float().mean()
        for one in (FAIR, shut)
    ]
    assert whites[0] > 0.03 > 0.005 > whites[1]


def test_a_signature_and_the_references_own_sitter_are_not_in_its_backdrop(analyse):
    signed = read_picture(DEMO / "styles" / "ink.jpg")
    ImageDraw.Draw(signed).text((14, 420), "Signed", "black", font_size=26)
    assert np.asarray(signed)[415:455, :100].min() < 30
    assert np.asarray(reference.opened(analyse(signed).backdrop)).min() > 150


def test_a_picture_with_no_face_still_gives_its_strokes(analyse):
    y, x = np.mgrid[:512, :512]
    stripes = np.uint8([[200, 60, 40], [240, 220, 150]])[(x + y) // 5 % 2]
    abstract = analyse(Image.fromarray(stripes))
    drawn = paint(abstract, SMILING).picture
    assert not abstract.meshed
    assert drawn.isfinite().all()
    assert within(fine(drawn), "face hair", SMILING) > 3 * within(
        fine(resize(SMILING, 512)), "face hair", SMILING
    )
    assert (
        within(maps.luma(drawn), "irises", SMILING)
        < within(maps.luma(drawn), "face", SMILING) - 0.2
    )


@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_blank_reference_or_sitter_gives_a_picture(analyse, styles, colour):
    blank = Image.new("RGB", (512, 512), colour)
    for style, face in ((analyse(blank), FAIR), (styles["comic"], resize(batch_of(blank), 256))):
        assert paint(style, face).picture.isfinite().all()


def test_even_noise_is_stored_in_under_600_kb(analyse):
    noise = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(2048, 2048, 3), dtype=np.uint8)
    )
    assert (
        len(tensor_files.serialize(vars(analyse(noise)))) < 410_000
    )  # which leaves room for the weights


def test_a_large_reference_lends_a_large_drawing_its_finer_strokes(analyse):
    small = read_picture(DEMO / "styles" / "oil.jpg")
    grain = 25 * (np.indices((1024, 1024))[1] % 3 - 1)[..., None]
    large = Image.fromarray(np.uint8((np.asarray(small.resize((1024, 1024))) + grain).clip(0, 255)))
    finest = []
    for style in (analyse(small), analyse(large)):
        done = Painting(*(one.numpy() for one in paint(style, FAIR)))
        streams = [one.numpy().tobytes() for one in (style.picture, style.backdrop)]
        strokes = FineStrokes(SimpleNamespace(reference=lambda _, own=streams: own))
        drawn = strokes.enlarged(
            pixels_of(done.picture), done, ((0, 1),), np.full((1024, 1024, 3), 128, np.uint8)
        )
        finest.append(np.abs(np.diff(drawn[200:400, 400:600].astype(int), axis=1)).mean())
    assert finest[1] > 3 * finest[0]


def test_a_frame_keeps_the_last_ones_strokes_and_a_cut_does_not(styles):
    first, noisy = paint(styles["oil"], FAIR), FAIR + 0.02 * torch.randn_like(FAIR)
    alone, following = (paint(styles["oil"], noisy, earlier).picture for earlier in (None, first))
    assert (following - first.picture).abs().mean() < 0.4 * (alone - first.picture).abs().mean()
    fresh, after_a_cut = (
        paint(styles["oil"], WITH_GLASSES, earlier).picture for earlier in (None, first)
    )
    assert (after_a_cut - fresh).abs().mean() < 0.3 * (first.picture - fresh).abs().mean()


def test_a_blend_that_is_stored_is_the_sum_of_its_rows(styles):
    shares = ((styles["ink"], 0.25), (styles["oil"], 0.75))
    assert (reference.merged(shares).row() - reference.row_of(shares)).abs().mean() < 1.5
