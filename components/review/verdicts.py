"""What a gate says."""

from typing import Literal, NamedTuple

Outcome = Literal["pass", "fail", "not enough data"]


class Verdict(NamedTuple):
    outcome: Outcome
    findings: list[str]


def judged(faults: list[str], otherwise: str) -> Verdict:
    return Verdict("fail", faults) if faults else Verdict("pass", [otherwise])
