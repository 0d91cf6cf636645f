"""The loss on other faces: each must take on the reference's look and stay itself.

Half a face is drawn, and seen twice: from afar, at 128 px, and near, in one crop at full size.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment
from polystyle.model.finetune.probes import Probes
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.halves import Half
from polystyle.model.networks.detail_encoder import margin_at
from polystyle.model.networks.vgg import Vgg

TAPS = ("relu1_1", "relu2_1", "relu3_1")
GRAM_WEIGHTS = (0.3, 0.6, 4.0)
CELL = 4  # pixels to one position of the deepest tap
FAR_SIZE = 128
OVERSHOOT_WEIGHT = 20
NEAR_SHAPE, NEAR_GRAM_WEIGHT, NEAR_STROKES_WEIGHT = (96, 64), 0.25, 1.5
# Structure matters most in the face. The surroundings are free to become the style's own.
FACE_WEIGHT, PERSON_WEIGHT, SURROUNDINGS_WEIGHT = 6.5, 1.0, 0.3
COLOUR_WEIGHTS = (0.9, 0.6)  # on the person, and on the background


class Sitting:
    """Half of a face, prepared once for all the styles that will draw it."""

    def __init__(self, face: Tensor, person: Tensor, half: Half, vgg: Vgg) -> None:
        self.half, face, person = half, half.of(face), half.of(person)
        # A shifting view keeps VGG's pooling from printing its grid on the drawings.
        self.shift: list[int] = torch.randint(-3, 4, (2,)).tolist()
        (features,) = vgg(_from_afar(face, self.shift), TAPS[-1:])
        self.structure = _structure(features)
        oval = half.of(augment.oval(features.mT, 0.48, 0.58), features.shape[-1])
        weights = SURROUNDINGS_WEIGHT + FACE_WEIGHT * oval
        self.person = _from_afar(person, self.shift)
        weights = weights + PERSON_WEIGHT * F.avg_pool2d(self.person, CELL)[0, 0]
        self.weights = weights.reshape(-1, 1)
        self.lightness_ranks = _inner_face(face, half).mean(1).argsort().argsort()


class Look:
    """One reference's statistics, and the loss against them."""

    @torch.no_grad()
    def __init__(self, reference: Tensor, person: Tensor, vgg: Vgg) -> None:
        self.vgg, self.person = vgg, _from_afar(person, (0, 0))
        afar = _from_afar(reference, (0, 0))
        far, near = vgg(afar, TAPS), vgg(reference, TAPS)
        self.far_grams, self.near_grams = [gram(m) for m in far], [gram(m) for m in near]
        self.cells = [cells.half() for cells in _cells(far) + _cells(near)]
        self.probes = [Probes(_points(cells)) for cells in self.cells]
        self.searched = [p for one in self.probes for p in (one.directions, one.thresholds)]
        self.colours, self.skin = afar, _dark_to_light(_inner_face(reference, Half.BOTH))

    def distance(self, drawn: Tensor) -> Tensor:
        """Of a drawing's textures from the reference's, as seen from afar."""
        return _gram_distance(self.vgg(_from_afar(drawn, (0, 0)), TAPS), self.far_grams)

    def losses(self, drawn: Tensor, sitting: Sitting, recipe: Recipe) -> dict[str, Tensor]:
        """The weighted terms for a drawing of the sitter's half."""
        # What overshoots is cut off in a finished drawing, so it must earn nothing here.
        overshoot, drawn = (drawn.abs() - 1).relu().mean(), drawn.clamp(-1, 1)
        afar = _from_afar(drawn, sitting.shift)
        margin, sides = margin_at(drawn.shape[2]), zip(drawn.shape[2:], NEAR_SHAPE, strict=True)
        corner = [int(torch.randint(margin, side - margin - own + 1, ())) for side, own in sides]
        far, near = self.vgg(afar, TAPS), self.vgg(_near(drawn, corner), TAPS)

        texture = _colour_distance((afar, self.colours), (sitting.person, self.person))
        texture = texture + _gram_distance(far, self.far_grams)
        texture = texture + NEAR_GRAM_WEIGHT * _gram_distance(near, self.near_grams)
        # The near view meets the same part of the reference, so that hair learns from hair.
        same_part = [_near(sitting.half.of(cells), corner, CELL) for cells in self.cells[3:]]
        pairs = zip(
            self.probes, _cells(far) + _cells(near), self.cells[:3] + same_part, strict=True
        )
        gaps = torch.stack([probes.gap(_points(a), _points(b)) for probes, a, b in pairs])
        content = ((_structure(far[-1]) - sitting.structure).abs() * sitting.weights).mean()
        # Eyes stay dark and teeth light, in the colours of the reference's face, not its background.
        ranks = sitting.lightness_ranks * len(self.skin) // len(sitting.lightness_ranks)
        miss = (_inner_face(drawn, sitting.half) - self.skin[ranks]).square().sum(1)
        tone = (miss + 1e-3).sqrt().mean() / (self.skin.std(0).mean() + 0.1)
        return {
            "texture": recipe.texture_weight * texture,
            "strokes": recipe.strokes_weight
            * (gaps[:3].sum() + NEAR_STROKES_WEIGHT * gaps[3:].sum()),
            "content": recipe.content_weight * content,
            "tone": recipe.tone_weight * tone + OVERSHOOT_WEIGHT * overshoot,
        }


def _near(maps: Tensor, corner: Sequence[int], cell: int = 1) -> Tensor:
    top, left, height, width = (pixels // cell for pixels in (*corner, *NEAR_SHAPE))
    return maps[:, :, top : top + height, left : left + width]


def _reduced(picture: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(picture, size // FAR_SIZE)


def _from_afar(picture: Tensor, shift: Sequence[int]) -> Tensor:
    """Reduced, and without the rim that a finished drawing loses."""
    size, margin = picture.shape[2], margin_at(picture.shape[2])
    rows, columns = (slice(margin + n, n - margin) for n in shift)
    return _reduced(picture[:, :, rows, columns], size)


def _points(maps: Tensor) -> Tensor:
    """[1, C, H, W] to [H * W, C]."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _cells(taps: Sequence[Tensor]) -> list[Tensor]:
    """Each tap at the positions of the deepest, which is plenty and keeps a style's memory small."""
    cells = []
    for maps in taps:  # sliced with the channels last, or the gradient would lose that layout
        n = maps.shape[-1] // taps[-1].shape[-1]
        cells.append(maps.permute(0, 2, 3, 1)[:, n // 2 :: n, n // 2 :: n].permute(0, 3, 1, 2))
    return cells


def gram(maps: Tensor) -> Tensor:
    points = _points(maps)
    # Both factors have the same gradient, so one is worked out and doubled.
    found = (points.T @ points.detach()).float() / len(points)
    return 2 * found - found.detach()


def _gram_distance(taps: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    terms = zip(GRAM_WEIGHTS, taps, wanted, strict=True)
    return torch.stack([k * (gram(maps) - own).norm() / own.norm() for k, maps, own in terms]).sum()


def _structure(features: Tensor) -> Tensor:
    """Features with each channel's level and contrast, which are style, taken out."""
    points = _points(features).float()
    points = points - points.mean(0)
    variance = points.square().mean(0)
    return points * (variance + 0.1 * variance.mean() + 1e-6).rsqrt()


def _colour_distance(pictures: Sequence[Tensor], persons: Sequence[Tensor]) -> Tensor:
    """Sliced Wasserstein distances between a drawing's colours and a reference's.

    The person meets the person, and the background the background.
    """
    device, terms = pictures[0].device, []
    with torch.autocast(device.type, enabled=False):
        directions = F.normalize(torch.randn(24, 3, device=device))
        directions = directions / (pictures[1].std((0, 2, 3)).mean() + 0.02)
        for weight, regions in zip(
            COLOUR_WEIGHTS, (persons, [1 - one for one in persons]), strict=True
        ):
            chosen = (
                torch.multinomial(one.flatten().square() + 1e-4, 512, True) for one in regions
            )
            a, b = (
                (directions @ x[0].flatten(1)[:, where]).sort().values
                for x, where in zip(pictures, chosen, strict=True)
            )
            terms.append(weight * (F.mse_loss(a, b) + 1e-6).sqrt())
    return torch.stack(terms).sum()


def _inner_face(picture: Tensor, half: Half) -> Tensor:
    """The colours [N, 3] from brow to chin, at 128 px."""
    small = _reduced(picture, picture.shape[2])
    return _points(small)[half.of(augment.oval(small.mT, 0.38, 0.48)).flatten() > 0.5]


def _dark_to_light(colours: Tensor) -> Tensor:
    """The colours in order of lightness, each with the average hue of its neighbours in that order."""
    ordered = colours[colours.mean(1).argsort()]
    hues = F.avg_pool1d(ordered.T, 61, stride=1, padding=30, count_include_pad=False).T
    return hues + (ordered - hues).mean(1, keepdim=True)
