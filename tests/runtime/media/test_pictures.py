from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from polystyle.runtime.errors import PictureError
from polystyle.runtime.faces import landmarks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.runtime.media.pictures import PictureFile, read_picture


def difference(a, b):
    return np.abs(np.asarray(a, int) - np.asarray(b.convert("RGB"))).mean()


@pytest.fixture
def clean(photo):
    return read_picture(photo).resize((128, 150))


@pytest.mark.parametrize(
    "suffix", [".PNG", ".jpeg", ".webp", ".avif", ".heic", ".tif", ".bmp", ".gif"]
)
def test_common_formats_read_alike(clean, tmp_path, suffix):
    clean.save(tmp_path / f"a{suffix}", quality=95)
    assert difference(read_picture(tmp_path / f"a{suffix}"), clean) < 4


def test_turned_deep_and_transparent_pictures_read_as_a_viewer_shows_them(clean, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    clean.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert difference(read_picture(tmp_path / "turned.png"), clean) == 0
    Image.fromarray(np.asarray(clean.convert("L"), np.uint16) * 257).save(tmp_path / "deep.png")
    assert difference(read_picture(tmp_path / "deep.png"), clean.convert("L")) == 0
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_picture(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)


def test_each_fault_has_its_own_message(clean, tmp_path):
    (tmp_path / "text.jpg").write_text("hello")
    clean.save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:1500])
    for name, cause in {"gone": "no such file", "text": "not a picture", "cut": "damaged"}.items():
        with pytest.raises(PictureError, match=cause):
            read_picture(tmp_path / f"{name}.jpg")
    with pytest.raises(PictureError, match="megapixels"):
        read_picture(tmp_path / "whole.jpg", most_pixels=1000)


def test_a_folders_litter_is_passed_over_and_nothing_else(tmp_path):
    litter = [".DS_Store", "._a.jpg", "Thumbs.db", "index.csv", "a.face.yaml"]
    for name in [*litter, "a.JPG", "b.c.png", "layers.psd", "x...png"]:
        (tmp_path / name).touch()
    names = [source.name for source in pictures.list_sources([tmp_path, tmp_path / "a.JPG"])]
    assert names == ["a", "b.c", "layers", "x.."]


@given(st.lists(st.sampled_from(["a", "A", "a-2", "a-3", "é", "e\u0301", "b"]), max_size=8))
def test_no_two_results_share_a_name(stems):
    named = pictures.with_unique_names(
        PictureFile(Path(str(i)), stem) for i, stem in enumerate(stems)
    )
    assert len({pictures.name_key(source.name) for source in named}) == len(stems)


def frame_from(tmp_path, text):
    (tmp_path / "a.face.yaml").write_text(text)
    return landmarks.read_frame(landmarks.file_beside(tmp_path / "a.jpg"), 400, 300)


@pytest.mark.parametrize(
    "text",
    [
        "eyes: [[170, 130], [230, 132]]\nmouth: [200, 190]",
        "mouth: [200.0, 190]\neyes:\n- [230, 132]\n- [170, 130]",
        '{"eyes": [[170, 130], [230, 132]], "mouth": [200, 190]}',
    ],
)
def test_landmarks_in_any_order_give_the_upright_frame(tmp_path, text):
    assert frame_from(tmp_path, text) == Frame.from_landmarks(170 + 130j, 230 + 132j, 200 + 190j)


def test_json_may_be_indented_with_tabs(tmp_path):
    (file := tmp_path / "a.face.json").write_text('{\n\t"box": [\n\t\t90, 80, 200, 220\n\t]\n}')
    assert landmarks.read_frame(file, 400, 300) == Frame.from_box(90, 80, 200, 220)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not understood"),
        ("nose: [1, 2]", "'nose'"),
        ("eyes: [[1, 2], [3, 4]]", "either"),
        ("box: [10, 10, 500, 200]", "outside the 400 x 300"),
        ("box: [200, 100, 80, 90]", "no area"),
        ("box: [0.2, 0.2, 0.8, 0.8]", "in pixels"),
        ("eyes: [[10, 10], [20, 10]]\nmouth: [30, 10]", "no area"),
    ],
)
def test_bad_landmarks_name_their_cause(tmp_path, text, cause):
    with pytest.raises(PictureError, match=cause):
        frame_from(tmp_path, text)
