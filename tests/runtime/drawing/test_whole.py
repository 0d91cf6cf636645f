"""Whole pictures, scenes and videos."""

import av
import numpy as np
import pytest
from flicker import flicker_figures, sequence
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import polystyle
from polystyle.components.media.finders import open_finder
from polystyle.runtime.drawing import pasting
from polystyle.runtime.faces import alignment, tracks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import clips, videos
from polystyle.runtime.media.pictures import read_picture

from commands import FACES, gap

# Where each face lies in the group, from the left: its corner and its side.
PLACES = [((10, 30), 150), ((175, 150), 56), ((250, 5), 380)]


@pytest.fixture(scope="module")
def model(result):
    return polystyle.load(result.folder, finder="builtin")


@pytest.fixture
def stylize(cli, result, tmp_path):
    flags = (
        "--model",
        result.folder,
        "--style",
        "oil",
        "--finder",
        "builtin",
        "--out",
        tmp_path / "out",
    )
    return lambda *arguments: cli("stylize", *arguments, *flags)


@pytest.fixture(scope="module")
def group():
    picture = Image.new("RGB", (641, 391), "grey")
    for file, (corner, side) in zip(FACES, PLACES, strict=False):
        picture.paste(read_picture(file).resize((side, side)), corner)
    return picture


def changed_faces(drawn, picture):
    middles = [(x + 0.4 * s, y + 0.4 * s, x + 0.6 * s, y + 0.6 * s) for (x, y), s in PLACES]
    return [gap(drawn.crop(box), picture.crop(box)) > 5 for box in middles]


def test_every_face_is_redrawn_in_place_and_small_ones_are_named(stylize, group, tmp_path):
    group.save(tmp_path / "group.png")
    status, said = stylize(tmp_path / "group.png", "--whole")
    assert (status, "1 of 3 faces" in said, "face 2 at (20" in said) == (1, True, True)
    drawn = Image.open(tmp_path / "out" / "group" / "oil.png")
    assert (drawn.size, changed_faces(drawn, group)) == (group.size, [True, False, True])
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


def test_a_video_keeps_its_sound_and_hardly_flickers(stylize, model, photo, tmp_path):
    source, drawn = tmp_path / "clip.MOV", tmp_path / "out" / "clip" / "oil.mp4"
    sequence(
        read_picture(photo).crop((90, 40, 450, 400)).resize((270, 270)), 7, tmp_path / "clip.mov"
    )
    (tmp_path / "clip.mov").rename(source)
    assert stylize(source, "--whole")[0] == 0
    with av.open(drawn) as file:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    assert np.abs(np.fft.rfft(samples, 48_000)).argmax() == pytest.approx(440, abs=2)
    before, after = (list(videos.Video(one).frames()) for one in (source, drawn))
    assert [float(t) for _, t in after] == pytest.approx([float(t) for _, t in before], abs=1e-3)
    assert gap(*(one[3][0].crop((0, 230, 40, 270)) for one in (before, after))) < 3
    assert gap(*(one[3][0].crop((110, 110, 150, 150)) for one in (before, after))) > 10
    figures = flicker_figures(model, "oil", source, drawn)
    assert figures["the drawn video"] < 0.5 * figures["frames drawn one by one"]

    drawn.write_bytes(own := source.read_bytes())
    status, said = stylize(source, "--whole", "--size", 128)
    assert (status, "oil.mp4" in said, drawn.read_bytes() == own) == (1, True, True)


def test_a_phones_video_is_turned_upright_and_loses_its_place(model, tmp_path):
    face = read_picture(FACES[0])
    with av.open(tmp_path / "phone.mp4", "w") as file:
        file.metadata["location"] = "+48.8583+002.2945/"
        stream = file.add_stream("libx264", 30, width=256, height=256)
        stream.set_display_rotation(-90)
        for _ in range(2):
            file.mux(stream.encode(av.VideoFrame.from_image(face.rotate(90))))
        file.mux(stream.encode())
    model.stylize_video(
        tmp_path / "phone.mp4", tmp_path / "out.mp4", "oil", aligned=True, strength=0, size=256
    )
    assert gap(next(videos.Video(tmp_path / "out.mp4").frames())[0], face) < 5
    assert ["location" in av.open(tmp_path / n).metadata for n in ("phone.mp4", "out.mp4")] == [
        True,
        False,
    ]


def test_a_gif_keeps_its_timing_and_bad_videos_are_named(stylize, tmp_path):
    first, *rest = (read_picture(FACES[0]).rotate(turn) for turn in (0, 3, 6))
    first.save(
        tmp_path / "nod.gif", save_all=True, append_images=rest, duration=[50, 300, 80], loop=0
    )
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile nod.gif\n")
    for _ in range(2):  # the second time it replaces its own file
        status, said = stylize(tmp_path / "list.mp4", tmp_path / "nod.gif", "--aligned")
        assert (status, "list.mp4: it is not a video" in said, "1 of 2 done" in said) == (
            1,
            True,
            True,
        )
    drawn = clips.Animation(tmp_path / "out" / "nod" / "oil.gif")
    assert (drawn.durations, drawn.loop) == ([50, 300, 80], 0)


def test_a_face_that_comes_in_between_searches_is_followed_from_its_first_picture():
    face, pictures = read_picture(FACES[0]).resize((128, 128)), []
    for index in range(14):
        pictures.append(Image.new("RGB", (200, 140), "grey"))
        if index >= 9:
            pictures[-1].paste(face, (3 * index, 5))
    (track,) = tracks.follow(open_finder("builtin"), pictures, 24)
    assert list(track) == [9, 10, 11, 12, 13]
    assert max(one.distance(Frame(3 * n + 63.5 + 68.5j, 64)) for n, one in track.items()) < 0.04
