"""The gates between a candidate and `champion`. Each is a function of the comparison alone."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.registry.comparison import Comparison
from polystyle.runtime.media.pictures import name_key

Outcome = Literal["pass", "fail", "not enough data"]
# CIELAB L* of the skin in the photograph. Faces in between belong to neither group.
DARK, LIGHT = 45, 60


class Verdict(NamedTuple):
    outcome: Outcome
    findings: list[str]


def _judged(faults: list[str], otherwise: str) -> Verdict:
    return Verdict("fail", faults) if faults else Verdict("pass", [otherwise])


def pairs(found: Comparison) -> Iterator[tuple[StyleScores, StyleScores | None]]:
    """Each of the candidate's styles, with the champion's of that name."""
    held = {one.name: one for one in found.champion.scores} if found.champion else {}
    return ((one, held.get(one.name)) for one in found.candidate)


def lost_styles(found: Comparison) -> list[str]:
    kept = {name_key(one.name) for one in found.candidate}
    return [n for n in (found.champion.styles if found.champion else []) if name_key(n) not in kept]


def changes(found: Comparison, new: StyleScores, old: StyleScores) -> tuple[int, int]:
    """For SIFID and for likeness: 1 if better by more than the margin, -1 if worse, else 0."""
    factor, margin = 1 + found.settings.sifid_margin, found.settings.likeness_margin
    now, before = new.means[found.sifid], old.means[found.sifid]
    gain = new.means[found.likeness] - old.means[found.likeness]
    return (now * factor < before) - (not now <= before * factor), (gain > margin) - (
        not gain >= -margin
    )


def styles_kept(found: Comparison) -> Verdict:
    faults = [
        f"'{name}' is in the champion and not in the candidate." for name in lost_styles(found)
    ]
    return _judged(faults, "No style is lost." if found.champion else "There is no champion yet.")


def sifid(found: Comparison) -> Verdict:
    faults = []
    for new, old in pairs(found):
        value, unstyled = new.means[found.sifid], new.unstyled[found.sifid]
        if not value < unstyled:
            faults.append(
                f"'{new.name}': {value:.3g}, no nearer than the unstyled faces' {unstyled:.3g}."
            )
        elif old and changes(found, new, old)[0] < 0:
            faults.append(
                f"'{new.name}': {value:.3g}, against the champion's {old.means[found.sifid]:.3g}."
            )
    against = (
        f", and within {found.settings.sifid_margin:.0%} of the champion" if found.champion else ""
    )
    return _judged(faults, f"Every style is nearer its reference than the unstyled faces{against}.")


def likeness(found: Comparison) -> Verdict:
    faults, floor = [], found.settings.likeness_over_strangers
    for new, old in pairs(found):
        value, stranger = new.means[found.likeness], new.means.get(f"{found.likeness}_stranger")
        if stranger is not None and not value >= stranger + floor:
            faults.append(f"'{new.name}': {value:.3f}, and {stranger:.3f} to strangers.")
        elif old and changes(found, new, old)[1] < 0:
            faults.append(
                f"'{new.name}': {value:.3f}, against the champion's {old.means[found.likeness]:.3f}."
            )
    if not faults and len(found.faces) < 2:
        return Verdict(
            "not enough data", ["With one evaluation face there is no stranger to compare."]
        )
    against = (
        f", and within {found.settings.likeness_margin:g} of the champion" if found.champion else ""
    )
    return _judged(
        faults, f"Every style is more like the person drawn than like strangers{against}."
    )


def skin_tones(found: Comparison) -> Verdict:
    if not found.skin_lightness:
        return Verdict("pass", ["It does not apply: the prior's pictures are not faces."])
    dark = [index for index, value in enumerate(found.skin_lightness) if value <= DARK]
    light = [index for index, value in enumerate(found.skin_lightness) if value >= LIGHT]
    needed, margin = found.settings.skin_min_faces, found.settings.skin_margin
    if min(len(dark), len(light)) < needed:
        between = len(found.skin_lightness) - len(dark) - len(light)
        counts = f"{len(dark)} dark-skinned and {len(light)} light-skinned evaluation faces"
        counts += f", and {between} in between" * bool(between)
        return Verdict(
            "not enough data", [f"There are {counts}. To compare them it takes {needed} of each."]
        )
    on_dark, on_light = (
        fmean(style.likeness_by_face[index] for style in found.candidate for index in group)
        for group in (dark, light)
    )
    finding = (
        f"Likeness is {on_dark:.3f} on {len(dark)} dark-skinned faces and {on_light:.3f} on "
        f"{len(light)} light-skinned ones; it may be {margin:g} lower."
    )
    return Verdict("pass" if on_dark >= on_light - margin else "fail", [finding])


def onnx_parity(found: Comparison) -> Verdict:
    limit, errors = found.settings.onnx_error, found.onnx_errors
    faults = [
        f"'{n}': off by {e:.2g}, where {limit:g} is allowed."
        for n, e in errors.items()
        if not e <= limit
    ]
    return _judged(faults, f"The graphs are within {max(errors.values()):.2g} of PyTorch.")


def licences(found: Comparison) -> Verdict:
    barred = [one for one in found.licences if not one.commercial]
    if not found.settings.commercial:
        names = ", ".join(one.subject for one in barred) or "none"
        return Verdict("pass", [f"No commercial use is declared. Non-commercial weights: {names}."])
    faults = [f"{one.subject} is not for commercial use ({one.terms})." for one in barred]
    way_out = [
        "docs/priors.md shows how to train a prior on your own pictures, and do without these."
    ]
    return _judged(faults and faults + way_out, "All weights allow commercial use.")


GATES: tuple[Callable[[Comparison], Verdict], ...] = (
    styles_kept, sifid, likeness, skin_tones, onnx_parity, licences,
)  # fmt: skip


def judge(found: Comparison) -> dict[str, Verdict]:
    return {gate.__name__: gate(found) for gate in GATES}


def not_passed(verdicts: dict[str, Verdict]) -> list[str]:
    return [name for name, verdict in verdicts.items() if verdict.outcome != "pass"]


def overall(verdicts: dict[str, Verdict]) -> Outcome:
    outcomes = {verdict.outcome for verdict in verdicts.values()}
    return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "not enough data"


def standing(found: Comparison) -> Literal["first", "win", "loss", "tie"]:
    """A loss if any style is worse or lost; else a win if any is better or new."""
    if not found.champion:
        return "first"
    moves = [
        move for new, old in pairs(found) for move in (changes(found, new, old) if old else [1])
    ]
    return "loss" if lost_styles(found) or -1 in moves else "win" if 1 in moves else "tie"


def table(found: Comparison) -> list[tuple[str, ...]]:
    """For each style: its name, its SIFID and likeness each beside the champion's, and its standing."""
    rows: list[tuple[str, ...]] = []
    for new, old in pairs(found):
        figures = (
            f"{one.means[metric]:.3f}" if one else ""
            for metric in (found.sifid, found.likeness)
            for one in (new, old)
        )
        moves = changes(found, new, old) if old else ()
        rows.append(
            (
                new.name,
                *figures,
                "worse" if -1 in moves else "better" if 1 in moves else "level" if old else "new",
            )
        )
    return rows + [(name, "", "", "", "", "lost") for name in lost_styles(found)]
