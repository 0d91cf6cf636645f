"""The face network and the face finder that ship inside the package.

They are for non-commercial use, so only a prior or a model that is so anyway takes them unasked.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import torch

from polystyle.model.backbone import Backbone
from polystyle.model.faces.face_network import FaceNetwork, PatchHead
from polystyle.model.io import tensor_files
from polystyle.model.io.manifests import read_json
from polystyle.model.prior import BUNDLED, Prior, PriorCard
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import records
from polystyle.model.weights.records import Licence

FOLDER = BUNDLED / "face"
_FINDER = (BUNDLED / "detector" / "detector.json", BUNDLED / "refiner" / "refiner.json")


def face_network() -> FaceNetwork:
    return tensor_files.restore(FaceNetwork(), FOLDER / "face.safetensors")


@cache
def shared_face_network(device: torch.device) -> FaceNetwork:
    return face_network().to(device)


def finder() -> dict[str, bytes]:
    return {file.stem: file.with_suffix(".onnx").read_bytes() for file in _FINDER}


def suits(card: PriorCard) -> bool:
    return card.faces and not card.commercial


def added_to(backbone: Backbone, card: PriorCard) -> tuple[Backbone, PriorCard]:
    """With the bundled face network and its terms, unless it has one."""
    if backbone.face:
        return backbone, card
    head = tensor_files.restore(PatchHead(), FOLDER / "head.safetensors")
    backbone = backbone.with_face(face_network(), head, marks_person=False)
    return backbone.to(backbone.generator.device), _under(card, _terms(FOLDER / "face.json"))


def with_face_network(prior: Prior) -> Prior:
    """For `likeness`, whose styles are told where the person is."""
    backbone, card = prior.backbone, prior.card
    if suits(card):
        backbone, card = added_to(backbone, card)
    if backbone.face:
        backbone = backbone.with_face(backbone.face, backbone.head, marks_person=True)
    return replace(prior, backbone=backbone, card=card)


def completed(model: Stylizer) -> Stylizer:
    """The model with every network that it may draw with, and under the terms of them all."""
    backbone, card = model.backbone, model.prior
    if suits(card):
        backbone, card = added_to(backbone, card)
        if not backbone.finder:
            backbone, card = backbone.with_finder(finder()), _under(card, _terms(*_FINDER))
    # YuNet is named and not carried: it is used where it can be had.
    card = _under(card, [records.YUNET.licence] * card.faces)
    whole_already = backbone is model.backbone and card == model.prior
    return model if whole_already else model.on(backbone, card)


def _terms(*manifests: Path) -> list[Licence]:
    return [Licence(**one) for file in manifests for one in read_json(file)["licences"]]


def _under(card: PriorCard, terms: list[Licence]) -> PriorCard:
    return replace(card, licences=tuple(dict.fromkeys([*card.licences, *terms])))
