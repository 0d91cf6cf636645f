"""Draw cartoon references from curves alone. The demo has the first.

python scripts/draw_cartoons.py FOLDER
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFilter
from scipy.interpolate import splev, splprep

SIZE, FINER = 512, 4
Points = Sequence[tuple[float, float]]  # in pixels: x from the middle, and y from the top


@dataclass(frozen=True)
class UnpairedLoss:
    skin: str
    shadow: str
    hair: str
    shine: str
    iris: str
    lips: str
    clothes: str
    ground: str
    ink: str
    line: float  # its width
    eyes: float  # their size, where 1 is a real eye's
    jaw: float  # its width, likewise
    chin: float  # its place


LOOKS = {
    "comic": UnpairedLoss(
        "#ffd9b5", "#eeab88", "#8a3f26", "#c9713c", "#2f8f83", "#dd6a62", "#f2b632", "#5cc1d0", "#2a1620",
        3.4, 1.55, 0.86, 432,
    ),
    "anime": UnpairedLoss(
        "#fde8dc", "#f0c0b4", "#3b3f6e", "#7078b8", "#8a52b8", "#e8908e", "#f4f4fa", "#f6d3de", "#3a2636",
        2, 1.7, 0.72, 424,
    ),
    "poster": UnpairedLoss(
        "#e9a878", "#c67a52", "#23201f", "#4d4744", "#4a2c18", "#a84a3c", "#2d6a4f", "#efe3c2", "#16110f",
        5, 1.3, 1.15, 462,
    ),
}  # fmt: skip


def curve(points: Points, closed: bool) -> np.ndarray:
    through = np.array([*points, *points[:closed]], float).T
    spline, _ = splprep(through, s=0, per=closed, k=min(3, through.shape[1] - 1))
    return (np.array(splev(np.linspace(0, 1, 240), spline)).T + np.array([SIZE / 2, 0])) * FINER


def mirrored(half: Points) -> Points:
    """From the middle round the right side to the middle, to a whole outline."""
    return [*half, *((-x, y) for x, y in half[-2:0:-1])]


def oval(x: float, y: float, across: float, down: float) -> Points:
    return [(x + across * np.cos(t), y + down * np.sin(t)) for t in np.arange(8) * np.pi / 4]


class Page:
    def __init__(self, look: UnpairedLoss) -> None:
        self.look, self.picture = look, Image.new("RGB", (SIZE * FINER,) * 2, look.ground)

    def fill(
        self,
        points: Points,
        colour: str,
        within: Image.Image | None = None,
        soft: float = 0,
        lined: bool = False,
    ) -> Image.Image:
        mask = Image.new("L", self.picture.size)
        ImageDraw.Draw(mask).polygon(curve(points, True).flatten().tolist(), 255)
        mask = mask.filter(ImageFilter.GaussianBlur(soft * FINER)) if soft else mask
        mask = ImageChops.multiply(mask, within) if within else mask
        self.picture.paste(ImageColor.getrgb(colour), mask=mask)
        if lined:
            self.stroke(points, closed=True)
        return mask

    def stroke(
        self, points: Points, weight: float = 1, colour: str | None = None, closed: bool = False
    ) -> None:
        """An open one swells in the middle, as a brush's does."""
        pen, along = ImageDraw.Draw(self.picture), curve(points, closed)
        places = np.linspace(0, len(along) - 1, 1500)
        for place in places:
            swell = 1 if closed else 0.25 + 0.9 * np.sin(np.pi * place / places[-1]) ** 0.7
            x, y = (np.interp(place, np.arange(len(along)), axis) for axis in along.T)
            pen.circle((x, y), weight * swell * self.look.line * FINER / 2, colour or self.look.ink)


def draw(look: UnpairedLoss) -> Image.Image:
    page, jaw, chin = Page(look), look.jaw, look.chin
    page.fill(oval(0, 250, 250, 250), "#ffffff", Image.new("L", page.picture.size, 70), soft=40)
    page.fill(
        mirrored(
            [
                (0, 24),
                (110, 44),
                (176, 140),
                (190, 280),
                (204, 400),
                (168, 462),
                (80, 450),
                (0, 440),
            ]
        ),
        look.hair,
        lined=True,
    )
    for side in (-1, 1):
        for x, light in ((112, False), (134, True), (154, False), (172, True)):
            lock = [
                (side * (x - 4), 230),
                (side * (x + 2), 330),
                (side * (x + 8), 400),
                (side * (x - 6), 446),
            ]
            page.stroke(lock, 1.8 if light else 0.7, look.shine if light else None)
    page.fill(
        mirrored([(0, 470), (70, 464), (160, 492), (215, 560), (0, 600)]), look.clothes, lined=True
    )
    neck = page.fill(
        mirrored([(0, 380), (50, 390), (52, 450), (64, 480), (36, 506), (0, 512)]),
        look.skin,
        lined=True,
    )
    page.fill(oval(8, chin - 16, 80, 44), look.shadow, neck)
    for side in (-1, 1):
        page.fill(oval(side * 130, 276, 17, 30), look.skin, lined=True)
        page.stroke([(side * 134, 260), (side * 139, 274), (side * 132, 290)], 0.6)
    outline = mirrored(
        [
            (0, 70),
            (90, 96),
            (126, 190),
            (126, 280),
            (116 * jaw**0.5, 344),
            (76 * jaw, chin - 34),
            (0, chin),
        ]
    )
    face = page.fill(outline, look.shadow)
    page.fill([(x - 12, y - 4 if y > 200 else y + 56) for x, y in outline], look.skin, face)
    page.stroke(outline, closed=True)
    for side in (-1, 1):
        page.fill(oval(side * 78, 312, 26, 15), look.lips, Image.new("L", face.size, 80), soft=8)
        _eye(page, side)
    page.fill([(5, 270), (15, 304), (12, 316), (2, 316), (8, 302)], look.shadow)
    page.stroke([(-15, 310), (-9, 317), (0, 320), (9, 317), (15, 310)], 0.8)
    page.fill(mirrored([(0, 361), (12, 358), (38, 359), (20, 378), (0, 383)]), look.lips)
    page.stroke([(-44, 355), (-22, 365), (0, 368), (22, 365), (44, 355)], 1.1)
    _fringe(page)
    return page.picture.resize((SIZE, SIZE), Image.Resampling.LANCZOS)


def _eye(page: Page, side: int) -> None:
    look, x, y = page.look, side * 63, 244
    wide, high = 23 * look.eyes, 10.5 * look.eyes**1.7
    lid = [
        (x - side * wide, y + 4),
        (x - side * wide * 0.5, y - 0.82 * high),
        (x + side * wide * 0.35, y - 0.92 * high),
        (x + side * wide, y),
    ]
    under = [(x + side * wide * 0.5, y + 0.75 * high), (x - side * wide * 0.4, y + 0.78 * high)]
    white, iris = page.fill([*lid, *under], "#ffffff"), 12 * look.eyes
    for size, colour in ((1, look.ink), (0.9, look.iris), (0.5, look.ink)):
        page.fill(oval(x, y - 1, iris * size, 1.06 * iris * size), colour, white)
    page.fill(oval(x - 0.38 * iris, y - 0.45 * iris, 0.26 * iris, 0.26 * iris), "#ffffff")
    page.stroke([*lid, (x + side * (wide + 6), y - 1)], 1 + 3 / look.line)
    page.stroke([lid[-1], *under, lid[0]], 0.45)
    brow = [
        (x - side * 32, y - high - 18),
        (x + side * 4, y - high - 29),
        (x + side * 42, y - high - 16),
    ]
    page.stroke(brow, 1 + 4 / look.line)


def _fringe(page: Page) -> None:
    look = page.look
    for side, part in ((1, 30), (-1, -30)):
        edge = [
            (part - 6, 84),
            (50 + part / 2, 130),
            (104, 178),
            (128, 250),
            (150, 220),
            (146, 120),
            (90, 48),
            (part - 4, 42),
        ]
        page.fill([(side * x, y) for x, y in edge], look.hair)
        page.stroke([(side * x, y) for x, y in edge[:4]], 1.2)
        for step in range(5):
            lock = [
                (part + 4, 74 - 9 * step),
                (64 + 8 * step + part / 2, 116 - 15 * step),
                (112 + 11 * step, 176 - 12 * step),
                (130 + 9 * step, 230 - 5 * step),
            ]
            lock = [(side * x, y) for x, y in lock]
            page.stroke(lock, 2 if step % 2 else 0.65, look.shine if step % 2 else None)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name, look in LOOKS.items():
        draw(look).save(folder / f"{name}.jpg", quality=95)
