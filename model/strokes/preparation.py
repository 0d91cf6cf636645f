"""Analysing a reference once, when its style is made: its mesh, its parts, and what must not be copied."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces import proportions
from polystyle.model.faces.face_network import BROAD_PARTS, PARTS_SIZE, FaceNetwork, PatchHead
from polystyle.model.faces.mesh import POINTS, SKIN
from polystyle.model.faces.parsing import Parsed, follow_edges, parse, polygon, yaw
from polystyle.model.networks.dino import Dino
from polystyle.model.ops.maps import blur, luma, mean_in, places, ramp
from polystyle.model.ops.pixels import batch_of, resize, to_pillow
from polystyle.model.strokes import backdrop, reference
from polystyle.model.strokes.palette import flatness
from polystyle.model.strokes.reference import HATCHING_SIZE, MAPS, SIZE, Reference
from polystyle.model.strokes.search import SIDE

_FACE = (*SKIN, "brows", "whites", "irises", "lips", "teeth", "cover")
_ANY_PART = {"person": 1.0, "skin": 0.5, "hair": 0.5}


class Cut(NamedTuple):
    picture: Image.Image  # aligned, RGBA: transparent where the frame left the picture
    head: float  # the pixels across the frame, before it was resized


class ReferenceAnalyser:
    def __init__(self, network: FaceNetwork, head: PatchHead, dino: Dino) -> None:
        self.network, self.head, self.dino = network, head, dino

    @torch.no_grad()
    def analyse(self, cuts: Sequence[Cut]) -> Reference:
        """Of a style's pictures, the one whose face is clearest, largest and most frontal."""

        def merit(pair: tuple[Cut, Parsed]) -> float:
            (cut, seen), turn = pair, abs(float(yaw(pair[1].mesh)))
            return (0.1 + float(seen.traits[0, 0])) * min(cut.head, SIZE) / (1 + turn)

        cut, seen = max(((one, self._both_ways(_signed(one.picture))) for one in cuts), key=merit)
        whole = cut.picture
        if yaw(seen.mesh) < 0:  # all face one way, so that they can be blended
            whole, seen = ImageOps.mirror(whole), seen.mirrored()
        picture = _signed(whole)
        features = self.dino.quickly(picture)
        maps = self._maps(picture, seen, resize(self.head(features), PARTS_SIZE))
        inside = batch_of(whole.getchannel("A").resize((PARTS_SIZE,) * 2).convert("RGB"))[:, :1]
        maps["barred"] = maps["barred"].maximum(0.2 - 0.2 * inside)
        colours, allowed = (picture + 1) / 2, 1 - maps["barred"]
        behind = backdrop.mended(colours, (1 - maps["person"]) * allowed)
        if maps["skin"].mean() < 0.02:  # nobody is in it, so any of it may serve for any part
            maps |= {name: torch.full_like(allowed, n) for name, n in _ANY_PART.items()}
        moves, caricature = self._proportions(colours, seen, maps["skin"])
        sculpture = ramp(self.head.sculpture(features.mean((2, 3)))[0, 0], 0.48, 0.58)
        numbers = (
            seen.mesh[0, :, :2],
            moves,
            torch.stack([seen.traits[0, 0], sculpture, caricature]),
        )
        return Reference(
            reference.as_jpeg(whole.convert("RGB")),
            reference.as_jpeg(to_pillow(2 * behind[0] - 1), reference.BACKDROP_BYTES),
            reference.as_png([maps[name] for name in MAPS]),
            reference.as_hatching(_hatching(colours, (maps["skin"] + maps["hair"]) * allowed)),
            *(one.half().float() for one in (*numbers, torch.tensor(min(cut.head, 10_000.0)))),
        )

    def _proportions(self, picture: Tensor, seen: Parsed, skin: Tensor) -> tuple[Tensor, Tensor]:
        """Its moves, and 1 if it is a cartoon: with eyes of a size that no one has, or flat and odd."""
        mean, trust = self.network.mean_mesh, seen.traits[0, 0]
        shape = proportions.frontal(seen.mesh[0], mean)
        moves = proportions.moves_towards(shape, mean)
        odd = ramp(proportions.strangeness(shape, mean, self.network.variations), 1.9, 2.2)
        flat = flatness(luma(resize(picture, SIDE)), resize(skin, SIDE).square()).squeeze()
        cartoon = ramp(moves[POINTS["left eye"][0], 2].abs(), 0.24, 0.3).maximum(flat * odd)
        # From the side, half of the mesh is a guess, and any face seems odd.
        return trust * moves, trust * cartoon * ramp(yaw(seen.mesh)[0].abs(), 0.36, 0.28)

    def _both_ways(self, picture: Tensor) -> Parsed:
        """The mean of what it shows and of what its mirror image does. If they disagree, it is guesswork."""
        own, other = parse(self.network, picture), parse(self.network, picture.flip(3)).mirrored()
        gap = (own.mesh - other.mesh)[0, len(POINTS["oval"]) :, :2].norm(dim=1).mean()
        parts, mesh, traits = ((a + b) / 2 for a, b in zip(own, other, strict=True))
        return Parsed(parts, mesh, traits * ramp(gap, 0.07, 0.035))

    def _maps(self, picture: Tensor, seen: Parsed, logits: Tensor) -> dict[str, Tensor]:
        """DINOv2 knows art better, and the face network has the finer edges."""
        own = torch.cat([seen.share(*(_FACE if n == "skin" else [n])) for n in BROAD_PARTS], 1)
        votes = 0.75 * logits[:, :-1].log_softmax(1).clamp(min=-8) + 0.45 * (own + 0.003).log()
        # Bare paper looks like a drawing's skin, but skin lies on the face, above it or below it.
        near = blur(polygon(seen.mesh[0, POINTS["oval"]], PARTS_SIZE)[None, None], 7)
        far = (
            ramp(near, 0.08, 0.01) * ramp(near.amax(2, keepdim=True), 0.6, 0.3) * seen.traits[0, 0]
        )
        votes[:, BROAD_PARTS.index("skin"), None] -= 6 * far
        found = follow_edges(votes, resize(picture, PARTS_SIZE))
        broad = dict(zip(BROAD_PARTS, found.split(1, 1), strict=True))
        trust, mesh, lips = seen.traits[0, 0], seen.mesh[0], seen.share("lips")
        outlined = sum(
            polygon(mesh[POINTS[name]], PARTS_SIZE) for name in ("left eye", "right eye")
        )
        eyes = seen.share("whites", "irises").maximum(trust * outlined)
        plain = 1 - (lips + eyes + seen.share("teeth", "brows")).clamp(max=1)
        # With too little hair in view, the nearest thing to it is a hat, or else the crown.
        down = places(PARTS_SIZE, picture)[:, 1:]
        crown = broad["skin"] * ramp(down - mesh[POINTS["oval"][0], 1], 0.05, -0.05)
        crown = crown * ramp((broad["hair"] + broad["hat"]).mean(), 0.04, 0.02)
        broad |= {"skin": broad["skin"] - crown, "hair": broad["hair"] + crown}
        hat_barred = ramp(broad["hair"].mean(), 0.02, 0.06)
        glasses = ramp(logits[:, -1:].sigmoid(), 0.3, 0.6)
        barred = [hat_barred * broad["hat"], glasses, seen.share("teeth"), 0.15 * broad["beard"]]
        barred.append(
            0.25 * _wrinkles(picture, broad["skin"] * plain * (1 - seen.share("nose", "ears")))
        )
        return {
            "person": 1 - broad["background"],
            "skin": broad["skin"] * plain,
            "hair": (broad["hair"] + broad["beard"] + (1 - hat_barred) * broad["hat"]) * plain,
            "lips": lips,
            "eyes": eyes,
            "barred": F.max_pool2d(torch.cat(barred, 1).amax(1, True), 3, 1, 1),
        }


def _signed(picture: Image.Image) -> Tensor:
    return batch_of(picture.convert("RGB").resize((SIZE, SIZE), Image.Resampling.LANCZOS))


def _wrinkles(picture: Tensor, skin: Tensor) -> Tensor:
    """Dark lines in the open skin that stand out from its usual strokes: wrinkles, cracks, make-up."""
    grey = blur(luma(resize(picture, 2 * PARTS_SIZE)), 1)
    lines = resize((blur(grey, 4) - grey).clamp(min=0), PARTS_SIZE)
    bare = ramp(blur(skin, 2), 0.8, 0.95)
    return bare * ramp(lines / (mean_in(lines, bare) + 0.004), 2.5, 4)


def _hatching(picture: Tensor, within: Tensor) -> Tensor:
    """[1, 1, 64, 64]: the square with the most fine strokes and the fewest edges, evened out."""
    grey = luma(picture)
    fine, broad = blur(grey, 1.5) - grey, blur(grey, 2) - blur(grey, 8)
    strokes, edges, inside = (
        F.avg_pool2d(resize(one, SIZE // 8), HATCHING_SIZE // 8, 1)[0, 0]
        for one in (fine.abs(), broad.square(), within)
    )
    best = int((inside**2 * strokes / (edges.sqrt() + 0.3 * strokes + 0.003)).argmax())
    top, left = (8 * place for place in divmod(best, len(strokes)))
    fine = (blur(grey, 2.5) - grey)[:, :, top : top + HATCHING_SIZE, left : left + HATCHING_SIZE]
    return fine * fine.std() / (blur(fine.square(), 3).sqrt() + 0.003)
