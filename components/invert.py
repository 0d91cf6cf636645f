"""Find each reference's code, in W+ and in S."""

from pathlib import Path

import torch
from PIL import Image

from polystyle.components.support import face_sets, pictures
from polystyle.components.support.progress import track
from polystyle.components.support.shards import WHOLE, Shard
from polystyle.model import prior as priors
from polystyle.model.backbone import Backbone
from polystyle.model.files import write_whole
from polystyle.model.mixing import numbered
from polystyle.model.networks.vgg import Vgg
from polystyle.model.pixels import from_pillow, to_pillow, to_signed
from polystyle.model.refinement import refine
from polystyle.model.tensor_files import nest, serialize


def invert(
    references: Path,
    inverted: Path,
    *,
    prior: str,
    torch_device: torch.device,
    shard: Shard = WHOLE,
) -> None:
    """Writes a `.png` and a `.safetensors` for each reference, under its own name."""
    backbone = priors.load(prior).backbone.to(torch_device)
    for face in track(shard.take(face_sets.index(references)), "inverting"):
        picture = pictures.read_picture(references / face.file)
        for suffix, content in inversion_files(backbone, picture).items():
            write_whole((inverted / face.file).with_suffix(suffix), content)


def inversion_files(
    backbone: Backbone, face: Image.Image, detail: bool = True, refine_by: Vgg | None = None
) -> dict[str, bytes]:
    """An aligned face's reconstruction and its codes (`w_plus`, `s.00`, ...), by file suffix."""
    generator = backbone.generator
    picture = to_signed(from_pillow(face))[None].to(generator.device)
    w_plus, maps = backbone.encode(picture)
    maps = maps if detail else {}
    if refine_by:
        w_plus = refine(generator, refine_by, picture, w_plus, maps)
    drawn = generator(w_plus, maps)[0]
    codes = {
        "w_plus": w_plus[0],
        **nest({"s": numbered([row[0] for row in generator.to_s(w_plus)])}),
    }
    return {".png": pictures.png_bytes(to_pillow(drawn)), ".safetensors": serialize(codes)}
