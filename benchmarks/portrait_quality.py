"""How like the art a run's drawings are, and how like the person, by networks that made neither.

python benchmarks/portrait_quality.py RUN_FOLDER ALIGNED_FACES [LIKENESS]
It needs `pip install dlib-bin face_recognition_models`. Use synthetic faces, of all skin tones.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from statistics import fmean, linear_regression

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

import polystyle
from polystyle.components.media import face_sets
from polystyle.components.training import loss_networks
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.ops.pixels import batch_of, from_pillow
from polystyle.model.weights import records
from polystyle.runtime.media import pictures

SIDE, FACE_BOX = 512, (125, 175, 387, 437)  # where dlib looks for an aligned face's landmarks


class Recogniser:
    """dlib's. A drawing is cut at the landmarks of its photo, as it may have none to be found."""

    def __init__(self, photos: list[Image.Image]) -> None:
        dlib, spec = import_module("dlib"), PathFinder.find_spec("face_recognition_models")
        folder = Path(str(spec and spec.origin)).with_name("models")
        find = dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat"))
        weights = folder / "dlib_face_recognition_resnet_model_v1.dat"
        self.network = dlib.face_recognition_model_v1(str(weights))
        self.landmarks = [find(np.array(one), dlib.rectangle(*FACE_BOX)) for one in photos]

    def __call__(self, faces: list[Image.Image]) -> Tensor:
        """Unit vectors, less their mean: that is the style's, not a person's."""
        pairs = zip(map(np.array, faces), self.landmarks, strict=True)
        found = torch.tensor([[*self.network.compute_face_descriptor(*pair)] for pair in pairs])
        return F.normalize(found - found.mean(0))


@torch.inference_mode()
def main(run: Path, faces: Path, likeness: float) -> None:
    model = polystyle.load(run, device="cpu")
    clip = loss_networks.embedder([records.CLIP_B16], torch.device("cpu"))
    assert clip is not None
    photos = [pictures.read_picture(file).resize((SIDE, SIDE)) for file in pictures.files_in(faces)]
    drawn = [model.stylize_all(one, aligned=True, likeness=likeness) for one in photos]

    def embedded(some: list[Image.Image]) -> Tensor:
        return torch.cat([clip(batch_of(one))[:, 0] for one in some])

    def lightness(some: list[Image.Image]) -> list[float]:
        return [skin_lightness(from_pillow(one)) for one in some]

    recognise, rows = Recogniser(photos), []
    people, start = recognise(photos), embedded(photos).mean(0)
    print("medium  person  skin")
    for style, file in face_sets.files(run / "steps" / "align" / "styles").items():
        own, way = [one[style] for one in drawn], embedded([pictures.read_picture(file)])[0] - start
        medium = float((embedded(own).mean(0) - start) @ way / way.square().sum())
        person = float(F.cosine_similarity(recognise(own), people).mean())
        rows.append((medium, person, linear_regression(lightness(photos), lightness(own)).slope))
        print(*(f"{value:6.3f} " for value in rows[-1]), style)
    print(*(f"{fmean(column):6.3f} " for column in zip(*rows, strict=True)), "mean")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 1)
