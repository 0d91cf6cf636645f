"""Styles that no reference has, found between a model's own. They come from torch's global seed."""

from functools import partial

import torch
from torch import Tensor

from polystyle.model.networks.generator import FIRST_FINE_S_ROW
from polystyle.model.ops.colour import colour_moments, from_moments
from polystyle.model.strokes.reference import Reference
from polystyle.model.styles.code_styles import holding, multistyle_rows
from polystyle.model.styles.detail_styles import (
    MLP_OUT,
    MLP_SKIP,
)
from polystyle.model.stylizer import Stylizer

BLENDED = 3  # the most styles in one sample
EVENNESS = 0.4  # of their shares. In an even blend the strokes cancel


def mixed(
    stylizer: Stylizer, base: int, other: int, strength: float, faces: Tensor
) -> dict[str, Tensor]:
    """One style's coarse rows, with fine rows that lean towards a random code in another style."""
    own, theirs = (stylizer.named(stylizer.bank[index, None]) for index in (base, other))
    code = stylizer.backbone.generator.random_codes(1)
    if stylizer.uses_detail:
        drawn = stylizer.draw(*stylizer.encode(faces), stylizer.bank[[other] * len(faces)])
        return _in_colours_of(stylizer, own, drawn, strength, faces)
    return _with_fine_rows(stylizer, own, theirs, code, strength)


def sampled(
    stylizer: Stylizer, faces: Tensor, blend: bool
) -> tuple[dict[str, Tensor], Tensor | None, int]:
    """A random point of multistyle space: its style, its picture if a code alone can draw one,
    and the index of the style that it has most of.

    Without `blend`, the code goes to the tuned generator through no style's transform.
    """
    generator = stylizer.backbone.generator
    chosen = torch.randperm(len(stylizer.names))[:BLENDED]
    shares = (
        torch.distributions.Dirichlet(torch.full(chosen.shape, EVENNESS)).sample().to(faces.device)
    )
    weights, code = stylizer.named(shares[None] @ stylizer.bank[chosen]), generator.random_codes(1)
    nearest = int(chosen[int(shares.argmax())])
    if stylizer.uses_detail:
        picture = stylizer.backbone.draw_plain(code).clamp(-1, 1)
        return _in_colours_of(stylizer, weights, picture, 0.7, faces), None, nearest
    if not blend:
        weights = {
            k: torch.eye(v.shape[1]).to(v)[None] if k.startswith("stn.") else 0 * v
            for k, v in weights.items()
        }
    style = _with_fine_rows(stylizer, weights, weights, code, 1)
    alone = Stylizer(stylizer.backbone, stylizer.prior, [""], style)
    return style, alone.draw(code, {}, alone.bank), nearest


def reference_for(novel: Stylizer, stylizer: Stylizer, base: int, faces: Tensor) -> Reference:
    """The base style's reference, with its colours changed as the novel style changes the drafts'."""
    code = stylizer.encode(faces)
    own, wanted = (
        colour_moments(model.draw(*code, model.bank[[index] * len(faces)]).cpu(), floor=0.03)
        for model, index in ((stylizer, base), (novel, 0))
    )
    return stylizer.references[base].recoloured(partial(from_moments, own=own, wanted=wanted))


def _with_fine_rows(
    stylizer: Stylizer,
    own: dict[str, Tensor],
    theirs: dict[str, Tensor],
    code: Tensor,
    share: float,
) -> dict[str, Tensor]:
    generator = stylizer.backbone.generator
    s = multistyle_rows(generator, theirs, generator.per_layer(code))
    held = holding(s, FIRST_FINE_S_ROW, share)
    return own | {key: value + (1 - share) * own.get(key, 0) for key, value in held.items()}


def _in_colours_of(
    stylizer: Stylizer, weights: dict[str, Tensor], pictures: Tensor, share: float, faces: Tensor
) -> dict[str, Tensor]:
    """With the detail path, colour lies in a style's colour MLP, and its fine rows' codes hardly count."""
    row = torch.cat([weights[key].flatten(1) for key in stylizer.shapes], 1)
    drawn = stylizer.draw(*stylizer.encode(faces), row.expand(len(faces), -1))
    own, wanted = colour_moments(drawn, floor=0.03), colour_moments(pictures, floor=0.03)
    turn = torch.eye(3).to(row).lerp(wanted.spread @ own.spread.inverse(), share)
    straight = turn @ weights[MLP_SKIP]
    straight[:, :, 3] += own.mean.lerp(wanted.mean, share) - turn @ own.mean
    return weights | {MLP_SKIP: straight, MLP_OUT: turn @ weights[MLP_OUT]}
