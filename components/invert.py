"""Find each reference's code, in W+ and in S."""

from pathlib import Path

import torch
from PIL import Image

from polystyle.components.support import face_sets, pictures
from polystyle.components.support.progress import track
from polystyle.components.support.shards import WHOLE, Shard
from polystyle.model import prior as priors
from polystyle.model.backbone import Backbone
from polystyle.model.mixing import numbered
from polystyle.model.pixels import from_pillow, to_pillow, to_signed
from polystyle.model.tensor_files import nest, serialize


def invert(
    references: Path,
    inverted: Path,
    *,
    prior: str,
    torch_device: torch.device,
    shard: Shard = WHOLE,
) -> None:
    """Writes `<style>.png` and `<style>.safetensors` for each reference."""
    backbone = priors.load(prior).backbone.to(torch_device)
    for name, file in track(shard.take(face_sets.files(references).items()), "inverting"):
        for suffix, content in inversion_files(backbone, pictures.read_picture(file)).items():
            (inverted / f"{name}{suffix}").write_bytes(content)


@torch.inference_mode()
def inversion_files(backbone: Backbone, face: Image.Image, detail: bool = True) -> dict[str, bytes]:
    """An aligned face's reconstruction and its codes (`w_plus`, `s.00`, ...), by file suffix."""
    generator = backbone.generator
    w_plus, maps = backbone.encode(to_signed(from_pillow(face))[None].to(generator.device))
    drawn = generator(w_plus, maps if detail else None)[0]
    codes = {
        "w_plus": w_plus[0],
        **nest({"s": numbered([row[0] for row in generator.to_s(w_plus)])}),
    }
    return {".png": pictures.png_bytes(to_pillow(drawn)), ".safetensors": serialize(codes)}
