"""Photographs as people really have them."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

import polystyle
from polystyle.runtime.media.pictures import read_picture

from commands import FACES, gap


@pytest.mark.parametrize(
    ("clean", "twins"),
    [
        ("portrait-frontal.jpg", [f"exif-orientation-{number}.jpg" for number in (3, 6, 8)]),
        ("portrait.heic", ["palette.png", "transparent.png", "grey-16-bit.png"]),
        ("greyscale.jpg", ["cmyk.jpg"]),
    ],
)
def test_a_shared_photo_gives_the_face_that_its_twin_gives(shared, clean, twins):
    faces = (
        polystyle.align(shared / "data" / "photos" / n, finder="builtin") for n in (clean, *twins)
    )
    wanted, *found = (
        np.asarray(face.convert("L").reduce(4))[16:56, 16:48].ravel() for face in faces
    )
    assert min(np.corrcoef(one, wanted)[0, 1] for one in found) > 0.97
    assert max(gap(one, wanted) for one in found) < 12


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif", ".jpg", ".avif", ".heic"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_turn_and_mirror_is_undone(tmp_path, suffix, orientation):
    clean, turns = read_picture(FACES[0]).resize((96, 64)), Image.Transpose
    stored = [
        turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE, turns.ROTATE_90,
        turns.TRANSVERSE, turns.ROTATE_270,
    ][orientation - 2]  # fmt: skip
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    clean.transpose(stored).save(tmp_path / f"a{suffix}", exif=exif.tobytes(), quality=95)
    assert gap(read_picture(tmp_path / f"a{suffix}"), clean) < 4


def test_a_colour_profile_is_applied_with_and_without_transparency(tmp_path):
    clean = read_picture(FACES[0]).resize((40, 600))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    stored = Image.fromarray(np.asarray(clean)[..., ::-1])
    for mode in ("RGB", "RGBA"):
        stored.convert(mode).save(tmp_path / "a.png", icc_profile=swapped)
        assert gap(read_picture(tmp_path / "a.png"), clean) < 1


@pytest.mark.parametrize("mode", ["P", "LA", "RGBA", "CMYK", "1", "I;16"])
def test_a_pillow_image_in_any_mode_is_read_and_left_as_it_was(mode):
    face = read_picture(FACES[0])
    given = (
        face.convert(mode)
        if mode != "I;16"
        else Image.fromarray(np.uint16(face.convert("L")) * 257)
    )
    before = given.tobytes()
    assert polystyle.background(given).getpixel((128, 128)) == 0
    assert (given.mode, given.tobytes()) == (mode, before)


def test_results_carry_no_place_and_odd_names_do_not_collide(cli, result, tmp_path):
    exif, folder = Image.Exif(), tmp_path / "my photos"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"my own street"
    folder.mkdir()
    for face, name in zip(FACES, ("Я v1.2.JPG", "Я v1.2.WEBP"), strict=False):
        Image.open(face).save(folder / name, exif=exif, xmp=b"my own street")
    flags = (
        "--model",
        result.folder,
        "--style",
        "oil",
        "--aligned",
        "--whole",
        "--out",
        tmp_path / "out",
    )
    assert cli("stylize", folder, *flags)[0] == 0
    drawn = {file.parent.name: file.read_bytes() for file in (tmp_path / "out").glob("*/oil.png")}
    assert (sorted(drawn), len(set(drawn.values()))) == (["Я v1.2", "Я v1.2-2"], 2)
    assert not [
        name for name, content in drawn.items() if b"street" in content or b"eXIf" in content
    ]


def test_a_tight_or_loose_crop_given_as_aligned_is_noticed_and_a_true_one_is_not(
    cli, demo, tmp_path
):
    for face in FACES:
        Image.open(face).crop((52, 64, 204, 216)).save(tmp_path / f"{face.stem}.png")
        ImageOps.expand(Image.open(face), 70, "grey").save(tmp_path / f"{face.stem}-loose.png")
    said = cli("align", tmp_path, "--aligned", "--out", tmp_path / "out")[1]
    assert [said.count(word) for word in ("tighter", "looser")] == [len(FACES)] * 2
    assert (
        "--aligned"
        not in cli("align", *demo.glob("*/*.jpg"), "--aligned", "--out", tmp_path / "out")[1]
    )
