"""Draw the demo pictures: faces from the `mini` prior, three styles painted over others, and a cartoon.

python scripts/draw_demo_pictures.py TRAINING_FACES src/polystyle/demo
"""

import sys
from pathlib import Path

import cv2
import draw_cartoons
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from polystyle.components.media.stacks import read_stack
from polystyle.model import bundled_networks, prior
from polystyle.model.faces import parsing
from polystyle.model.ops.pixels import batch_of, to_pillow, to_signed
from polystyle.model.pretraining.prior.assembly import draw_blends
from polystyle.model.training.loop import seed_for

Plane = NDArray[np.float32]  # [SIZE, SIZE] or [SIZE, SIZE, 3], in 0..1
SIZE = 768
Y, X = np.mgrid[:SIZE, :SIZE].astype(np.float32)
random = np.random.default_rng(0)


def blur(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)


def noise(sigma: float) -> Plane:
    smooth = blur(random.normal(size=(SIZE, SIZE)), sigma)
    return smooth / smooth.std()


def step(plane: Plane, softness: float) -> Plane:
    return np.clip(plane / softness + 0.5, 0, 1)


def over(below: Plane, colour: object, mask: Plane) -> Plane:
    return below + (np.asarray(colour, np.float32) - below) * mask[..., None]


def tone_of(face: Plane) -> Plane:
    """Lightness, with the skin at 0.75."""
    grey = face.mean(2)
    return grey * 0.75 / np.median(grey[300:500, 280:490])


def outlines(tone: Plane, sigma: float, depth: float) -> Plane:
    return step(blur(tone, 2 * sigma) - blur(tone, sigma) - depth, depth / 2)


def content(face: Plane) -> Plane:
    """1 on the person and 0 behind them."""
    seen = batch_of(Image.fromarray((255 * face).astype(np.uint8)).resize((256, 256)))
    person = parsing.outline(parsing.parse(bundled_networks.face_network(), seen), seen)[
        0, 0
    ].numpy()
    return step(blur(cv2.resize(person, (SIZE, SIZE)), 7) - 0.5, 0.1)


def ink(face: Plane) -> Plane:
    person = content(face)
    tone = blur(tone_of(face), 2) * person + (1 - person) * 0.95
    swell = 70 * blur(tone, 20) + 2 * noise(25)  # lines bend over the form, as an engraver's do
    marks = outlines(tone, 2.6, 0.016)
    for slope, below in ((0.5, 0.70), (-1.3, 0.40)):
        wave = 0.5 + 0.5 * np.sin((Y + slope * X + swell) / np.hypot(1, slope) * 2 * np.pi / 13)
        marks = np.maximum(marks, step((below - tone) * 1.5 - wave - 0.03, 0.15))
    paper = np.array([0.96, 0.93, 0.85], np.float32) + 0.01 * noise(2)[..., None]
    return over(paper, (0.09, 0.09, 0.14), marks)


def oil(face: Plane) -> Plane:
    person, tone = content(face), tone_of(face)
    ramp = [
        (0.05, 0.07, 0.25),
        (0.15, 0.3, 0.4),
        (0.75, 0.36, 0.16),
        (0.96, 0.7, 0.3),
        (1, 0.95, 0.7),
    ]
    stops = (0.05, 0.28, 0.5, 0.75, 1.05)
    sketch = np.stack([np.interp(tone, stops, part) for part in zip(*ramp, strict=True)], 2)
    swirl = noise(60)
    sky = over(np.full_like(face, 0), (0.13, 0.28, 0.62), np.ones_like(tone))
    sky = over(sky, (0.5, 0.72, 0.85), step(np.sin(4 * swirl) - 0.3, 1.2))
    sketch = over(sky, 0.75 * sketch + 0.25 * face, person).astype(np.float32)
    down, across = np.gradient(blur(tone * person + swirl * (1 - person), 9))
    canvas = sketch.copy()
    for width, count in ((11, 5000), (7, 6000), (4, 16000), (3, 40000)):
        wrong = blur(abs(canvas - sketch).sum(2), 2)
        for x, y in random.integers(SIZE, size=(count, 2)):
            if width < 11 and wrong[y, x] < (0.42 if width > 3 else 0.5):
                continue
            colour = sketch[y, x] * random.normal(1, 0.06) + random.normal(0, 0.03, 3)
            along = np.array([-down[y, x], across[y, x]])
            reach = (along / (np.hypot(*along) + 1e-9) * width * 1.7).astype(int)
            ends = [tuple(((x, y) + side * reach).tolist()) for side in (-1, 1)]
            cv2.line(canvas, *ends, (0.88 * colour).tolist(), width)
            cv2.line(canvas, *ends, colour.tolist(), width - 2)
    return canvas


def chalk(face: Plane) -> Plane:
    person, tone = content(face), tone_of(face)
    streak = np.eye(25, dtype=np.float32)[::-1].copy()
    grain = cv2.filter2D(noise(1.3), -1, streak)
    grain = 0.75 * grain / grain.std() + 0.6 * noise(1)
    shade = np.clip(0.72 - tone, 0, 1) * 1.25 * person * step(735 - Y, 160)
    paper = np.array([0.85, 0.76, 0.62], np.float32) + 0.012 * noise(1.5)[..., None]
    page = over(paper, (0.66, 0.27, 0.15), np.clip(shade * (1.2 + 0.4 * grain), 0, 0.9))
    page = over(page, (0.4, 0.13, 0.08), outlines(tone, 2.2, 0.017) * person * step(grain + 1.3, 2))
    return over(page, (1, 0.98, 0.93), person * step(tone - 0.93 + 0.05 * grain, 0.25) * 0.8)


# Places in the prior's pool.
SUBJECTS = {ink: 30, oil: 20, chalk: 38}
# Blends that come after the pool's, so that no style is trained on the faces that it is scored on.
FACES = {1: 208, 2: 225, 3: 223, 4: 222, 5: 256}
# Blends of the OMI faces within a range of the face network's depth of skin, for the skin gate.
BY_SKIN = {(0.6, 9): {6: 25, 7: 24, 9: 32, 11: 19}, (-9, 0.2): {8: 9, 10: 10}}


def main(training_faces: Path, folder: Path) -> None:
    mini, files = prior.load("mini"), sorted(training_faces.iterdir())
    pixels, rated = (
        read_stack(files),
        read_stack(file for file in files if file.name.startswith("omi")),
    )
    network = bundled_networks.face_network()
    depths = torch.cat([network(to_signed(some)).skin for some in rated.split(16)])
    sets = [
        (rated[(low < depths) & (depths < high)], "demo", own)
        for (low, high), own in BY_SKIN.items()
    ]
    for part in ("faces", "styles"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for faces, seed, places in [(pixels, "pool", FACES), *sets]:
        blends = draw_blends(mini.backbone, faces, max(places.values()) + 1, seed_for(0, seed))
        for number, place in places.items():
            to_pillow(blends[place]).save(folder / "faces" / f"face-{number:02}.jpg", quality=95)
    draw_styles(mini, folder)


def draw_styles(mini: prior.Prior, folder: Path) -> None:
    for paint, place in SUBJECTS.items():
        face = to_pillow(mini.pool[place]).resize((SIZE, SIZE), Image.Resampling.LANCZOS)
        painted = paint(np.asarray(face, np.float32) / 255)
        picture = Image.fromarray((255 * painted.clip(0, 1)).astype(np.uint8))
        picture = picture.resize((512, 512), Image.Resampling.LANCZOS)
        picture.save(folder / "styles" / f"{paint.__name__}.jpg", quality=93)
    cartoon = draw_cartoons.draw(draw_cartoons.LOOKS["comic"])
    cartoon.save(folder / "styles" / "comic.jpg", quality=95)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
