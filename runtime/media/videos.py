"""Reading and writing videos, with their sound."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from PIL import Image

from ..errors import PictureError
from . import hdr, pictures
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
            _check_size(self.length, stream.cctx.width * stream.cctx.height)
            self.length = _count_whole(source, self.rate)

    def frames(self) -> Iterator[Timed]:
        with _opened(self.path) as source:
            stream = source.streams.video[0]
            for index, frame in enumerate(source.decode(stream)):
                _check_size(index + 1, frame.width * frame.height)  # a header may lie
                width = round(frame.width * (stream.sample_aspect_ratio or 1))
                if frame.color_trc in (hdr.PQ, hdr.HLG):
                    signal = frame.to_ndarray(width=width, format="rgb48le")
                    picture = Image.fromarray(
                        hdr.tone_mapped(signal.astype(np.uint16, copy=False), frame.color_trc)
                    )
                else:
                    picture = frame.to_image(width=width)
                picture = picture.rotate(frame.rotation, expand=True)
                yield picture, Fraction(index / self.rate if frame.time is None else frame.time)

    def write(self, frames: Iterator[Timed], file: Path) -> None:
        """H.264 and AAC, which play everywhere, with none of the source's metadata."""
        with (
            _opened(self.path) as source,
            file.open("wb") as out,
            av.open(out, "w", "mp4") as result,
        ):
            result.metadata["comment"] = pictures.SOFTWARE
            rate = Fraction(self.rate).limit_denominator(1001)
            video = result.add_stream("libx264", rate, {"crf": "17"}, time_base=MILLISECOND)
            (coder := video.cctx).colorspace = av.video.reformatter.Colorspace.ITU709
            heard = source.streams.audio[:1]
            sound = [result.add_stream("aac", 48_000, bit_rate=192_000) for _ in heard]
            samples = (one for track in heard for one in source.decode(track))
            last, sounded = -1, -math.inf
            for picture, second in frames:
                if last < 0:  # H.264's colours come in squares of four pixels
                    coder.width, coder.height = (side - side % 2 for side in picture.size)
                frame = av.VideoFrame.from_image(picture.crop((0, 0, coder.width, coder.height)))
                frame = frame.reformat(
                    format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
                )
                last = max(last + 1, round(second / MILLISECOND))
                frame.pts, frame.time_base = last, MILLISECOND
                result.mux(video.encode(frame))
                while sounded < second and (
                    some := next(samples, None)
                ):  # so that it can be streamed
                    sounded = some.time or 0
                    result.mux(sound[0].encode(some))
            result.mux(video.encode())
            for track in sound:
                for some in chain(samples, [None]):
                    result.mux(track.encode(some))


def is_ours(path: Path) -> bool:
    with _opened(path) as source:
        return source.metadata.get("comment") == pictures.SOFTWARE


def _count_whole(source: av.container.InputContainer, rate: float) -> int:
    """The number of frames. FFmpeg reads a file that is cut off as if it were a shorter one."""
    video, shown, end, broken = source.streams.video[0], 0, 0.0, False
    with _complaints() as said:
        for packet in (one for one in source.demux() if one.size):
            if packet.stream is video:
                shown += not packet.is_discard
                _check_size(shown, 0)
            ticks = (packet.pts if packet.pts is not None else packet.dts or 0) + (
                packet.duration or 0
            )
            end, broken = max(end, float(ticks * packet.time_base)), broken or packet.is_corrupt
    told = (
        video.frames / rate
        if source.format.name == "avi"
        else (source.duration or 0) / av.time_base
    )
    if broken or said or end < told - max(0.2, 2 / rate):
        raise PictureError(
            f"the video is damaged: it breaks off at {end:.1f} s. Save or copy it again."
        )
    return shown


@contextmanager
def _complaints() -> Iterator[list[tuple[int, str, str]]]:
    """Only its log tells of a Matroska file that is cut off and does not state its length."""
    before = av.logging.get_level()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as said:
            yield said
        said[:] = [line for line in said if "ended prematurely" in line[2]]
    finally:
        av.logging.set_level(before)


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
            av.open(file, "r", options=_PLAIN_FILES) as source,
        ):
            yield source
    except av.FFmpegError as error:
        raise PictureError(
            f"it is damaged, or not a video that can be read ({error.strerror}). Save it as MP4."
        ) from error
    except OSError as error:
        raise PictureError(f"it cannot be opened ({error.strerror}).") from error
