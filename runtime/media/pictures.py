"""Listing, reading and writing picture files."""

import unicodedata
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from io import BytesIO
from logging import getLogger
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError

from ..errors import PictureError, TooLarge, UsageError

log = getLogger(__name__)
pillow_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
MAX_PIXELS = 150_000_000
# Files that keep pictures company. Anything else in a folder is tried, so none is lost unnoticed.
COMPANIONS = {".csv", ".tsv", ".txt", ".md", ".json", ".yaml", ".yml", ".html", ".xmp", ".aae",
              ".db", ".ini", ".dvc", ".safetensors", ""}  # fmt: skip
SOFTWARE = "polystyle"
BAND = 256  # rows
MILLISECOND = Fraction(1, 1000)
Timed = tuple[Image.Image, Fraction]  # a frame of a video, and the second at which it shows


@dataclass(frozen=True)
class PictureFile:
    path: Path
    name: str


def name_key(name: str) -> str:
    """Names with one key are one file on a Mac or on Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def list_sources(paths: Sequence[Path], folders_too: bool = False) -> list[PictureFile]:
    """The files named, and those directly inside the folders named, each once, named by stem.

    `folders_too` says that the caller reads the folders inside those.
    """
    if not any(path.exists() for path in paths):
        raise UsageError("\n".join(f"{path}: {_MISSING}" for path in paths))
    files: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir() and not folders_too and (folders := folders_in(path)):
            names = ", ".join(folder.name for folder in folders)
            log.warning("Folders inside %s are not read: %s.", path, names)
        for file in files_in(path) if path.is_dir() else [path]:
            files.setdefault(file.parent.resolve() / file.name, file)
    if not files and not folders_too:
        raise UsageError(f"There are no pictures directly inside {', '.join(map(str, paths))}.")
    return [PictureFile(file, name_of(file.stem)) for file in files.values()]


def with_unique_names(sources: Iterable[PictureFile]) -> list[PictureFile]:
    """Numbers the later of two pictures with one stem, so that their results do not collide."""
    sources = list(sources)
    reserved, taken, unique = {name_key(source.name) for source in sources}, set(), []
    for source in sources:
        name, number = source.name, 1
        while name_key(name) in taken or (number > 1 and name_key(name) in reserved):
            number += 1
            name = f"{source.name}-{number}"
        if number > 1:
            log.warning(
                "%s shares its name with another picture, so it is called %s.", source.path, name
            )
        taken.add(name_key(name))
        unique.append(PictureFile(source.path, name))
    return unique


def files_in(folder: Path) -> list[Path]:
    return [e for e in _shown(folder) if not e.is_dir() and e.suffix.lower() not in COMPANIONS]


def folders_in(folder: Path) -> list[Path]:
    return [entry for entry in _shown(folder) if entry.is_dir() and entry.name != "__MACOSX"]


def _shown(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def name_of(stem: str) -> str:
    name = unicodedata.normalize("NFC", stem.encode(errors="replace").decode())
    return name if name.strip(".") else "picture"  # a stem of dots would climb out of a folder


_MISSING = "there is no such file or folder. Check the path."


def read_picture(
    path: Path | BytesIO, most_pixels: int = MAX_PIXELS, alpha: bool = False
) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit sRGB."""
    with opened(path, most_pixels) as stored:
        return as_seen(stored, alpha)


@contextmanager
def opened(path: Path | BytesIO, most_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """The file as Pillow opens it, with each fault explained."""
    too_large = TooLarge(
        f"it is over the limit of {most_pixels // 10**6} megapixels. Scale it down."
    )
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=FORMATS) as stored,
        ):
            if stored.width * stored.height > most_pixels:
                raise too_large
            yield stored
    except FileNotFoundError as error:
        raise PictureError(_MISSING) from error
    except UnidentifiedImageError as error:
        raise PictureError(
            "it is not a picture in a known format. Save it as JPEG or PNG, or remove it."
        ) from error
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (PermissionError, IsADirectoryError) as error:
        raise PictureError(f"it cannot be opened ({error.strerror}).") from error
    except (OSError, ValueError, SyntaxError, EOFError, ImageCms.PyCMSError) as error:
        raise PictureError(f"the picture is damaged ({error}). Save or copy it again.") from error


def as_seen(picture: Image.Image, alpha: bool = False) -> Image.Image:
    """RGB over white, or with `alpha` RGBA if it has transparency. It may change `picture`.

    The work is done in bands, so that a large one is held only twice.
    """
    ImageOps.exif_transpose(picture, in_place=True)
    mode = {"1": "L", "I": "L", "L": "L", "CMYK": "CMYK"}.get(
        picture.mode.rstrip("A").split(";")[0], "RGB"
    )
    to_srgb = None
    if profile := picture.info.get("icc_profile"):
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if source.profile.xcolor_space.strip() == mode.replace("L", "GRAY"):
            to_srgb = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    seen = Image.new(
        "RGBA" if alpha and picture.has_transparency_data else "RGB", picture.size, "white"
    )
    for top in range(0, picture.height, BAND):
        band = picture.crop((0, top, picture.width, min(top + BAND, picture.height)))
        if band.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
            band = Image.fromarray((np.asarray(band) / 257).round().clip(0, 255).astype(np.uint8))
        band = band.convert("RGBA") if band.has_transparency_data else band
        colours = to_srgb.apply(band.convert(mode)) if to_srgb else band.convert("RGB")
        if seen.mode == "RGBA":
            colours.putalpha(band.getchannel("A") if band.mode == "RGBA" else 255)
        seen.paste(colours, (0, top), band if band.mode == "RGBA" != seen.mode else None)
    opaque = seen.mode == "RGBA" and seen.getchannel("A").getextrema()[0] == 255
    return seen.convert("RGB") if opaque else seen


def over_white(picture: Image.Image) -> Image.Image:
    return picture if picture.mode == "RGB" else as_seen(picture)


def encoded(picture: Image.Image, suffix: str) -> bytes:
    """As `png_bytes`, in the format of a request's suffix."""
    if suffix == ".png":
        return png_bytes(picture)
    stream = BytesIO()
    if max(picture.size) > (longest := {".jpg": 65_500, ".webp": 16_383}[suffix]):
        raise PictureError(
            f"a {suffix} file holds at most {longest:,} px a side. Give --size, or use png."
        )
    if suffix == ".jpg":
        over_white(picture).save(stream, "JPEG", quality=92, comment=SOFTWARE)
    else:
        (mark := Image.Exif())[ExifTags.Base.Software] = SOFTWARE
        picture.save(stream, "WEBP", quality=90, method=2, exif=mark)
    return stream.getvalue()


def is_ours(path: Path) -> bool:
    with opened(path) as picture:
        # Editors keep a comment and the EXIF, but name themselves in it.
        software = picture.info.get("Software") or (
            picture.format != "PNG" and picture.getexif().get(ExifTags.Base.Software)
        )
        return (
            software == SOFTWARE if software else picture.info.get("comment") == SOFTWARE.encode()
        )


def png_bytes(picture: Image.Image) -> bytes:
    """A PNG that carries nothing of its source's metadata, only the mark that we made it."""
    stream, mark = BytesIO(), PngImagePlugin.PngInfo()
    mark.add_text("Software", SOFTWARE)
    # Strokes hardly compress: the usual level takes four times as long, for a tenth less.
    picture.save(stream, "PNG", pnginfo=mark, compress_level=1, compress_type=zlib.Z_RLE)
    return stream.getvalue()
