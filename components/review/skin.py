"""The gate that compares dark skin with light: in likeness, and in how far its tone is shifted."""

from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor

from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.review.changes import changes_in
from polystyle.components.review.comparison import Comparison, Skin
from polystyle.components.review.verdicts import Verdict
from polystyle.components.validation.skin_labels import FILES, Group
from polystyle.model.faces.face_network import FaceNetwork
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.ops.pixels import to_signed

DARK, LIGHT = 0.6, 0.3  # on the face network's scale, which allows for the light
SMALLEST_GAP = 5  # in L*, between the two groups' photographs
NAMED = 12  # faces of a group


@torch.inference_mode()
def skin_of(face: Tensor, label: Group | None, network: FaceNetwork | None) -> Skin:
    """An aligned face, uint8 [3, size, size]."""
    group = label
    if network and not label:
        depth = float(network(to_signed(face[None])).skin)
        group = "dark" if depth >= DARK else "light" if depth <= LIGHT else "medium"
    return Skin(group=group, labelled=bool(label), lightness=skin_lightness(face))


def skin_tones(found: Comparison) -> Verdict:
    if not found.skins:
        return Verdict("pass", ["It does not apply: the prior's pictures are not faces."])
    dark, light = (
        [n for n, one in enumerate(found.skins) if one.group == g] for g in ("dark", "light")
    )
    groups = [_named(found, "Dark", dark), _named(found, "Light", light)]
    if min(len(dark), len(light)) < (needed := found.settings.skin_min_faces):
        advice = (
            f"Add faces, label them in {FILES[0]}, or leave them all out to use the bundled ones."
        )
        return Verdict(
            "not enough data", [f"It takes {needed} faces of each group. {advice}", *groups]
        )

    def gap(values: Sequence[float]) -> float:
        return fmean(values[n] for n in light) - fmean(values[n] for n in dark)

    def likeness_gap(styles: Sequence[StyleScores]) -> float:
        return fmean(gap(style.likeness_by_face) for style in styles) if styles else 0

    # What the champion draws already is not held against the candidate.
    judged = [one.new for one in changes_in(found) if one.new and one.draws_anew]
    lower, margin = likeness_gap(found.candidate), found.settings.skin_margin
    likeness = (
        f"Likeness is {abs(lower):.3f} {'lower' if lower > 0 else 'higher'} on dark skin than on light; "
        f"it may be {margin:g} lower."
    )
    unlike = not (lower <= margin or likeness_gap(judged) <= margin)

    photos, limit = [one.lightness for one in found.skins], found.settings.skin_shift
    toned = [one for one in judged if one.lightness_by_face and one.name not in found.sculptures]
    if toned and gap(photos) < SMALLEST_GAP:
        said = "The dark group is hardly darker in its photographs, so no shift in tone can be measured."
        return Verdict("fail" if unlike else "not enough data", [said, likeness, *groups])
    shifts = {one.name: 1 - gap(one.lightness_by_face) / gap(photos) for one in toned}
    faults = [
        f"'{name}' lightens dark skin by {shift * gap(photos):.0f} L* more than light skin, which is "
        f"{shift:.0%} of the difference between them; it may be {limit:.0%}."
        for name, shift in shifts.items()
        if not shift <= limit
    ]
    worst = max(shifts.values(), default=0)
    passed = f"No style loses over {worst:.0%} of the difference in tone; it may lose {limit:.0%}."
    tones = faults or [passed] * bool(shifts)
    return Verdict("fail" if faults or unlike else "pass", [*tones, likeness, *groups])


def _named(found: Comparison, title: str, group: Sequence[int]) -> str:
    names = ", ".join(found.faces[n] for n in group[:NAMED]) or "none"
    guessed = sum(not found.skins[n].labelled for n in group)
    more = f" and {len(group) - NAMED} more" * (len(group) > NAMED)
    return f"{title} skin: {names}{more}{f' ({guessed} with no label)' * bool(guessed)}."
