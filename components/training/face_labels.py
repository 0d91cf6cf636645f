"""Labelling aligned faces with other people's models, for the face network to learn from."""

import os
import shutil
import subprocess
import sys
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor

from polystyle.components.system import extras
from polystyle.components.system.progress import track
from polystyle.components.training import mediapipe_script
from polystyle.model.faces import mesh
from polystyle.model.io import checksums
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.pretraining.faces.pseudo_labels import Labels
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Licence
from polystyle.runtime.errors import PolystyleError

log = getLogger(__name__)
LICENCES = (
    records.CLIP_B32.licence,
    Licence("mediapipe", "Apache-2.0; its mesh and outline labelled the faces", True),
)
# It is the last with its models in the wheel, and needs a Python and a NumPy older than ours.
MEDIAPIPE, NEEDS = "mediapipe==0.10.21", Path(__file__).with_name("mediapipe_needs.txt")
PYTHONS = ("python3.12", "python3.11")
# For each of `pseudo_labels.TAGS`: what a picture with it shows, and what one without it does.
TAGS = [
    (
        ["wearing a hat", "wearing a cap", "wearing a beanie", "wearing a headscarf", "wearing a bonnet"],
        ["with short hair", "with long hair", "with curly hair", "with a bald head", "with grey hair"],
    ),
    (
        ["with a beard", "with a full beard and moustache", "with a goatee"],
        ["who is a clean-shaven man", "who is a woman", "who is a child", "who is an old clean-shaven man"],
    ),
    (["wearing glasses", "wearing sunglasses"], ["smiling", "looking at the camera", "with clear eyes"]),
    (["with a bald head", "who is a baby"], ["with short hair", "with long hair", "wearing a hat"]),
    (
        ["as a marble sculpture", "as a bronze bust", "as a terracotta head", "carved in stone"],
        ["as an oil painting", "as a pencil drawing", "as an engraving", "as a photograph", "as a fresco"],
    ),
]  # fmt: skip
SKINS = {
    "with very pale white skin": 0.05,
    "with fair skin": 0.2,
    "with olive skin": 0.35,
    "with light brown skin": 0.5,
    "with brown skin": 0.7,
    "with very dark black skin": 1.0,
}


def prepare() -> Path:
    """Returns a Python that has MediaPipe, which is installed once, into an environment of its own."""
    extras.require("pretraining")
    fetch.fetch(records.CLIP_B32)
    if given := os.environ.get("POLYSTYLE_MEDIAPIPE"):
        return Path(given)
    (home := fetch.home() / "mediapipe").mkdir(parents=True, exist_ok=True)
    python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    with FileLock(home / "lock"):
        if not (stamp := home / checksums.of_values(MEDIAPIPE, NEEDS.read_text())[:12]).exists():
            log.info("Installing MediaPipe into %s, once.", home)
            _call(_older_python(), "-m", "venv", "--without-pip", home)
            install = (sys.executable, "-m", "pip", "--python", python, "install")
            _call(*install, "--requirement", NEEDS)
            _call(*install, "--no-deps", MEDIAPIPE)
            stamp.touch()
    return python


def _older_python() -> str:
    for program in filter(None, map(shutil.which, PYTHONS)):
        if not subprocess.run([program, "-V"], capture_output=True, check=False).returncode:
            return program  # a version manager also lists those that are not switched on
    raise PolystyleError(
        f"{MEDIAPIPE} labels the faces, and needs {' or '.join(PYTHONS)}. Put one on the PATH, "
        "or set POLYSTYLE_MEDIAPIPE to a Python that has it."
    )


def _call(*words: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PolystyleError(
            f"MediaPipe failed: {done.stderr.strip()[-500:]}\n"
            f"Install {MEDIAPIPE} anywhere, and set POLYSTYLE_MEDIAPIPE to that Python."
        )


def label(pixels: Tensor, photos: int) -> Labels:
    """Aligned pictures, uint8 [N, 3, 256, 256]: first so many photos, then artworks."""
    with TemporaryDirectory() as scratch:
        np.save(Path(scratch) / "pixels.npy", pixels.permute(0, 2, 3, 1).numpy())
        _call(prepare(), "-P", mediapipe_script.__file__, scratch)
        with np.load(Path(scratch) / "found.npz") as found:
            meshes, people = torch.from_numpy(found["meshes"]), torch.from_numpy(found["people"])
    art, (tags, skin) = torch.arange(len(pixels)) >= photos, _described(pixels)
    points = 2 * meshes[:, mesh.MEDIAPIPE] - torch.tensor([1, 1, 0])
    return Labels(points, people, tags, skin.where(~art, torch.nan), art)


@torch.no_grad()
def _described(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """CLIP's odds of each tag [N, tags], and the depth of skin that it expects [N]."""
    import open_clip

    file = str(fetch.fetch(records.CLIP_B32))
    clip, _, shown = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", file)
    batches = (
        torch.stack([shown(to_pillow(one)) for one in some])
        for some in track(pixels.split(16), "labelling")
    )
    seen = torch.cat([clip.encode_image(batch, normalize=True) for batch in batches])

    def odds(phrases: list[str]) -> Tensor:
        tokens = open_clip.tokenize([f"a portrait of a person {phrase}" for phrase in phrases])
        return (100 * seen @ clip.encode_text(tokens, normalize=True).T).softmax(1)

    tags = [odds([*yes, *no])[:, : len(yes)].sum(1) for yes, no in TAGS]
    # CLIP hedges, so its mean is spread out again.
    depth = 2 * (odds([*SKINS]) @ torch.tensor([*SKINS.values()])) - 0.35
    return torch.stack(tags, 1), depth.clamp(0, 1)
