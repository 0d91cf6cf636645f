"""Whole pictures, their edges, and scenes."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from polystyle.runtime.drawing import edges, pasting
from polystyle.runtime.engine import Engine
from polystyle.runtime.faces import alignment
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media.pictures import read_picture

from commands import FACES, gap

# Where each face lies in the group, from the left: its corner and its side.
PLACES = [((10, 30), 150), ((175, 150), 56), ((250, 5), 380)]


@pytest.fixture(scope="module")
def group():
    picture = Image.new("RGB", (641, 391), "grey")
    for file, (corner, side) in zip(FACES, PLACES, strict=False):
        picture.paste(read_picture(file).resize((side, side)), corner)
    return picture


def changed_faces(drawn, picture):
    middles = [(x + 0.4 * s, y + 0.4 * s, x + 0.6 * s, y + 0.6 * s) for (x, y), s in PLACES]
    return [gap(drawn.crop(box), picture.crop(box)) > 5 for box in middles]


def test_every_face_is_redrawn_in_place_however_small(stylize, group, tmp_path):
    group.save(tmp_path / "group.png")
    status, said = stylize(tmp_path / "group.png", "--whole")
    assert (status, "3 faces found, 3 drawn" in said) == (0, True)
    drawn = Image.open(tmp_path / "out" / "group" / "oil.png")
    assert (drawn.size, changed_faces(drawn, group)) == (group.size, [True, True, True])
    assert gap(drawn.crop((0, 220, 230, 391)), group.crop((0, 220, 230, 391))) == 0

    assert stylize(tmp_path / "group.png", "--whole", "--face", 1)[0] == 0
    assert changed_faces(Image.open(tmp_path / "out" / "group" / "oil.png"), group) == [
        True,
        False,
        False,
    ]
    status, said = stylize(tmp_path / "group.png", "--face", 4)
    assert (status, "no face 4: it has 3" in said) == (1, True)


@given(st.complex_numbers(max_magnitude=60), st.floats(30, 170), st.floats(-1, 1))
def test_a_face_goes_back_where_it_came_from_and_fades_out_at_its_rim(shift, half_side, turn):
    y, x = np.mgrid[:300, :300]
    waves = Image.fromarray(np.uint8(127 + 100 * np.sin(np.stack([x, y, x + y], 2) / 9)))
    frame = Frame(150 + 150j + shift, half_side * np.exp(1j * turn))
    pasted = Image.new("RGB", waves.size)
    pasting.paste_face(pasted, alignment.cut(waves, frame, 128), np.ones((8, 8), "f"), frame, [])
    places = abs((x + 1j * y - frame.centre) / frame.axis)
    inside = (places < 0.4) & (abs(x - 150) < 110) & (abs(y - 150) < 110)
    assert gap(np.asarray(pasted)[inside], np.asarray(waves)[inside]) < 4

    pasted = Image.new("RGB", waves.size)
    pasting.paste_face(
        pasted, Image.new("RGB", (256, 256), "white"), np.ones((8, 8), "f"), frame, []
    )
    assert np.abs(np.diff(np.asarray(pasted, int), axis=0)).max() < 255 * 45 / half_side
    assert not np.asarray(pasted)[places > 1.42].any()


@given(st.complex_numbers(max_magnitude=100), st.floats(40, 200), st.floats(-1, 1))
def test_the_plain_cut_is_the_usual_one_inside_the_picture(shift, half_side, turn):
    picture, frame = (
        read_picture(FACES[0]).resize((500, 500)),
        Frame(250 + 250j + shift, half_side * np.exp(1j * turn)),
    )
    usual, plain = (
        cut(picture, frame, 128).crop((40, 40, 88, 88))
        for cut in (alignment.cut, alignment.cut_plainly)
    )
    assert gap(usual, plain) < 2


def test_a_scene_takes_the_styles_colours_with_or_without_a_face(model, photo, demo):
    ink, picture = model.styles[0], read_picture(photo).reduce(2)

    def saturation(one):
        return np.asarray(one.convert("HSV"))[:, :40, 1].mean()

    for given_picture in (picture, picture.crop((0, 0, 60, 200))):
        drawn = model.stylize(given_picture, ink, whole=True, scene=True)
        assert drawn.size == given_picture.size
        assert saturation(drawn) < saturation(given_picture) / 2
        greys = [np.asarray(one.convert("L").reduce(4)).ravel() for one in (drawn, given_picture)]
        assert np.corrcoef(*greys)[0, 1] > 0.65


def test_a_shift_a_scaling_or_a_turn_hardly_changes_the_result(model, photo):
    picture = Image.new("RGB", (640, 720), "grey")
    picture.paste(read_picture(photo), (64, 60))
    bicubic = Image.Resampling.BICUBIC
    moved = [
        picture.rotate(0, translate=(32, 36)),
        picture.resize((704, 792)),
        picture.rotate(5, bicubic),
    ]
    usual = model.stylize(picture, "oil")
    four_pixels_off = gap(usual.rotate(0, translate=(4, 0)), usual)
    assert max(gap(model.stylize(one, "oil"), usual) for one in moved) < 0.7 * four_pixels_off


def test_a_head_belongs_to_its_neck_and_the_clothes_stay(model, photo):
    picture, ink = read_picture(photo), model.styles[0]
    drawn = model.stylize(picture, ink, whole=True)

    def colour_gap(box):
        return gap(*(np.mean(one.crop(box), (0, 1)) for one in (drawn, picture)))

    cheek, neck, collar = (205, 215, 235, 245), (240, 365, 285, 385), (120, 370, 170, 400)
    assert gap(drawn.crop(cheek), picture.crop(cheek)) > 10
    assert (colour_gap(cheek) < 45, colour_gap(neck) < 25, colour_gap(collar) < 1) == (
        True,
        True,
        True,
    )


def test_a_landmark_file_adds_a_face(stylize, group, tmp_path):
    group.save(tmp_path / "group.png")
    (tmp_path / "group.face.yaml").write_text("box: [60, 260, 130, 350]")
    assert "4 faces found, 4 drawn" in stylize(tmp_path / "group.png", "--whole")[1]
    (tmp_path / "group.face.yaml").write_text("box: [50, 60, 120, 150]")
    assert "3 faces found, 3 drawn" in stylize(tmp_path / "group.png", "--whole")[1]
    assert "1 face found, 1 drawn: face 1 at (2" in stylize(tmp_path / "group.png")[1]


@pytest.mark.parametrize("options", [{}, {"scene": True, "strength": 0.5}, {"transparent": True}])
def test_transparency_is_kept(model, options):
    picture = read_picture(FACES[0])
    picture.putalpha(alpha := Image.radial_gradient("L").point(lambda level: 900 - 5 * level))
    drawn = np.asarray(model.stylize(picture, "oil", whole=True, **options))
    assert gap(drawn[100:150, 100:150], np.asarray(picture)[100:150, 100:150]) > 3
    assert (drawn[..., 3] <= alpha).all()
    assert (drawn[..., 3] == alpha).all() != ("transparent" in options)


def test_a_picture_that_exhausts_memory_is_named_and_the_batch_goes_on(stylize, monkeypatch):
    real, hungry = (
        Engine.still,
        iter(
            [
                lambda: torch.empty(1 << 50),
                lambda: cv2.resize(np.zeros((2, 2)), (1 << 25,) * 2),
                lambda: np.empty(1 << 50),
                str,
            ]
        ),
    )
    monkeypatch.setattr(Engine, "still", lambda *given: (next(hungry)(), real(*given))[1])
    status, said = stylize(*FACES[:4])
    assert (status, said.count("does not fit in this machine's memory"), "1 of 4 done" in said) == (
        1,
        3,
        True,
    )


@given(st.complex_numbers(max_magnitude=60), st.floats(60, 250), st.floats(-3.2, 3.2))
def test_a_view_lies_inside_the_photo(shift, half_side, turn):
    frame = Frame(100 + 120j + shift, half_side * np.exp(1j * turn))
    view = (
        edges.WHOLE
        if (past := edges.beyond((200, 240), frame)) is None
        else edges.view_without(past, frame)
    )
    shown, slack = frame.moved(view.centre, view.axis), 0.07 * frame.side
    assert (shown.quad > -slack).all()
    assert (shown.quad < np.add((200, 240), slack)).all()
    assert shown.side > 0.55 * min(200, frame.side)


def test_a_tight_selfie_shows_what_the_photo_does_and_no_more(model):
    selfie = read_picture(FACES[0]).crop((60, 95, 200, 235)).resize((560, 560))
    assert (
        gap(
            model.stylize(selfie, "oil", strength=0, size=128),
            selfie.resize((128, 128), box=(10, 10, 550, 550)),
        )
        < 12
    )
    greys = [
        np.asarray(one.convert("L").resize((32, 32))).ravel()
        for one in (model.stylize(selfie, "oil"), selfie)
    ]
    assert np.corrcoef(*greys)[0, 1] > 0.6


def test_nothing_is_painted_on_a_collages_backdrop(model, shared):
    picture = read_picture(shared / "cases" / "collage80.jpg").crop((300, 0, 500, 200))
    changes = np.abs(np.asarray(model.stylize(picture, "oil", whole=True), int) - picture).max(2)
    assert max(changes[94:106].max(), changes[:, 94:106].max()) < 25


def test_what_covers_a_face_is_not_painted(model):
    picture = read_picture(FACES[0]).resize((512, 512))
    ImageDraw.Draw(picture).rounded_rectangle((200, 330, 330, 512), 15, (40, 110, 190), "white", 4)
    cup = (225, 355, 305, 460)
    assert gap(model.stylize(picture, "oil", whole=True).crop(cup), picture.crop(cup)) < 5


@pytest.mark.parametrize("strokes", [True, False])
def test_a_scene_has_no_colours_that_the_style_lacks(model, strokes):
    ImageDraw.Draw(page := Image.new("RGB", (320, 200), "white")).text(
        (20, 80), "Happy birthday", "black", font_size=36
    )
    drawn = np.asarray(model.stylize(page, "oil", whole=True, scene=True, strokes=strokes), int)
    assert np.quantile(np.ptp(drawn, axis=2), 0.999) < 110
    assert np.corrcoef(drawn.mean(2).ravel(), np.mean(page, 2).ravel())[0, 1] > 0.65
