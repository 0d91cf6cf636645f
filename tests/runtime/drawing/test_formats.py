"""What an app asks for: a format, a cutout, a crop, and where the faces were."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from polystyle.runtime.media.pictures import read_picture

from commands import FACES, gap


@pytest.fixture(scope="module")
def usual(model, photo):
    return model.stylize(photo, "oil")


@pytest.mark.parametrize(
    ("typed", "suffix", "kind"), [("JPEG", "jpg", "JPEG"), ("webp", "webp", "WEBP")]
)
def test_a_format_is_written_and_replaces_only_our_own(
    cli, result, photo, usual, tmp_path, typed, suffix, kind
):
    call = (
        "stylize",
        photo,
        "--model",
        result.folder,
        "--style=oil",
        "--finder=builtin",
        "--out",
        tmp_path,
    )
    assert [cli(*call, "--format", typed)[0] for _ in range(2)] == [0, 0]
    with Image.open(file := tmp_path / photo.stem / f"oil.{suffix}") as drawn:
        assert (drawn.format, gap(drawn, usual) < 4) == (kind, True)
    Image.new("RGB", (9, 9)).save(file)
    assert (cli(*call, "--format", typed)[0], Image.open(file).size) == (1, (9, 9))


@pytest.mark.parametrize(
    "asked", [{}, {"strokes": False}, {"crop": 1.4, "format": "webp"}, {"whole": True}]
)
def test_a_cutout_holds_the_person_and_nothing_of_the_background(model, photo, asked):
    opaque, cutout = (
        np.asarray(model.stylize(photo, "oil", transparent=one, **asked)) for one in (False, True)
    )
    height, width = opaque.shape[:2]
    face = np.s_[height * 4 // 10 : height // 2, width * 45 // 100 : width * 55 // 100]
    assert (cutout[face][..., 3].min(), gap(cutout[face][..., :3], opaque[face]) < 3) == (255, True)
    assert not cutout[: height // 2, : width // 20, 3].any()
    assert "format" in asked or not cutout[cutout[..., 3] == 0].any()


@pytest.mark.parametrize(("crop", "strokes"), [(0.6, True), (1.5, True), (1.5, False)])
def test_a_crop_shows_the_same_drawing_larger_or_smaller(model, photo, crop, strokes):
    photo = ImageOps.expand(read_picture(photo), 100, "grey")  # room for the wider one
    whole, cropped = (
        model.stylize(photo, "oil", crop=one, size=300, strokes=strokes) for one in (1, crop)
    )

    def face(picture, crop):
        middle = 150 - 150 * 0.3 * abs(crop - 1) / crop
        box = (150 - 50 / crop, middle - 30 / crop, 150 + 50 / crop, middle + 70 / crop)
        return picture.resize((40, 40), box=box)

    assert cropped.size == (300, 300)
    assert gap(face(cropped, crop), face(whole, 1)) < 3 < gap(face(cropped, 1), face(whole, 1))


def test_the_answer_says_where_the_faces_were_and_which_were_drawn(model, cli, result, tmp_path):
    picture = Image.new("RGB", (520, 300), "grey")
    picture.paste(read_picture(FACES[0]).resize((160, 160)), (20, 100))
    picture.paste(read_picture(FACES[1]), (240, 20))
    for asked, drawn in (
        ({}, [False, True]),
        ({"whole": True, "size": 260, "face": 1}, [True, False]),
    ):
        faces = model.stylize(picture, "oil", **asked).info["faces"]
        assert [(one["number"], one["drawn"]) for one in faces] == [*enumerate(drawn, 1)]
        np.testing.assert_allclose(
            [one["box"] for one in faces], [[20, 100, 180, 260], [240, 20, 496, 276]], atol=9
        )
    picture.save(tmp_path / "two.png")
    said = cli(
        "stylize",
        tmp_path / "two.png",
        "--model",
        result.folder,
        "--style=oil",
        "--out",
        tmp_path / "out",
    )[1]
    assert "two: 2 faces found, 1 drawn: face 1 at (" in said


def test_a_format_is_refused_for_an_animation(cli, result, tmp_path):
    (face := read_picture(FACES[0])).save(
        tmp_path / "a.gif", save_all=True, append_images=[face.rotate(3)]
    )
    status, said = cli(
        "stylize", tmp_path / "a.gif", "--model", result.folder, "--format=jpg", "--out", tmp_path
    )
    assert (status, "Leave out --format" in said) == (1, True)
