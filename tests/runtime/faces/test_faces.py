import cmath
import csv

import numpy as np
import pytest
from finder_accuracy import agreement, frame_errors, placed
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import polystyle
from polystyle.components.media.finders import open_finder
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.faces.framing import whole
from polystyle.runtime.faces.proposals import YuNet
from polystyle.runtime.media.pictures import read_picture


@pytest.fixture(scope="module")
def builtin():
    return open_finder("builtin")


@pytest.fixture(scope="module", params=["builtin", "yunet"])
def finder(request, shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYSTYLE_WEIGHTS", str(shared / "published" / "weights"))
        return open_finder(request.param)


@given(st.floats(-3, 3), st.floats(0.1, 10), st.complex_numbers(max_magnitude=1000))
def test_the_frame_moves_with_its_landmarks(turn, scale, shift):
    factor, landmarks = cmath.rect(scale, turn), (100 + 120j, 160 + 123j, 128 + 185j)
    before = Frame.from_landmarks(*landmarks)
    after = Frame.from_landmarks(*(point * factor + shift for point in landmarks))
    assert after.distance(Frame(before.centre * factor + shift, before.axis * factor)) < 1e-9


def test_the_largest_face_comes_first(builtin, demo):
    small, large = (read_picture(file) for file in sorted((demo / "faces").iterdir())[:2])
    picture = Image.new("RGB", (700, 400), "grey")
    picture.paste(small.resize((180, 180)), (20, 30))
    picture.paste(large.resize((320, 320)), (340, 50))
    first, second = builtin.find(picture)
    assert first.distance(Frame(500 + 210j, 160)) < 0.04
    assert second.distance(Frame(110 + 120j, 90)) < 0.04


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (300, 200)])
def test_a_blank_has_no_face(builtin, size):
    assert builtin.find(Image.new("RGB", size, "teal")) == []


def test_every_demo_picture_has_a_face(builtin, demo, photo):
    assert all(builtin.find(read_picture(file)) for file in [photo, *demo.glob("*/*.jpg")])


def test_the_frame_of_a_moved_face_is_found_within_two_pixels(finder, shared):
    errors = frame_errors(finder, sorted((shared / "data" / "real-faces").iterdir()))
    assert errors["centre, px"] < 1.4
    assert errors["eyes and mouth, px"] < 1.7


@pytest.mark.parametrize("every", [10, pytest.param(1, marks=pytest.mark.long)])
def test_styles_are_found(finder, shared, every):
    folder = shared / "data" / "styles"
    with (folder / "index.csv").open(encoding="utf-8") as index:
        rows = [
            r for n, r in enumerate(csv.DictReader(index)) if r["core12"] == "1" or n % every == 0
        ]
    missed = [row for row in rows if not finder.find(read_picture(folder / row["file"]))]
    assert not [row["file"] for row in missed if row["core12"] == "1"]
    assert 1 - len(missed) / len(rows) >= {"builtin": 0.85, "yunet": 0.97}[finder.name]


@pytest.mark.parametrize("name", ["no-face-cat.jpg", "no-face-balloon.jpg"])
def test_nothing_is_found_where_there_is_no_face(finder, shared, name):
    assert finder.find(read_picture(shared / "data" / "photos" / name)) == []


def test_the_whole_picture_is_a_frame():
    np.testing.assert_allclose(
        whole(Image.new("RGB", (8, 8))).quad[[0, 2]], [[-0.5, -0.5], [7.5, 7.5]]
    )


def test_an_aligned_face_is_left_as_it_is_and_a_shifted_one_is_not(demo):
    face = read_picture(demo / "faces" / "face-01.jpg")
    assert polystyle.align(face, finder="builtin").tobytes() == face.tobytes()
    shifted = face.rotate(0, translate=(8, 0))
    assert polystyle.align(shifted, finder="builtin").tobytes() != shifted.tobytes()


@pytest.mark.parametrize("degrees", [-60, 45, 90, 180, 270])
def test_a_tilted_or_turned_face_is_found_with_its_tilt(builtin, demo, degrees):
    truth = Frame(300 + 280j, cmath.rect(110, np.radians(degrees)))
    (found,) = builtin.find(placed(read_picture(demo / "faces" / "face-02.jpg"), truth, 600))
    assert found.distance(truth) < 0.05


@pytest.mark.parametrize(
    ("name", "degrees"),
    [
        ("scan-90", 90),
        ("scan-180", 180),
        ("tilt-45", 45),
        ("profile", None),
        ("tight-selfie-no-forehead", None),
    ],
)
def test_awkward_faces_are_found(finder, shared, name, degrees):
    (found,) = finder.find(read_picture(shared / "cases" / f"{name}.jpg"))
    assert degrees is None or abs(abs(np.degrees(cmath.phase(found.axis))) - degrees) < 12


def test_a_crowd_is_found_as_yunet_finds_it(builtin, shared):
    yunet = YuNet(
        (shared / "published" / "weights" / "face_detection_yunet_2023mar.onnx").read_bytes(), 0.1
    )
    counts = agreement(builtin, yunet, [shared / "data" / "photos" / "group-crowd.jpg"])
    # One of the rest is a profile that overlaps another face, and one is cut off under its eye.
    assert (counts["YuNet's faces"], counts["of those, found"] >= 13) == (15, True)
    assert counts["found where YuNet sees nothing"] == 0


def test_small_faces_are_found_all_over_a_large_photo(builtin, demo):
    picture, corners = (
        Image.new("RGB", (4032, 700), "grey"),
        [(90 + 430 * n, 60 * n) for n in range(9)],
    )
    for index, corner in enumerate(corners):
        picture.paste(
            read_picture(demo / "faces" / f"face-0{index % 5 + 1}.jpg").resize((60, 60)), corner
        )
    found = sorted((one.centre for one in builtin.find(picture)), key=lambda centre: centre.real)
    np.testing.assert_allclose(found, [complex(x + 30, y + 30) for x, y in corners], atol=4)


def test_a_patch_beside_a_painted_cheek_is_no_face(finder, shared):
    found = finder.find(read_picture(shared / "cases" / "filonov.jpg"))
    assert not found or found[0].side > 300
