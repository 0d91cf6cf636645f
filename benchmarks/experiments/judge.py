"""Scores by networks that no recipe trains on: how like the art, the person and their skin a drawing is."""

from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from statistics import linear_regression

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from polystyle.components.training import loss_networks
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.ops.pixels import batch_of, from_pillow
from polystyle.model.weights import records
from polystyle.runtime.errors import UsageError

SIDE, FACE_BOX = 512, (125, 175, 387, 437)  # where dlib looks for an aligned face's landmarks
PROTOCOLS = {
    "medium_clip": "How far CLIP ViT-B/16 says a drawing has gone from the photos (0) to its reference (1).",
    "person_dlib": "How like its own photo dlib's recogniser finds a drawing: 1 is the photo, 0 a stranger.",
    "skin_kept": "The slope of the drawn skin's lightness over the photos': 1 keeps all differences.",
}


def recogniser_folder() -> Path:
    found = [PathFinder.find_spec(name) for name in ("face_recognition_models", "dlib")]
    if not all(found):
        raise UsageError("The judge needs `pip install dlib-bin face_recognition_models`.")
    return Path(str(found[0] and found[0].origin)).with_name("models")


class Judge:
    """Its photos are aligned faces, of people who agreed to be recognised, or of none."""

    @torch.inference_mode()
    def __init__(self, photos: Sequence[Image.Image]) -> None:
        folder, dlib = recogniser_folder(), import_module("dlib")
        find = dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat"))
        self.recogniser = dlib.face_recognition_model_v1(
            str(folder / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self.clip = loss_networks.embedder([records.CLIP_B16], torch.device("cpu"))
        # A drawing is cut at the landmarks of its photo, as it may have none to be found.
        self.landmarks = [find(_pixels(one), dlib.rectangle(*FACE_BOX)) for one in photos]
        self.people, self.start = self._recognised(photos), self._embedded(photos)
        self.lightness = _lightness(photos)

    @torch.inference_mode()
    def __call__(self, drawn: Sequence[Image.Image], reference: Image.Image) -> dict[str, float]:
        """`drawn` has each photo in one style."""
        way = self._embedded([reference]) - self.start
        scores = (
            float((self._embedded(drawn) - self.start) @ way / way.square().sum()),
            float(F.cosine_similarity(self._recognised(drawn), self.people).mean()),
            linear_regression(self.lightness, _lightness(drawn)).slope,
        )
        return dict(zip(PROTOCOLS, scores, strict=True))

    def _embedded(self, some: Sequence[Image.Image]) -> Tensor:
        assert self.clip is not None
        return torch.cat([self.clip(batch_of(one))[:, 0] for one in some]).mean(0)

    def _recognised(self, faces: Sequence[Image.Image]) -> Tensor:
        """Unit vectors, less their mean: that is the style's, not a person's."""
        pairs = zip(map(_pixels, faces), self.landmarks, strict=True)
        found = torch.tensor([[*self.recogniser.compute_face_descriptor(*pair)] for pair in pairs])
        return F.normalize(found - found.mean(0))


def _pixels(picture: Image.Image) -> np.ndarray:
    return np.array(picture.resize((SIDE, SIDE)))


def _lightness(some: Sequence[Image.Image]) -> list[float]:
    return [skin_lightness(from_pillow(one)) for one in some]
