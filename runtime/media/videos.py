"""Reading and writing videos, with their sound."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from pathlib import Path

import av

from ..errors import PictureError
from . import pictures
from .pictures import MILLISECOND, Timed

MAX_FRAMES, MAX_FRAME_PIXELS = 18_000, 4096 * 2304
# Other containers, such as playlists, could name other files or addresses.
_PLAIN_FILES = {"format_whitelist": "avi,matroska,mov"}


class Video:
    suffix = ".mp4"

    def __init__(self, path: Path) -> None:
        self.path = path
        with _opened(path) as source:
            if not source.streams.video:
                raise PictureError("it holds no pictures.")
            stream = source.streams.video[0]
            self.rate = float(stream.average_rate or 25)
            self.length = stream.frames or round((source.duration or 0) / av.time_base * self.rate)
            _check_size(self.length, stream.width * stream.height)

    def frames(self) -> Iterator[Timed]:
        with _opened(self.path) as source:
            stream = source.streams.video[0]
            for index, frame in enumerate(source.decode(stream)):
                _check_size(index + 1, frame.width * frame.height)  # a header may lie
                width = round(frame.width * (stream.sample_aspect_ratio or 1))
                picture = frame.to_image(width=width).rotate(frame.rotation, expand=True)
                yield picture, Fraction(index / self.rate if frame.time is None else frame.time)

    def write(self, frames: Iterator[Timed]) -> bytes:
        """H.264 and AAC, which play everywhere, with none of the source's metadata."""
        content = BytesIO()
        with _opened(self.path) as source, av.open(content, "w", "mp4") as result:
            result.metadata["comment"] = pictures.SOFTWARE
            rate = Fraction(self.rate).limit_denominator(1001)
            video = result.add_stream("libx264", rate, {"crf": "17"}, time_base=MILLISECOND)
            video.codec_context.colorspace = av.video.reformatter.Colorspace.ITU709
            heard = source.streams.audio[:1]
            sound = [result.add_stream("aac", 48_000, bit_rate=192_000) for _ in heard]
            last = -1
            for picture, second in frames:
                if last < 0:  # H.264's colours come in squares of four pixels
                    video.width, video.height = (side - side % 2 for side in picture.size)
                frame = av.VideoFrame.from_image(picture.crop((0, 0, video.width, video.height)))
                frame = frame.reformat(
                    format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
                )
                last = max(last + 1, round(second / MILLISECOND))
                frame.pts, frame.time_base = last, MILLISECOND
                result.mux(video.encode(frame))
            result.mux(video.encode())
            for track in sound:
                for samples in source.decode(heard[0]):
                    result.mux(track.encode(samples))
                result.mux(track.encode())
        return content.getvalue()


def is_ours(path: Path) -> bool:
    with _opened(path) as source:
        return source.metadata.get("comment") == pictures.SOFTWARE


def _check_size(length: int, pixels: int) -> None:
    if length > MAX_FRAMES or pixels > MAX_FRAME_PIXELS:
        raise PictureError(
            f"it is over the limit of {MAX_FRAMES:,} frames of 4096 x 2304 px. Cut it or scale it down."
        )


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options=_PLAIN_FILES, metadata_errors="replace") as source,
        ):
            yield source
    except av.FFmpegError as error:
        raise PictureError(
            f"it is not a video that can be read ({error.strerror}). Save it as MP4."
        ) from error
    except OSError as error:
        raise PictureError(f"it cannot be opened ({error.strerror}).") from error
