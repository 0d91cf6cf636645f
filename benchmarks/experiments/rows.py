"""The rows of the paper's tables: each a method, its settings, and a number of styles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polystyle.experiments.results import SCORED_STYLES
from polystyle.model.prior import PriorCard
from polystyle.model.weights import fetch, records
from polystyle.runtime.errors import UsageError

ABLATED = (4,)


class Kind(NamedTuple):
    label: str
    recipe: str | None
    counts: tuple[int, ...]  # the numbers of styles that it is run at by default
    values: Mapping[str, Any] = {}


KINDS = {
    "likeness": Kind("polystyle's likeness recipe", "likeness", (40,)),
    "paper": Kind("MultiStyleGAN in S", "paper", (40, 80, 120, *ABLATED)),
    "paper-w+": Kind("MultiStyleGAN in W+", "paper", (40,), {"finetune.space": "w+"}),
    "jojogan": Kind("JoJoGAN as released", "jojogan", (SCORED_STYLES,)),
    "jojogan-paper": Kind("JoJoGAN as the paper ran it", "jojogan-paper", (SCORED_STYLES,)),
    "mind-the-gap": Kind("Mind the Gap", "mind-the-gap", (SCORED_STYLES,)),
    "oneshot-clip": Kind("OneshotCLIP", "oneshot-clip", (SCORED_STYLES,)),
    "nnst": Kind("NNST", None, (SCORED_STYLES,)),
    "mask-m2": Kind("MultiStyleGAN, mask M2", "paper", ABLATED, {"mix.mask": "m2"}),
    "mask-colour": Kind("MultiStyleGAN, colour-preserving mask", "paper", ABLATED, {"mix.mask": "colour"}),
    "random-start": Kind("MultiStyleGAN, random STNs", "paper", ABLATED, {"finetune.stn_start": "random"}),
    "optimised": Kind("MultiStyleGAN, optimised inversion", "paper", ABLATED, {"invert.method": "optimise"}),
    "identity": Kind("MultiStyleGAN, identity loss", "paper", ABLATED, {"finetune.identity_weight": 0.002}),
    "restyle": Kind("MultiStyleGAN, ReStyle inversion", "paper", ABLATED),
}  # fmt: skip


@dataclass(frozen=True)
class Row:
    method: str  # one of `KINDS`, or an outside method's name
    count: int
    outside: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.method}-{self.count}"


def usual_rows(prior: PriorCard, styles: int, with_restyle: bool) -> list[Row]:
    """All that this prior and this machine's weights allow, on as many styles as there are."""
    lacks = {
        "likeness": not prior.has_detail,
        "identity": not (prior.faces and fetch.find(records.ARCFACE)),
        "restyle": not with_restyle,
    }
    rows = (
        Row(m, min(n, styles)) for m, kind in KINDS.items() if not lacks.get(m) for n in kind.counts
    )
    return list(dict.fromkeys(rows))


def parse_rows(texts: Sequence[str], styles: int) -> list[Row]:
    """From `paper:40`, or `paper` for its usual number of styles."""
    rows = []
    for text in texts:
        found = re.fullmatch(r"([^:]+)(?::([1-9][0-9]{0,5}))?", text.strip().lower())
        if not found or found[1] not in KINDS:
            raise UsageError(
                f"--row takes METHOD or METHOD:STYLES, not '{text}'. The methods: {', '.join(KINDS)}."
            )
        count = int(found[2] or min(KINDS[found[1]].counts[0], styles))
        if count > styles:
            raise UsageError(f"--row {text} needs {count} styles, and {styles} can be used.")
        rows.append(Row(found[1], min(count, SCORED_STYLES) if found[1] == "nnst" else count))
    return list(dict.fromkeys(rows))


def parse_outside(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not folder or not re.fullmatch(r"\w[\w+-]{0,49}", name) or name.lower() in KINDS:
        raise UsageError(
            f"--outside takes a new name and a folder, such as adaconv=results, not '{text}'."
        )
    return name, Path(folder)
