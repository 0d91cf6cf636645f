"""Videos and animations."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from flicker import flicker_figures, sequence
from PIL import Image

import polystyle
from polystyle.components.media.finders import open_finder
from polystyle.runtime.faces import tracks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import clips, hdr, videos
from polystyle.runtime.media.pictures import read_picture
from polystyle.runtime.request import DrawingRequest

from commands import FACES, gap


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


def test_a_title_in_an_old_encoding_does_not_stop_a_video(tmp_path):
    with av.open(clip := tmp_path / "clip.mkv", "w") as file:
        file.metadata["title"] = "Caf#"
        stream = file.add_stream("libx264", 30, width=64, height=64)
        file.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 64)))))
        file.mux(stream.encode())
    assert b"Caf#" in clip.read_bytes()
    clip.write_bytes(clip.read_bytes().replace(b"Caf#", "Café".encode("latin-1")))
    assert (len([*videos.Video(clip).frames()]), videos.is_ours(clip)) == (1, False)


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
        assert (
            status,
            "list.mp4: it is damaged, or not a video" in said,
            "1 of 2 done" in said,
        ) == (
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


def filmed(path, pictures, codec="libx264", **options):
    with av.open(path, "w", options=options) as file:
        exact = {"crf": "0"} if codec == "libx264" else {}
        stream = file.add_stream(
            codec, 24, exact, width=pictures[0].width, height=pictures[0].height
        )
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_image(picture)))
        file.mux(stream.encode())
    return path


def scene_with(face=None, left=30):
    picture = Image.new("RGB", (200, 150), "teal" if face is None else "grey")
    if face is not None:
        picture.paste(read_picture(FACES[face]).resize((128, 128)), (left, 10))
    return picture


def test_a_short_shot_is_found_and_a_cutaway_is_no_part_of_a_track():
    shots = (
        [scene_with(0)] * 3
        + [scene_with()] * 2
        + [scene_with(1, 60)] * 2
        + [scene_with()]
        + [scene_with(0)] * 2
    )
    found = {
        n: frame
        for track in tracks.follow(open_finder("builtin"), shots, 24)
        for n, frame in track.items()
    }
    assert sorted(found) == [0, 1, 2, 5, 6, 8, 9]
    assert (
        max(
            one.distance(Frame((123.5 if n in (5, 6) else 93.5) + 73.5j, 64))
            for n, one in found.items()
        )
        < 0.04
    )


@pytest.mark.parametrize("whole", [True, False])
def test_a_frame_with_no_face_is_left_alone_and_a_bad_one_shakes_no_other(model, tmp_path, whole):
    (covered := scene_with(0)).paste("black", (60, 60, 130, 80))
    source = filmed(
        tmp_path / "a.mp4", [scene_with(0)] * 3 + [covered] + [scene_with(0)] * 3 + [scene_with()]
    )
    sequence = model._engine.sequence(videos.Video(source), request := DrawingRequest(whole=whole))
    *drawn, last = (
        picture for picture, _ in sequence.frames(*model._engine.styles(["oil"], request))
    )
    assert [gap(one, drawn[0]) > 0.3 for one in drawn] == [False] * 3 + [True] + [False] * 3
    assert gap(last, Image.new("RGB", last.size, "teal")) < 3


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mkv", "libx264", {}),
        ("a.webm", "libvpx-vp9", {"live": "1"}),  # as a browser records, with no length
        ("a.avi", "mpeg4", {}),
        ("a.mp4", "libx264", {}),
        ("a.mov", "libx264", {"movflags": "faststart"}),
        ("a.m4v", "libx264", {"movflags": "frag_every_frame+empty_moov"}),
    ],
)
def test_a_file_that_is_cut_off_is_damaged(tmp_path, name, codec, options):
    file = filmed(tmp_path / name, [scene_with(n % 5, n) for n in range(20)], codec, **options)
    assert videos.Video(file).length == 20
    content = file.read_bytes()
    for share in (0.41, 0.6, 0.83):
        file.write_bytes(content[: round(share * len(content))])
        with pytest.raises(polystyle.PictureError, match="damaged"):
            videos.Video(file)


def test_a_video_is_not_held_in_memory(tmp_path):
    random, clip = (
        np.random.default_rng(0),
        videos.Video(filmed(tmp_path / "a.mp4", [scene_with()])),
    )
    frames = (
        (Image.fromarray(random.integers(255, size=(96, 96, 3), dtype="u1")), Fraction(n, 24))
        for n in range(400)
    )
    tracemalloc.start()
    clip.write(frames, tmp_path / "b.mp4")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "b.mp4").stat().st_size / 4


@pytest.mark.parametrize(
    ("transfer", "white", "grey"), [(hdr.HLG, 0.75, 0.38), (hdr.PQ, 0.58, 0.38)]
)
def test_hdr_has_its_reference_levels(transfer, white, grey):
    """BT.2408's, for white and for 26 nits."""
    signal = np.uint16(65_535 * np.array([0, grey, white, 1]))[None, :, None].repeat(3, 2)
    np.testing.assert_allclose(
        hdr.tone_mapped(signal, transfer)[0].T, [[0, 100, 243, 254]] * 3, atol=2
    )


def test_a_phones_hdr_has_the_colours_that_a_player_shows(shared):
    own, plain = (
        next(videos.Video(shared / "cases" / n).frames())[0]
        for n in ("iphone-hlg.mov", "cutaway.mp4")
    )
    assert gap(own.reduce(8), plain.reduce(8)) < 7


def test_a_gif_keeps_its_transparency(model, tmp_path):
    frames = [scene_with(0, left).convert("RGBA") for left in (30, 34)]
    for frame, corner in zip(frames, (0, 180), strict=True):
        frame.paste((0, 0, 0, 0), (corner, 0, corner + 20, 20))
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], disposal=2)
    (face,) = model.stylize_video(tmp_path / "a.gif", tmp_path / "b.gif", "oil", whole=True)
    drawn = [picture.getchannel("A") for picture, _ in clips.Animation(tmp_path / "b.gif").frames()]
    assert (face["drawn"], drawn) == (True, [one.getchannel("A") for one in frames])
