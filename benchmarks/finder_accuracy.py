"""How many faces each finder finds in art and in groups, and how closely it frames a photograph.

python benchmarks/finder_accuracy.py ALIGNED_FACES PORTRAITS GROUPS
"""

import cmath
import math
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from polystyle.components.media.finders import open_finder
from polystyle.model.weights import fetch, records
from polystyle.runtime.faces.finder import Finder
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.faces.proposals import Proposal, YuNet, distinct
from polystyle.runtime.faces.search import YUNET_SURE
from polystyle.runtime.media.pictures import list_sources, read_picture

EYES_AND_MOUTH = np.array([-0.25 - 0.055j, 0.25 - 0.055j, 0.47j])  # in half frames


def placed(face: Image.Image, frame: Frame, side: int) -> Image.Image:
    """A grey picture in which `face` fills this frame."""
    step = face.width / 2 / frame.axis
    origin = complex(face.width, face.width) / 2 - step * (frame.centre + 0.5 + 0.5j)
    matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
    return face.transform(
        (side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC, fillcolor="grey"
    )


def frame_errors(finder: Finder, files: Sequence[Path]) -> dict[str, float]:
    """Median errors in a 256 px frame, after a random shift, turn and scaling of aligned faces."""
    random, errors = np.random.default_rng(0), []
    for file in files:
        axis = cmath.rect(128 * random.uniform(0.75, 1.3), random.uniform(-0.3, 0.3))
        truth = Frame(complex(*random.uniform(200, 280, 2)), axis)
        found = finder.find(placed(read_picture(file), truth, 480))[0]
        shift, factor = (found.centre - truth.centre) / axis, found.axis / axis
        errors.append(
            {
                "centre, px": 128 * abs(shift),
                "eyes and mouth, px": 128 * abs(shift + (factor - 1) * EYES_AND_MOUTH).mean(),
                "corners, px": 256 * found.distance(truth),
                "turn, degrees": abs(math.degrees(cmath.phase(factor))),
                "scale, %": 100 * abs(abs(factor) - 1),
            }
        )
    return {name: float(np.median([one[name] for one in errors])) for name in errors[0]}


def agreement(finder: Finder, yunet: YuNet, files: Sequence[Path]) -> Counter[str]:
    """YuNet's faces are those that it is sure of, and whose box is about 32 px or more."""
    counts = Counter[str]()
    for picture in map(read_picture, files):
        found, guesses = finder.find(picture), [*yunet(np.asarray(picture))]
        guesses += [
            Proposal(frame.scaled(3), score)
            for frame, score in yunet(np.asarray(picture.reduce(3)))
        ]
        faces = [
            one.frame
            for one in distinct(guesses, 0.25)
            if one.score >= YUNET_SURE and one.frame.side >= 52
        ]
        counts["YuNet's faces"] += len(faces)
        counts["of those, found"] += sum(any(_same(one, other) for other in found) for one in faces)
        counts["found where YuNet sees nothing"] += sum(
            not any(_same(one, other) for other, _ in guesses) for one in found
        )
    return counts


def _same(one: Frame, other: Frame) -> bool:
    return abs(one.centre - other.centre) < 0.3 * min(one.side, other.side)


if __name__ == "__main__":
    faces, portraits, groups = (
        [source.path for source in list_sources([Path(arg)])] for arg in sys.argv[1:]
    )
    teacher = YuNet(fetch.fetch(records.YUNET).read_bytes(), 0.1)
    for finder in (open_finder("builtin"), open_finder("yunet")):
        count = sum(bool(finder.find(read_picture(file))) for file in portraits)
        print(f"{finder.name}: a face in {count} of {len(portraits)} portraits")
        for name, error in (
            frame_errors(finder, faces) | agreement(finder, teacher, groups)
        ).items():
            print(f"  {name}: {error:.3g}")
