"""One style's scores and first results, as `evaluate` leaves them."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image
from torch import Tensor

from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.ops.pixels import to_pillow
from polystyle.runtime.media import pictures

SHOWN_FACES, SHOWN_SIZE = 8, 512


@dataclass(frozen=True)
class StyleScores:
    name: str
    means: dict[str, float]  # by metric
    likeness_by_face: list[float]
    unstyled: dict[str, float]  # the same for the faces as they are
    stranger: dict[str, float] = field(default_factory=dict)  # and for another person's photo
    lightness_by_face: list[float] = field(default_factory=list)  # L* of the skin as it is drawn
    key: str = ""  # of all that they depend on


def thumbnail(picture: Image.Image) -> Image.Image:
    return picture.resize((min(SHOWN_SIZE, picture.width),) * 2, Image.Resampling.LANCZOS)


def save(scores: StyleScores, drawn: Tensor, folder: Path, index: int) -> None:
    """Writes `<index>.json`, and the first results side by side as `<index>.png`."""
    write_json(vars(scores), folder / f"{index}.json")
    shown = [thumbnail(to_pillow(one)) for one in drawn[:SHOWN_FACES]]
    side = shown[0].width
    strip = Image.new("RGB", (side * len(shown), side))
    for place, one in enumerate(shown):
        strip.paste(one, (place * side, 0))
    (folder / f"{index}.png").write_bytes(pictures.png_bytes(strip))


def by_key(folder: Path) -> dict[str, int]:
    """The index of each style's scores in a folder, which may be missing."""
    numbers = (int(file.stem) for file in folder.glob("[0-9]*.json"))
    return {load_scores(folder, number).key: number for number in numbers}


def copy(source: Path, number: int, name: str, folder: Path, index: int) -> None:
    write_json(vars(replace(load_scores(source, number), name=name)), folder / f"{index}.json")
    shutil.copyfile(source / f"{number}.png", folder / f"{index}.png")


def load_scores(folder: Path, index: int) -> StyleScores:
    return StyleScores(**read_json(folder / f"{index}.json"))


def load_shown(folder: Path, index: int) -> list[Image.Image]:
    strip = pictures.read_picture(folder / f"{index}.png")
    side = strip.height
    return [strip.crop((x, 0, x + side, side)) for x in range(0, strip.width, side)]
