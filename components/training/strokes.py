"""Giving a model its references, whose strokes finish its drawings; and previews, which need no model."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from logging import getLogger

import cv2
import numpy as np
import torch
from PIL import Image

from polystyle.components.storage.sources import DEMO
from polystyle.components.system.threads import map_in_threads
from polystyle.model import bundled_networks
from polystyle.model.backbone import Backbone
from polystyle.model.faces.face_network import PATCHES
from polystyle.model.faces.parsing import parse
from polystyle.model.networks.dino import Dino
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.model.prior import PriorCard
from polystyle.model.strokes import painting
from polystyle.model.strokes.content import content_of
from polystyle.model.strokes.preparation import Cut, ReferenceAnalyser
from polystyle.model.strokes.reference import Reference
from polystyle.model.strokes.source import source_of
from polystyle.model.styles import controls
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.runtime.faces import alignment
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.runtime.request import LARGEST, SIZE

log = getLogger(__name__)
PREVIEWED = ("face-01.jpg", "face-02.jpg", "face-03.jpg")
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


def analyser(backbone: Backbone) -> ReferenceAnalyser:
    """It works on the processor, as much of its work is OpenCV's."""
    dino = Dino(fetch.fetch(records.DINOV2), PATCHES)
    assert backbone.face is not None
    assert backbone.head is not None
    return ReferenceAnalyser(deepcopy(backbone.face).cpu(), deepcopy(backbone.head).cpu(), dino)


def with_strokes(model: Stylizer, cuts: Iterable[Sequence[Cut]]) -> Stylizer:
    """`cuts` has the pictures of each of the model's styles in turn."""
    backbone, card = bundled_networks.added_to(model.backbone, model.prior)
    references = map_in_threads(analyser(backbone).analyse, cuts, torch.device("cpu"))
    for name, reference in zip(model.names, references, strict=True):
        if not reference.meshed:
            log.warning("The reference of '%s': %s", name, UNMESHED)
    return Stylizer(backbone, card, model.names, model.named(model.bank), references, model.index)


class Previewer:
    """Draws the bundled faces with a reference's strokes alone, as no generator has learned it yet."""

    def __init__(self, backbone: Backbone, card: PriorCard) -> None:
        backbone, self.device = (
            bundled_networks.added_to(backbone, card)[0],
            backbone.generator.device,
        )
        assert backbone.face is not None
        faces = [batch_of(one).to(self.device) for one in previewed_faces()]
        self.analyser, self.contents = (
            analyser(backbone),
            [content_of(x, parse(backbone.face, x)) for x in faces],
        )

    def analyse(self, picture: Image.Image, frame: Frame) -> Reference:
        return self.analyser.analyse([cut(picture, frame)])

    @torch.inference_mode()
    def pictures(self, reference: Reference) -> Iterator[Image.Image]:
        source = source_of(reference.row().to(self.device).float())
        usual = controls.usual(self.device, strokes=True)
        for content in self.contents:
            yield to_pillow(painting.paint(source, content, None, usual).picture[0])


def previewed_faces() -> list[Image.Image]:
    return [pictures.read_picture(DEMO / "faces" / name) for name in PREVIEWED]
