"""One face of a picture, made ready once, and drawn in any style under the user's controls."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from polystyle.components.drawing.options import Options, Style
from polystyle.components.drawing.regions import Masks
from polystyle.components.media import framing
from polystyle.model import bundled_networks, larger
from polystyle.model.faces import alignment, matting, parsing
from polystyle.model.faces.frame import Frame
from polystyle.model.latent import directions, photo_edits
from polystyle.model.ops.pixels import batch_of, resize
from polystyle.model.strokes import enlarging, painting
from polystyle.model.strokes.reference import LARGEST, SIZE, Shares
from polystyle.model.strokes.source import source_for
from polystyle.model.styles import controls, face_shape
from polystyle.model.stylizer import Mixture, Stylizer

LARGEST_DRAFT = 1024  # the side at which the generator draws a face, however large it is wanted
# What one face was last painted as, in each style. A video hands it on from frame to frame.
Paintings = dict[Shares, painting.Painting]


class Drawn(NamedTuple):
    picture: Tensor  # [1, 3, side, side] in -1..1
    person: Tensor | None = None  # where they are in it, if their shape may have changed


class Portrait:
    def __init__(
        self, stylizer: Stylizer, picture: Image.Image, frame: Frame, options: Options
    ) -> None:
        self.stylizer, self.frame, self.options = stylizer, frame, options
        self.picture_size, self.strokes = picture.size, options.uses_strokes(stylizer)
        backbone, device = stylizer.backbone, stylizer.bank.device
        side = usual = SIZE if self.strokes else backbone.size
        largest = LARGEST if self.strokes else LARGEST_DRAFT * stylizer.uses_detail
        wanted = frame.side / 1.3 if options.whole else options.size or 0
        while side < min(wanted, largest):
            side *= 2
        self.face = batch_of(framing.cut_for(stylizer.prior, picture, frame)).to(device)
        self.side, self.enlarged, self.photo = side, side > usual, self.face
        if side > backbone.size and (self.enlarged or frame.side > 1.2 * backbone.size):
            self.photo = batch_of(alignment.cut_plainly(picture, frame, side)).to(device)
        if options.regions:  # each style would move the face its own way
            options = replace(options, shape=0)
        self.controls = options.tensors(device, self.strokes)
        if options.whole:  # it is the paste that fades, so that the photo keeps its own sharpness
            self.controls |= {"strength": torch.ones(1, device=device)}
            self.controls["shape"] = self.controls["shape"] * options.strength
        edit = sum(n * directions.find(backbone, name) for name, n in options.edit.items() if n)
        if isinstance(edit, Tensor) and (stylizer.uses_detail or self.strokes):
            change = photo_edits.change_of(backbone, backbone.encoder(self.face), edit)
            self.face, self.photo, edit = (*map(change.applied_to, (self.face, self.photo)), 0)
        self.encoded = stylizer.encoded(self.face, self.strokes)
        self.w_plus = self.encoded.w_plus + edit
        self.detail = controls.fade(self.encoded.detail, self.controls["likeness"])

    @cached_property
    def parsed(self) -> parsing.Parsed:
        network = self.stylizer.backbone.face or bundled_networks.shared_face_network(
            self.face.device
        )
        return parsing.parse(network, self.face)

    @cached_property
    def person(self) -> Tensor:
        """[1, 1, size, size]: 1 on the person, and 0 on the background."""
        if not self.stylizer.prior.faces:
            bar = self.face.shape[-1] // 8 * self.stylizer.prior.letterbox
            return F.pad(torch.ones_like(self.face[:, :1, 2 * bar :]), (0, 0, bar, bar))
        if network := self.stylizer.backbone.matting:
            return matting.outline(network(self.face), self.face)
        return parsing.outline(self.parsed, self.face)

    @cached_property
    def masks(self) -> Masks:
        return Masks(self.face, lambda: self.parsed, self.picture_size, self.frame)

    @cached_property
    def plain(self) -> Tensor:
        """The photo at the drawing's size."""
        return painting.at_side(self.photo, self.side)

    def draw(self, style: Style, earlier: Paintings | None = None) -> Drawn:
        """Its side is a power of two, and at least what was asked for if the model can draw that."""
        earlier = {} if earlier is None else earlier
        drawn, person = Drawn(self.plain) if style.bare else self._in(style.mixture, earlier)
        for region, mixture in style.patches:
            share = resize(self.masks.of(region), self.side)
            drawn = drawn.lerp(self._in(mixture, earlier).picture if mixture else self.plain, share)
        return Drawn(drawn, person)

    def _in(self, style: Mixture, earlier: Paintings) -> Drawn:
        draft = self.stylizer.draw(self.w_plus, self.detail, style.weights, self.encoded.start)
        kept = self.options.keep_background and not self.options.whole
        background = 1 - self.person if kept else torch.zeros_like(draft[:, :1])
        if not (shares := style.references):
            return self._without_strokes(draft, style.weights, background)
        assert self.encoded.content is not None
        source = source_for(shares, draft.device)
        done = painting.paint(
            source, self.encoded.content, draft, self.controls, earlier.get(shares)
        )
        earlier[shares] = done
        drawn = enlarging.enlarged(done, shares, self.photo) if self.enlarged else done.picture
        if kept or self.controls["strength"] < 1:
            strength = self.controls["strength"]
            drawn = painting.over_the_photo(drawn, self.photo, done.shaped, strength, background)
        return Drawn(
            drawn, painting.as_shaped(self.person, done.shaped) if self.options.whole else None
        )

    def _without_strokes(self, drawn: Tensor, weights: Tensor, background: Tensor) -> Drawn:
        stylizer, given = self.stylizer, self.controls
        if self.enlarged:
            likeness = given["likeness"]
            finer = larger.draw_larger(
                stylizer, weights, self.face, self.photo, likeness, scene=False
            )
            drawn = larger.with_finer_strokes(drawn, finer)
        usual = controls.Controls().values(strokes=False)
        if background.any() or any(given[name] != value for name, value in usual.items()):
            given = given | {"keep_background": resize(background, self.side)}
            drawn = stylizer.apply_controls(drawn, self.photo, weights, given)
        if not given["shape"]:
            return Drawn(drawn)
        moves = given["shape"] * stylizer.named(weights)["shape"]
        return Drawn(drawn, face_shape.reshape(self.person, moves, "bilinear"))

    def layer(self, style: Style, earlier: Paintings | None = None) -> Tensor:
        """The drawing, with a fourth channel: where the person is in it, or was in the photo."""
        drawn, moved = self.draw(style, earlier)
        outline = self.person if moved is None else self.person.maximum(moved)
        if style.patches and not self.options.scene:  # the picture itself is sharper than its cut
            styled = torch.full_like(outline, not style.bare)
            for region, mixture in style.patches:
                styled = styled + self.masks.of(region) * (float(mixture is not None) - styled)
            outline = outline * (4 * styled).clamp(max=1)
        return torch.cat([drawn, resize(outline, drawn.shape[-1])], 1)
