"""The face network that ships inside the package."""

from dataclasses import replace
from functools import cache

import torch

from polystyle.model.backbone import Backbone
from polystyle.model.faces.face_network import FaceNetwork, PatchHead
from polystyle.model.io import tensor_files
from polystyle.model.io.manifests import read_json
from polystyle.model.prior import BUNDLED, Prior, PriorCard
from polystyle.model.weights.records import Licence

FOLDER = BUNDLED / "face"


def face_network() -> FaceNetwork:
    return tensor_files.restore(FaceNetwork(), FOLDER / "face.safetensors")


@cache
def shared_face_network(device: torch.device) -> FaceNetwork:
    """For drawing with a model that has none of its own."""
    return face_network().to(device)


def patch_head() -> PatchHead:
    return tensor_files.restore(PatchHead(), FOLDER / "head.safetensors")


def suits(card: PriorCard) -> bool:
    """Whether this prior's models take it unasked. It would bar a commercial one from that use."""
    return card.faces and not card.commercial


def licences() -> list[Licence]:
    return [Licence(**one) for one in read_json(FOLDER / "face.json")["licences"]]


def added_to(backbone: Backbone, card: PriorCard, marks_person: bool) -> tuple[Backbone, PriorCard]:
    backbone = backbone.with_face(face_network().to(backbone.generator.device), marks_person)
    return backbone, replace(card, licences=tuple(dict.fromkeys([*card.licences, *licences()])))


def with_face_network(prior: Prior) -> Prior:
    """For `likeness`, whose styles are told where the person is."""
    if not suits(prior.card):
        return prior
    backbone, card = added_to(prior.backbone, prior.card, marks_person=True)
    return replace(prior, backbone=backbone, card=card)
