"""The gates between a candidate and `champion`. Each is a function of the comparison alone."""

from collections.abc import Callable

from polystyle.components.review.callers import callers
from polystyle.components.review.changes import changes_in
from polystyle.components.review.comparison import Comparison
from polystyle.components.review.skin import skin_tones
from polystyle.components.review.verdicts import Outcome, Verdict, judged


def styles_kept(found: Comparison) -> Verdict:
    removed = (one.name for one in changes_in(found) if one.status == "removed")
    faults = [f"'{name}' is in the champion and not in the candidate." for name in removed]
    return judged(faults, "No style is removed." if found.champion else "There is no champion yet.")


def sifid(found: Comparison) -> Verdict:
    faults = []
    for one in changes_in(found):
        if not (one.new and one.draws_anew):
            continue
        value, unstyled = one.new.means[found.sifid], one.new.unstyled[found.sifid]
        if not value < unstyled:
            faults.append(
                f"'{one.name}': {value:.3g}, no nearer than the unstyled faces' {unstyled:.3g}."
            )
        elif one.old and one.moves[0] < 0:
            faults.append(
                f"'{one.name}': {value:.3g}, against the champion's {one.old.means[found.sifid]:.3g}."
            )
    passed = "nearer its reference than the unstyled faces"
    return judged(faults, _all_are(found, passed, f"{found.settings.sifid_margin:.0%}"))


def likeness(found: Comparison) -> Verdict:
    faults, floor = [], found.settings.likeness_over_strangers
    for one in changes_in(found):
        if not (one.new and one.draws_anew):
            continue
        value, stranger = (
            one.new.means[found.likeness],
            one.new.means.get(f"{found.likeness}_stranger"),
        )
        if stranger is not None and not value >= stranger + floor:
            faults.append(f"'{one.name}': {value:.3f}, and {stranger:.3f} to strangers.")
        elif one.old and one.moves[1] < 0:
            faults.append(
                f"'{one.name}': {value:.3f}, against the champion's {one.old.means[found.likeness]:.3f}."
            )
    if not faults and len(found.faces) < 2:
        return Verdict(
            "not enough data", ["With one evaluation face there is no stranger to compare."]
        )
    passed = "more like the person drawn than like strangers"
    return judged(faults, _all_are(found, passed, f"{found.settings.likeness_margin:g}"))


def _all_are(found: Comparison, what: str, margin: str) -> str:
    if not found.champion:
        return f"Every style is {what}."
    return f"Every changed style is {what}, and each retrained one within {margin} of the champion."


def onnx_parity(found: Comparison) -> Verdict:
    limit, errors = found.settings.onnx_error, found.onnx_errors
    faults = [
        f"'{n}': off by {e:.2g}, where {limit:g} is allowed."
        for n, e in errors.items()
        if not e <= limit
    ]
    return judged(
        faults, f"The graphs and the service draw within {max(errors.values()):.2g} of PyTorch."
    )


def licences(found: Comparison) -> Verdict:
    barred = [one for one in found.licences if not one.commercial]
    if not found.settings.commercial:
        names = ", ".join(one.subject for one in barred) or "none"
        return Verdict("pass", [f"No commercial use is declared. Non-commercial weights: {names}."])
    faults = [f"{one.subject} is not for commercial use ({one.terms})." for one in barred]
    way_out = ["docs/priors.md shows how to train all of them on your own pictures."]
    return judged(faults and faults + way_out, "All weights allow commercial use.")


GATES: tuple[Callable[[Comparison], Verdict], ...] = (
    styles_kept, callers, sifid, likeness, skin_tones, onnx_parity, licences,
)  # fmt: skip


def judge(found: Comparison) -> dict[str, Verdict]:
    return {gate.__name__: gate(found) for gate in GATES}


def not_passed(verdicts: dict[str, Verdict]) -> list[str]:
    return [name for name, verdict in verdicts.items() if verdict.outcome != "pass"]


def listed(verdicts: dict[str, Verdict]) -> list[str]:
    """A line for each."""
    return [f"  {name}: {one.outcome}. {' '.join(one.findings)}" for name, one in verdicts.items()]


def overall(verdicts: dict[str, Verdict]) -> Outcome:
    outcomes = {verdict.outcome for verdict in verdicts.values()}
    return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "not enough data"
