"""How much a drawn video flickers, beside the same frames drawn one by one.

python benchmarks/flicker.py MODEL STYLE PHOTO

The photo is filmed by a drifting camera with sensor noise. As the camera's path is known, each frame
can be laid over the one before: what then differs in the face is flicker.
"""

import sys
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image

import polystyle
from polystyle.components.media.finders import open_finder
from polystyle.runtime.media.pictures import read_picture
from polystyle.runtime.media.videos import Video

RATE, DRIFT, NOISE = 24, 2, 3  # frames a second; pixels a frame; levels of 255


def sequence(photo: Image.Image, length: int, path: Path) -> None:
    """With a tone for its sound."""
    random, width = np.random.default_rng(0), (photo.width - DRIFT * length) // 2 * 2
    with av.open(path, "w") as file:
        video = file.add_stream(
            "libx264", RATE, {"crf": "14"}, width=width, height=photo.height // 2 * 2
        )
        sound = file.add_stream("aac", 44_100, layout="mono")
        for index in range(length):
            pixels = np.asarray(photo)[: video.cctx.height, DRIFT * index :][:, :width]
            noisy = (pixels + random.normal(0, NOISE, pixels.shape)).clip(0, 255).astype(np.uint8)
            file.mux(video.encode(av.VideoFrame.from_ndarray(noisy)))
        tone = 0.5 * np.sin(np.arange(44_100 * length // RATE) * 2 * np.pi * 440 / 44_100)
        samples = av.AudioFrame.from_ndarray(tone[None].astype(np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts, samples.time_base = 44_100, 0, Fraction(1, 44_100)
        file.mux([*sound.encode(samples), *sound.encode(), *video.encode()])


def flicker(frames: Iterable[Image.Image], face: complex, reach: int) -> float:
    """The mean change between frames, in levels of 255, in a square that follows the face."""
    x, y = round(face.real), round(face.imag)
    seen = (
        np.asarray(frame, float)[
            y - reach : y + reach, x - DRIFT * n - reach : x - DRIFT * n + reach
        ]
        for n, frame in enumerate(frames)
    )
    return float(np.mean([np.abs(a - b).mean() for a, b in pairwise(seen)]))


def flicker_figures(
    model: polystyle.Model, style: str, source: Path, drawn: Path
) -> dict[str, float]:
    frames = [picture for picture, _ in Video(source).frames()]
    face = open_finder("builtin").find(frames[0])[0]
    versions = {
        "the source": frames,
        "frames drawn one by one": (model.stylize(one, style, whole=True) for one in frames),
        "the drawn video": (picture for picture, _ in Video(drawn).frames()),
    }
    return {name: flicker(one, face.centre, round(face.side / 5)) for name, one in versions.items()}


if __name__ == "__main__":
    model, style = polystyle.load(sys.argv[1], finder="builtin"), sys.argv[2]
    with TemporaryDirectory() as scratch:
        source, drawn = Path(scratch) / "source.mp4", Path(scratch) / "drawn.mp4"
        sequence(read_picture(Path(sys.argv[3])), 24, source)
        model.stylize_video(source, drawn, style, whole=True)
        for name, figure in flicker_figures(model, style, source, drawn).items():
            print(f"{name}: {figure:.2f}")
