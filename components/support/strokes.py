"""Giving a model its references, whose strokes finish its drawings; and previews, which need no model."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from logging import getLogger

import cv2
import numpy as np
import torch
from PIL import Image

from polystyle.components.support import pictures
from polystyle.components.support.sources import DEMO
from polystyle.model.controls import Controls
from polystyle.model.faces import alignment, bundled
from polystyle.model.faces.frame import Frame
from polystyle.model.faces.parsing import parse
from polystyle.model.networks.dino import Dino
from polystyle.model.networks.face_network import PATCHES, FaceNetwork
from polystyle.model.pixels import batch_of, to_pillow
from polystyle.model.strokes import painting
from polystyle.model.strokes.preparation import Cut, Studier
from polystyle.model.strokes.reference import LARGEST, SIZE, Reference
from polystyle.model.strokes.sitter import Sitter, sitter_of
from polystyle.model.strokes.source import source_of
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records

log = getLogger(__name__)
PREVIEWED = ("face-1.jpg", "face-2.jpg", "face-3.jpg")
UNMESHED = (
    "its face cannot be meshed, so its strokes will follow the generator's draft, with none of its "
    "proportions or its lighting."
)


def cut(picture: Image.Image, frame: Frame) -> Cut:
    """At the size that keeps the picture's own strokes."""
    side = SIZE
    while 1.25 * side < min(frame.side, LARGEST):
        side *= 2
    ratio = min(1, 512 / max(picture.size))
    whole = np.full([max(1, round(ratio * length)) for length in picture.size[::-1]], 255, np.uint8)
    inside = alignment.warp(
        whole, frame.scaled(ratio), side, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT
    )
    face = alignment.cut_plainly(picture, frame, side)
    face.putalpha(Image.fromarray(inside))
    return Cut(face, frame.side)


def studier(network: FaceNetwork) -> Studier:
    """It works on the processor, as much of its work is OpenCV's."""
    dino = Dino(fetch.fetch(records.DINOV2), PATCHES)
    return Studier(deepcopy(network).cpu(), bundled.patch_head(), dino)


def with_strokes(model: Stylizer, cuts: Iterable[Sequence[Cut]]) -> Stylizer:
    """`cuts` has the pictures of each of the model's styles in turn."""
    backbone, card = model.backbone, model.prior
    if not backbone.face:
        backbone, card = bundled.added_to(backbone, card, marks_person=False)
    assert backbone.face is not None
    references = [*map(studier(backbone.face).study, cuts)]
    for name, reference in zip(model.names, references, strict=True):
        if not reference.meshed:
            log.warning("The reference of '%s': %s", name, UNMESHED)
    return Stylizer(backbone, card, model.names, model.named(model.bank), references)


class Previewer:
    """Draws the bundled faces with a reference's strokes alone, as no generator has learned it yet."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.studier = device, studier(bundled.face_network())

    def study(self, picture: Image.Image, frame: Frame) -> Reference:
        return self.studier.study([cut(picture, frame)])

    @torch.inference_mode()
    def pictures(self, reference: Reference) -> Iterator[Image.Image]:
        source = source_of(reference.row().to(self.device).float())
        usual = Controls().tensors(self.device, strokes=True)
        for sitter in _sitters(self.device):
            yield to_pillow(painting.paint(source, sitter, None, usual).picture[0])


def previewed_faces() -> list[Image.Image]:
    return [pictures.read_picture(DEMO / "faces" / name) for name in PREVIEWED]


@cache
def _sitters(device: torch.device) -> list[Sitter]:
    faces = [batch_of(one).to(device) for one in previewed_faces()]
    return [sitter_of(one, parse(bundled.shared_face_network(device), one)) for one in faces]
