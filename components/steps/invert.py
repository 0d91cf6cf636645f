"""Find each reference's code, in W+ and in S."""

from pathlib import Path

import torch

from polystyle.components.config.settings import InvertSettings
from polystyle.components.media import face_sets
from polystyle.components.system.progress import track
from polystyle.components.system.shards import WHOLE, Shard
from polystyle.components.training.inverter import Inverter
from polystyle.model import prior as priors
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole


def invert(
    references: Path,
    inverted: Path,
    *,
    prior: str,
    torch_device: torch.device,
    invert: InvertSettings,
    image_encoder: str,
    shard: Shard = WHOLE,
) -> None:
    """Writes a `.png` and a `.safetensors` for each reference, under its own name."""
    inverter = Inverter(priors.load(prior).backbone.to(torch_device), invert, image_encoder)
    faces = shard.take(face_sets.index(references))
    for face in track(faces, "inverting") if invert.method == "encoder" else faces:
        picture = pictures.read_picture(references / face.file)
        for suffix, content in inverter.files(picture).items():
            write_whole((inverted / face.file).with_suffix(suffix), content)
