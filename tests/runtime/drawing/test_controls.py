"""Each control, by its measured effect."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from scipy.ndimage import gaussian_filter

import polystyle
from polystyle.components.media.stacks import read_stack
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.multistyle.likeness.proportions import AverageFace
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import from_pillow, to_signed
from polystyle.model.styles import face_shape
from polystyle.model.weights import fetch, records
from polystyle.runtime.drawing.face_shape import MOVES
from polystyle.runtime.drawing.styles import blends_named
from polystyle.runtime.media.pictures import read_picture
from polystyle.runtime.request import RANGES

from commands import FACES, ROOT, assert_same_drawing, flag_of, gap

MIDDLE = np.s_[80:200, 80:176]


@pytest.fixture(scope="module")
def model(result):
    return polystyle.load(result.folder)


@pytest.fixture(params=[True, False], ids=["strokes", "draft"])
def draw(request, model, face):
    """At the face's own size, with the reference's strokes or without."""
    return lambda style, **asked: model.stylize(
        face, style, aligned=True, size=256, strokes=request.param, **asked
    )


@pytest.fixture(scope="module")
def face():
    return read_picture(FACES[2])  # with dark skin


def test_strength_runs_from_the_photo_to_the_style(draw, face, request):
    drawn = [draw("oil", strength=s) for s in (0, 0.3, 0.7, 1)]
    gaps = [gap(one, face) for one in drawn]
    resampled = 0.6 * request.node.callspec.params["draw"]  # strokes are drawn at 512 px
    assert gaps[0] <= resampled < gaps[1] < gaps[2] < gaps[3]
    assert drawn[3] == draw("oil")


def test_more_likeness_keeps_more_of_the_features(draw, face):
    def features(picture):
        grey = np.asarray(picture.convert("F"))
        return (gaussian_filter(grey, 1) - gaussian_filter(grey, 4))[MIDDLE].ravel()

    drawn = (draw("oil", likeness=one) for one in (0, 1, 2))
    looser, usual, closer = (np.corrcoef(features(one), features(face))[0, 1] for one in drawn)
    assert looser + 0.01 < usual < closer - 0.01


def test_keep_colour_keeps_the_skins_hue_and_depth_and_still_draws(model, draw, face):
    ink = model.styles[0]
    usual, kept = (draw(ink, keep_colour=k) for k in (False, True))
    own, *depths = (skin_lightness(from_pillow(one)) for one in (face, usual, kept))
    assert abs(depths[1] - own) < 3 < 10 < abs(depths[0] - own)
    hues = [np.asarray(one.convert("YCbCr"))[MIDDLE][..., 1:] for one in (face, usual, kept)]
    assert gap(hues[2], hues[0]) < gap(hues[1], hues[0]) / 3
    assert gap(kept, face) > 3


def test_keep_background_draws_only_the_person(draw, face):
    usual, kept = (np.asarray(draw("oil", keep_background=k)) for k in (False, True))
    for corner in (np.s_[:24, -24:], np.s_[80:104, -20:]):
        assert gap(kept[corner], np.asarray(face)[corner]) < 0.5 < gap(usual[corner], kept[corner])
    assert gap(kept[MIDDLE], usual[MIDDLE]) < 0.5


def test_the_background_follows_a_person_who_is_off_centre(face):
    before, after = (
        np.asarray(polystyle.background(one)) > 127
        for one in (face, face.rotate(0, translate=(28, 0)))
    )
    moved, unmoved = (
        (one[:, 28:] != after[:, 28:]).mean() for one in (np.roll(before, 28, 1), before)
    )
    assert moved < unmoved / 2


def test_a_blend_lies_between_its_styles(model, face, cli, result, tmp_path):
    ink = model.styles[0]
    blends = [f"{ink}:{share}+oil:{1 - share}" for share in (1, 0.7, 0.3, 0)]
    drawn = model.stylize_all(face, [ink, "oil", *blends], aligned=True)
    gaps = [gap(drawn[blend], drawn[ink]) for blend in blends]
    assert gaps[0] == 0 < gaps[1] < gaps[2] < gaps[3] == gap(drawn["oil"], drawn[ink])
    flags = ("--aligned", "--model", result.folder, "--out", tmp_path)
    assert cli("stylize", FACES[2], "--style", f"{ink}: 70 + OIL:30", *flags)[0] == 0
    assert (
        gap(Image.open(tmp_path / FACES[2].stem / f"{ink}-0.7+oil-0.3.png"), drawn[blends[1]])
        < 0.01
    )


@given(
    st.lists(
        st.sampled_from(["a", "a+b", "b", "b:2", "c++", "墨 (1)"]),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
def test_names_that_look_like_blends_stay_names(names):

    first, second, blend = blends_named(names, [*names, f"{names[0]}:1+{names[1]}:3"], {})
    assert (first.stem, second.stem) == tuple(names)
    assert blend.shares == ((0, 0.25), (1, 0.75))


def test_a_references_proportions_are_measured(demo):
    faces = to_signed(read_stack(FACES))
    average, moves = (
        AverageFace(faces, Vgg.read(fetch.fetch(records.VGG16))),
        list(MOVES),
    )
    for name, amount in {"eye size": 0.9, "chin length": 0.9, "mouth width": -0.9}.items():
        amounts = torch.zeros(2, len(moves))
        amounts[1, moves.index(name)] = amount
        odd = face_shape.reshape(faces[:1].expand(2, -1, -1, -1), amounts)
        plain, changed = (average.moves_towards(one[None])[0, moves.index(name)] for one in odd)
        assert (changed - plain) / amount > 0.25, name


def test_shape_moves_the_face_and_not_the_rim(draw):
    usual, half, full = (np.asarray(draw("oil", shape=s)) for s in (0, 0.6, 1))
    assert 0.5 < gap(half[MIDDLE], usual[MIDDLE]) < gap(full[MIDDLE], usual[MIDDLE])
    assert gap(full[0, -20:], usual[0, -20:]) < 0.5


def test_the_generator_graph_follows_the_controls_as_the_api_does(model, result, face):
    folder, face = result.folder / "onnx", ImageEnhance.Brightness(face).enhance(1.2)
    encoder, generator = (
        onnxruntime.InferenceSession(folder / f"{n}.onnx") for n in ("encoder", "generator")
    )
    asked = {name: 0.75 * most for name, most in RANGES.items()}
    assert asked.keys() == json.loads((folder / "controls.json").read_bytes()).keys()
    feed = {"image": to_signed(from_pillow(face))[None].contiguous().numpy()}
    feed |= zip([one.name for one in encoder.get_outputs()], encoder.run(None, feed), strict=True)
    feed |= {name: np.float32([value]) for name, value in asked.items()}
    feed["style_weights"] = np.float32([[0.25, 0.75]]) @ np.load(folder / "style_weights.npy")
    feed["keep_background"] = np.float32(polystyle.background(face))[None, None] / 255
    (drawn,) = generator.run(None, feed)
    blend = f"{model.styles[0]}:1+oil:3"
    wanted = model.stylize(face, blend, aligned=True, keep_background=True, **asked)
    assert_same_drawing(drawn[0], wanted)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--strength", 70), "from 0 to 1"),
        (("--likeness", "nan"), "from 0 to 2"),
        (("--size", 100), "from 128 to 2048"),
        (("--keep-colour", "--photo-colour", 0), "one of the two"),
        (("--scene",), "--whole too"),
        (("--format", "tiff"), "png, jpg or webp"),
        (("--format", "jpeg", "--transparent"), "JPEG cannot"),
        (("--transparent", "--keep-background"), "no background"),
        (("--transparent", "--region", "background=oil"), "no background"),
        (("--crop", 3), "from 0.6 to 1.6"),
        (("--crop", 0.8, "--whole"), "Leave out --crop"),
        (("--crop", 1.2, "--aligned"), "nothing around it"),
        (("--face", 0), "starting at 1"),
        (("--style", "oil:0.5+pastel:0.5"), "no style"),
        (("--style", "oil:0.7+oil"), "each style a share"),
        (("--style", "oil:0"), "above 0"),
    ],
)
def test_a_control_that_makes_no_sense_is_refused(cli, result, tmp_path, flags, cause):
    status, said = cli(
        "stylize", FACES[0], "--model", result.folder, "--out", tmp_path / "out", *flags
    )
    assert (status, cause in said, (tmp_path / "out").exists()) == (2, True, False)


def test_a_model_without_shapes_says_so(face):
    model = polystyle.load(ROOT / "tests" / "stored" / "format-1")
    with pytest.raises(polystyle.UsageError, match="no face shapes"):
        model.stylize(face, model.styles[0], shape=1)


def test_refining_a_code_matches_more_closely(cli, face, tmp_path):
    gaps = []
    for flags in ([], ["--refine"]):
        assert (
            cli("invert", FACES[2], "--aligned", "--code-only", "--out", tmp_path, *flags)[0] == 0
        )
        gaps.append(gap(Image.open(tmp_path / f"{FACES[2].stem}.png"), face))
    assert gaps[1] < 0.8 * gaps[0]


@pytest.mark.parametrize("strokes", ["--strokes", "--no-strokes"])
def test_each_controls_flag_changes_the_picture(cli, result, tmp_path, strokes):
    def drawn(*flags):
        call = ("stylize", FACES[2], "--model", result.folder, "--style=oil", "--aligned", strokes)
        assert cli(*call, "--out", tmp_path, *flags)[0] == 0
        return np.asarray(Image.open(tmp_path / FACES[2].stem / "oil.png"))

    usual = drawn()
    assert [
        n for n, most in RANGES.items() if gap(drawn(flag_of(n), 0.9 * most), usual) < 0.2
    ] == []
