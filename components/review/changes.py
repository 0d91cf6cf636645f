"""What has happened to each style since the champion."""

from typing import Literal, NamedTuple

from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.review.comparison import Comparison, Outline
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot

Status = Literal["new", "unchanged", "renamed", "retrained", "new reference", "removed"]


class Change(NamedTuple):
    status: Status
    name: str
    number: int  # its index
    was: str | None  # its name in the champion
    new: StyleScores | None = None
    old: StyleScores | None = None  # only if it is held to them
    moves: tuple[
        int, ...
    ] = ()  # of SIFID and likeness: 1 if better by more than the margin, -1 if worse

    @property
    def draws_anew(self) -> bool:
        return self.status in ("new", "retrained", "new reference")

    @property
    def told(self) -> str:
        """Its status, with all that qualifies it."""
        words = ["worse" if -1 in self.moves else "better" if 1 in self.moves else "level"]
        words *= self.status == "retrained" and bool(self.moves)
        words += [f"was '{self.was}'"] * (self.was not in (None, self.name))
        return ", ".join([self.status, *words])


def between(candidate: Outline, champion: Outline | None) -> list[Change]:
    """In the candidate's order, and then those that it lacks."""
    champion = champion or Outline(index=[])
    own, held = indices.in_use(candidate.index), indices.in_use(champion.index)
    known = indices.matched(held, [*own.values()])

    def status(slot: Slot, before: Slot | None) -> Status:
        if before is None:
            return "new"
        if slot.reference and before.reference and slot.reference != before.reference:
            return "new reference"
        if candidate.weights.get(slot.name, "") != champion.weights.get(before.name):
            return "retrained"
        return "unchanged" if slot.name == before.name else "renamed"

    pairs = ((n, slot, held.get(known.get(slot.name, -1))) for n, slot in own.items())
    return [
        *(
            Change(status(slot, was), slot.name, n, was.name if was else None)
            for n, slot, was in pairs
        ),
        *(
            Change("removed", was.name, n, was.name)
            for n, was in held.items()
            if n not in known.values()
        ),
    ]


def changes_in(found: Comparison) -> list[Change]:
    """With their scores."""
    own, champion = {one.name: one for one in found.candidate}, found.champion
    held, changes = {one.name: one for one in champion.scores} if champion else {}, []
    for change in between(found.outline, champion.outline if champion else None):
        if change.status != "removed":
            new, old = own[change.name], held.get(change.name)
            change = change._replace(new=new, old=old, moves=_moves(found, new, old) if old else ())
        changes.append(change)
    return changes


def _moves(found: Comparison, new: StyleScores, old: StyleScores) -> tuple[int, int]:
    factor, margin = 1 + found.settings.sifid_margin, found.settings.likeness_margin
    now, before = new.means[found.sifid], old.means[found.sifid]
    gain = new.means[found.likeness] - old.means[found.likeness]
    return (now * factor < before) - (not now <= before * factor), (gain > margin) - (
        not gain >= -margin
    )


def standing(found: Comparison) -> Literal["first", "win", "loss", "tie"]:
    """A loss if any style is worse or removed; else a win if any is better or has a new picture."""
    if not found.champion:
        return "first"
    changes = changes_in(found)
    if any(one.status == "removed" or -1 in one.moves for one in changes):
        return "loss"
    return (
        "win" if any(one.status.startswith("new") or 1 in one.moves for one in changes) else "tie"
    )


def table(found: Comparison) -> list[tuple[str, ...]]:
    """For each style: its index and name, its SIFID and likeness beside the champion's, and its change."""
    return [
        (
            str(change.number),
            change.name,
            *(
                f"{one.means[metric]:.3f}" if one else ""
                for metric in (found.sifid, found.likeness)
                for one in (change.new, change.old)
            ),
            change.told,
        )
        for change in changes_in(found)
    ]
