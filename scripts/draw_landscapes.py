"""Draw pictures for trying a prior that is not of faces: a house among hills, and two styles of it.

    python scripts/draw_landscapes.py OUT [COUNT]

It writes OUT/train, OUT/inputs and OUT/styles.
"""

import colorsys
import random
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

SIDE = 512


def colour(chance: random.Random, *ranges: tuple[float, float]) -> tuple[int, ...]:
    return tuple(round(255 * c) for c in colorsys.hsv_to_rgb(*(chance.uniform(*r) for r in ranges)))


def landscape(seed: int) -> Image.Image:
    chance, x = random.Random(seed), np.arange(0, SIDE + 8, 8)
    sky = (
        colour(chance, (0.53, 0.63), (0.4, 0.8), (0.7, 1)),
        colour(chance, (0.05, 0.6), (0.05, 0.25), (0.9, 1)),
    )
    picture = ImageOps.colorize(Image.linear_gradient("L").resize((SIDE, SIDE)), *sky)
    pen = ImageDraw.Draw(picture)
    pen.circle((chance.uniform(50, 460), chance.uniform(50, 120)), 34, (255, 236, 160))
    for level, shade in ((230, 0.45), (330, 0.7)):
        ridge = level + chance.uniform(15, 50) * np.sin(
            x / chance.uniform(70, 150) + chance.uniform(0, 7)
        )
        green = colour(chance, (0.18, 0.36), (0.45, 0.75), (shade - 0.1, shade + 0.1))
        pen.polygon([*zip(x, ridge, strict=True), (SIDE, SIDE), (0, SIDE)], green)
    middle, half, eaves = (
        chance.uniform(170, 340),
        chance.uniform(65, 110),
        chance.uniform(270, 320),
    )
    left, right, roof = (
        middle - half,
        middle + half,
        colour(chance, (0, 0.07), (0.5, 0.8), (0.35, 0.7)),
    )
    pen.rectangle((left, eaves, right, 440), colour(chance, (0.05, 0.15), (0.05, 0.35), (0.8, 1)))
    pen.polygon(
        [(left - 18, eaves), (middle, eaves - chance.uniform(60, 110)), (right + 18, eaves)], roof
    )
    pen.rectangle((middle - 17, 370, middle + 17, 440), roof)
    for window in (middle - 0.6 * half, middle + 0.6 * half):
        pen.rectangle((window - 14, eaves + 25, window + 14, eaves + 60), (40, 60, 90))
    return picture.resize((256, 256), Image.Resampling.LANCZOS)


def etching(picture: Image.Image) -> Image.Image:
    y, x = np.mgrid[:256, :256]
    grey = picture.convert("L")
    edges = (
        np.asarray(grey.filter(ImageFilter.GaussianBlur(0.8)).filter(ImageFilter.FIND_EDGES)) > 6
    )
    paper = (np.asarray(grey) / 200 > 0.5 + 0.5 * np.sin((x + y) * 1.1)) & ~edges
    lines = Image.fromarray(paper).convert("L").filter(ImageFilter.GaussianBlur(0.6))
    return ImageOps.colorize(lines, (50, 32, 20), (236, 222, 190))


def night(picture: Image.Image) -> Image.Image:
    tinted = ImageOps.colorize(
        picture.convert("L"), (5, 5, 40), (255, 190, 90), (50, 40, 130), 40, 245, 170
    )
    pen, chance = ImageDraw.Draw(dabbed := tinted.copy()), random.Random(0)
    for x, y in ((chance.randrange(256), chance.randrange(256)) for _ in range(5000)):
        glow = chance.randint(-18, 18)
        pen.line((x - 4, y + 1, x + 4, y - 1), tuple(c + glow for c in tinted.getpixel((x, y))), 3)
    return dabbed


def main(out: Path, count: int) -> None:
    drawn = {f"train/{n}": landscape(n) for n in range(count)}
    drawn |= {f"inputs/house-{n + 1}": landscape(count + n) for n in range(4)}
    drawn |= {
        "styles/etching": etching(landscape(count + 4)),
        "styles/night": night(landscape(count + 5)),
    }
    for name, picture in drawn.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(out / f"{name}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000)
