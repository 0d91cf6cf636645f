"""A video's later frames start from earlier ones."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.signal import savgol_filter

from polystyle.components.config.settings import Settings
from polystyle.runtime.drawing import arrays, motion
from polystyle.runtime.drawing.stills import Still, VideoState
from polystyle.runtime.faces import framing, tracks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media.pictures import read_picture
from polystyle.runtime.request import DrawingRequest
from polystyle.tasks.drawing import open_engine

from commands import FACES, gap

FACE, MOUTH = read_picture(FACES[0]), (108, 180, 148, 200)


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_a_small_motion_is_followed(x, y):
    key, now = (np.asarray(one.convert("L")) for one in (FACE, FACE.rotate(0, translate=(x, y))))
    moves = motion.between(key, now, np.pad(np.ones((160, 160), "f"), 48))
    assert gap(arrays.moved(key, moves)[64:-64, 64:-64], now[64:-64, 64:-64]) < 1


@pytest.mark.parametrize("interpolation", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
@pytest.mark.parametrize("image", [np.asarray(FACE), np.float32(FACE.convert("L"))])
def test_a_move_takes_each_pixel_from_where_it_says(image, interpolation):
    moves = np.full((64, 64, 2), (3 / 128, -5 / 128), np.float32)
    found = arrays.moved(image, moves, interpolation)
    np.testing.assert_allclose(found[5:, :-3], image[:-5, 3:], atol=0.01)


def test_a_face_is_painted_again_only_when_it_changes(result, monkeypatch):
    engine, request = open_engine(str(result.folder), Settings()), DrawingRequest()
    real, painted = engine.networks.paint, []
    monkeypatch.setattr(
        engine.networks, "paint", lambda *given: painted.append(given[-1]) or real(*given)
    )
    ImageDraw.Draw(shouting := FACE.copy()).ellipse(MOUTH, "black")
    (style,), video, counts, drawn = engine.styles(["oil"], request), VideoState(None), [], []
    moved = (
        Image.fromarray(np.pad(FACE, ((0, 0), (n, 0), (0, 0)), "edge")[:, :256]) for n in (1, 2)
    )
    for picture in (FACE, *moved, shouting, shouting):
        drawn.append(
            Still(engine.drawer, picture, {1: framing.whole(FACE)}, [1], request, video=video).draw(
                style
            )
        )
        counts.append(len(painted))
    assert (counts, painted[0], painted[1] is not None) == ([1, 1, 1, 2, 2], None, True)
    middle = (240, 370, 270, 390)
    assert np.mean(drawn[3].crop(middle)) < np.mean(drawn[2].crop(middle)) - 20


@pytest.mark.parametrize("length", [6, 13, 40])
def test_a_track_is_smoothed_by_a_local_parabola(length):
    places = np.exp(np.linspace(1, 4, length))
    smoothed = tracks._smoothed({n: Frame(complex(x), 50) for n, x in enumerate(places)}, 24)
    wanted = savgol_filter(places, min(12, length - 1) | 1, 2)
    np.testing.assert_allclose([one.centre.real for one in smoothed.values()], wanted)


def test_one_stray_frame_does_not_move_a_track():
    smoothed = tracks._smoothed({n: Frame(complex(100 + 9 * (n == 4)), 50) for n in range(10)}, 24)
    np.testing.assert_allclose([one.centre.real for one in smoothed.values()], 100)
