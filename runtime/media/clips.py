"""Telling moving pictures from stills; reading GIF and WebP animations, and writing GIFs."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image, ImageSequence

from ..errors import PictureError
from . import pictures
from .pictures import MILLISECOND, Timed

if TYPE_CHECKING:
    from .videos import Video

type Clip = Animation | Video
VIDEOS = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
CLEAR = 255  # the index that a GIF keeps for transparency
MAX_ANIMATION_PIXELS = 300_000_000  # in all its frames, which are held until it is written


class Animation:
    suffix = ".gif"

    def __init__(self, path: Path) -> None:
        self.path, self.durations = path, []
        with pictures.opened(path) as stored:
            self.length, self.loop = getattr(stored, "n_frames", 1), stored.info.get("loop")
            if self.length * stored.width * stored.height > MAX_ANIMATION_PIXELS:
                raise PictureError(
                    f"its frames are over the limit of {MAX_ANIMATION_PIXELS // 10**6} megapixels in "
                    "all. Shorten it, or save it as a video."
                )
            for frame in ImageSequence.Iterator(stored):
                frame.load()
                self.durations.append(int(frame.info.get("duration") or 100))
        self.rate = 1000 * self.length / sum(self.durations)

    def frames(self) -> Iterator[Timed]:
        with pictures.opened(self.path) as stored:
            starts = accumulate(self.durations, initial=0)
            for frame, start in zip(ImageSequence.Iterator(stored), starts, strict=False):
                yield pictures.as_seen(frame.copy(), alpha=True), start * MILLISECOND

    def write(self, frames: Iterator[Timed], file: Path) -> None:
        drawn = [picture for picture, _ in frames]
        # One palette, and no dithering: both would change from frame to frame, and flicker.
        sample = drawn[:: 1 + len(drawn) // 8]
        strip = Image.new("RGB", (256, 256 * len(sample)))
        for index, picture in enumerate(sample):
            strip.paste(picture.resize((256, 256), Image.Resampling.NEAREST), (0, 256 * index))
        palette, indexed = strip.quantize(CLEAR), []
        options: dict[str, Any] = {} if self.loop is None else {"loop": self.loop}
        for picture in drawn:
            indexed.append(
                picture.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
            )
            if picture.mode == "RGBA":
                indexed[-1].paste(
                    CLEAR, mask=picture.getchannel("A").point([255] * 128 + [0] * 128)
                )
                options |= {"transparency": CLEAR, "disposal": 2, "optimize": False}
        indexed[0].save(
            file, "GIF", save_all=True, append_images=indexed[1:], comment=pictures.SOFTWARE,
            duration=self.durations if indexed[1:] else self.durations[0], **options,
        )  # fmt: skip


def open_clip(path: Path) -> "Clip | None":
    """None for a still picture."""
    if path.suffix.lower() in VIDEOS:
        try:
            from .videos import Video  # a still need not wait for FFmpeg
        except ModuleNotFoundError:
            raise PictureError("videos need PyAV. Install it with `pip install av`.") from None
        return Video(path)
    with pictures.opened(path) as stored:
        moving = stored.format in ("GIF", "WEBP") and getattr(stored, "is_animated", False)
    return Animation(path) if moving else None
