"""One style's scores and first results, as `evaluate` leaves them."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from torch import Tensor

from polystyle.components.support import pictures
from polystyle.model.manifests import read_json, write_json
from polystyle.model.pixels import to_pillow

SHOWN_FACES, SHOWN_SIZE = 8, 256


@dataclass(frozen=True)
class StyleScores:
    name: str
    means: dict[str, float]  # by metric
    likeness_by_face: list[float]
    unstyled: dict[str, float]  # the SIFID of the faces as they are


def thumbnail(picture: Image.Image) -> Image.Image:
    return picture.resize((SHOWN_SIZE,) * 2, Image.Resampling.LANCZOS)


def save(scores: StyleScores, drawn: Tensor, folder: Path, index: int) -> None:
    """Writes `<index>.json`, and the first results side by side as `<index>.png`."""
    write_json(vars(scores), folder / f"{index}.json")
    shown = drawn[:SHOWN_FACES]
    strip = Image.new("RGB", (SHOWN_SIZE * len(shown), SHOWN_SIZE))
    for place, one in enumerate(shown):
        strip.paste(thumbnail(to_pillow(one)), (place * SHOWN_SIZE, 0))
    (folder / f"{index}.png").write_bytes(pictures.png_bytes(strip))


def load_scores(folder: Path, index: int) -> StyleScores:
    return StyleScores(**read_json(folder / f"{index}.json"))


def load_shown(folder: Path, index: int) -> list[Image.Image]:
    strip = pictures.read_picture(folder / f"{index}.png")
    return [
        strip.crop((x, 0, x + SHOWN_SIZE, SHOWN_SIZE)) for x in range(0, strip.width, SHOWN_SIZE)
    ]
