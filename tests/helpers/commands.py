"""Calling programs as a user would, and the small projects that they work on."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, ImageFilter

import polystyle
from polystyle.components.storage.sources import DEMO, demo_faces

ROOT = Path(__file__).resolve().parents[2]
FACES = demo_faces()[:5]
# The demo's pictures are aligned already, and those five faces hold one with dark skin.
BRIEF = {
    "finetune.steps": 4,
    "strokes": False,  # they take most of a short run's time, so only the tests that need them ask
    "align.aligned": True,
    "review.skin_min_faces": 1,
    "review.skin_margin": 0.08,  # that one face alone moves by 0.05 from style to style
    "review.skin_shift": 9,  # a few steps are too few to be judged by
    "library.grow": False,  # or a run that is to be compared with another would be copied from it
}


def call(*arguments, cwd=None, status=0):
    """All that the program said."""
    done = subprocess.run(
        list(map(str, arguments)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        check=False,
    )  # fmt: skip
    assert done.returncode == status, done.stdout
    return done.stdout


def as_flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def set_params(project, settings):
    params = yaml.safe_load((project / "params.yaml").read_bytes())
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (params[section] if section else params)[name] = value
    (project / "params.yaml").write_text(yaml.safe_dump(params))


def copy_styles(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copy(DEMO / "styles" / f"{name}.jpg", folder)
    return folder


def copy_faces(folder, count=5):
    folder.mkdir(parents=True)
    for face in FACES[:count]:
        shutil.copy(face, folder)
    return folder


def weights(folder):
    """model.json holds the checksums of all the weights."""
    return (Path(folder) / "model" / "model.json").read_bytes()


def drawn_by(model):
    """One face in each of the model's styles."""
    pictures = polystyle.load(model).stylize_all(FACES[0], aligned=True)
    return {name: np.asarray(picture).tobytes() for name, picture in pictures.items()}


def gap(one, other):
    """The mean difference of two pictures, in levels of 255."""
    return np.abs(np.asarray(one, float) - np.asarray(other)).mean()


def assert_same_drawing(pixels, picture):
    """A graph's [3, H, W] in -1..1. A near-tie may have moved a few patches: the export checks those."""
    misses = np.abs((pixels.transpose(1, 2, 0) + 1) * 127.5 - np.asarray(picture))
    assert np.quantile(misses, 0.9) < 1
    assert misses.mean() < 1


def nearest_reference(pixels):
    """Which of the demo's styles has this drawing's colours."""

    def colours(values):
        return np.quantile(values.reshape(-1, 3), [0.1, 0.5, 0.9], axis=0)

    own = colours(np.frombuffer(pixels, np.uint8))
    gaps = {
        name: np.abs(own - colours(np.asarray(Image.open(DEMO / "styles" / f"{name}.jpg")))).sum()
        for name in ("chalk", "ink", "oil")
    }
    return min(gaps, key=gaps.get)


def nearest_photos(drawings, photos):
    """For each drawing, which of the aligned photos has the most similar light and shade in its face."""

    def pattern(picture):
        grey = picture.convert("L").resize((96, 96))
        edges = np.asarray(grey, float) - np.asarray(grey.filter(ImageFilter.GaussianBlur(3)))
        return edges[16:-8, 16:-16].ravel() / np.linalg.norm(edges[16:-8, 16:-16])

    known = np.stack([pattern(Image.open(photo)) for photo in photos])
    return [int((known @ pattern(one)).argmax()) for one in drawings]


def flag_of(control):
    return "--" + control.replace("keep_colour", "photo_colour").replace("_", "-")
