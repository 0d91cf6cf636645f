"""Label aligned faces with other people's models, for `polystyle prior train-face-network`.

    pip install mediapipe==0.10.21 open_clip_torch safetensors   # in an environment of its own
    python scripts/label_faces.py FACES... --out labels.safetensors [--skin ratings.csv]

That MediaPipe is the last with its models in the wheel, and needs a NumPy older than polystyle's.
Each picture's keys start with its file's stem:

    mesh    [478, 3]    MediaPipe's face mesh, in sides of the picture; missing where it finds none
    person  [256, 256]  its selfie outline, 0..255
    tags    [5]         CLIP ViT-B/32's odds of a hat, a beard, glasses, a bald head and a sculpture
    skin    [1]         0 for the lightest and 1 for the darkest, if --skin has a row `stem,rating`
"""

import argparse
import csv
from pathlib import Path

import mediapipe
import numpy as np
import open_clip
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.numpy import save_file

SIZE = 256
# What a picture with each tag shows, and what one without it does.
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


class Tagger:
    def __init__(self) -> None:
        file = hf_hub_download(
            "timm/vit_base_patch32_clip_224.openai", "open_clip_model.safetensors"
        )
        self.clip, _, self.prepare = open_clip.create_model_and_transforms(
            "ViT-B-32-quickgelu", file
        )
        self.prompts = [self._embed([*yes, *no]) for yes, no in TAGS]

    def _embed(self, phrases: list[str]) -> torch.Tensor:
        tokens = open_clip.tokenize([f"a portrait of a person {phrase}" for phrase in phrases])
        return self.clip.encode_text(tokens, normalize=True)

    def __call__(self, picture: Image.Image) -> list[float]:
        seen = self.clip.encode_image(self.prepare(picture)[None], normalize=True)[0]
        return [
            float((100 * prompts @ seen).softmax(0)[: len(yes)].sum())
            for prompts, (yes, _) in zip(self.prompts, TAGS, strict=True)
        ]


@torch.inference_mode()
def main(folders: list[Path], out: Path, skin: Path | None) -> None:
    mesher = mediapipe.solutions.face_mesh.FaceMesh(
        static_image_mode=True, refine_landmarks=True, min_detection_confidence=0.2
    )
    outliner = mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    ratings = dict(csv.reader(skin.read_text().splitlines())) if skin else {}
    tagger, labels = Tagger(), {}
    for path in sorted(path for folder in folders for path in folder.glob("*.[jp][pn]g")):
        picture = Image.open(path).convert("RGB").resize((SIZE, SIZE), Image.Resampling.LANCZOS)
        pixels = np.asarray(picture)
        if faces := mesher.process(pixels).multi_face_landmarks:
            points = [(point.x, point.y, point.z) for point in faces[0].landmark]
            labels[f"{path.stem}.mesh"] = np.array(points, np.float32)
        outline = outliner.process(pixels).segmentation_mask
        labels[f"{path.stem}.person"] = (255 * outline).round().astype(np.uint8)
        labels[f"{path.stem}.tags"] = np.array(tagger(picture), np.float32)
        if path.stem in ratings:
            labels[f"{path.stem}.skin"] = np.array([ratings[path.stem]], np.float32)
    save_file(labels, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--skin", type=Path)
    main(**vars(parser.parse_args()))
