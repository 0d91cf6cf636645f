"""Which style each ONNX index stands for. From one model to the next, that never changes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from polystyle.model.io import checksums
from polystyle.runtime.media.pictures import name_key


@dataclass(frozen=True)
class Slot:
    """One index."""

    name: str
    reference: str | None = None  # the checksum of the style's pictures, if that is known
    former_names: tuple[str, ...] = ()
    retired: bool = False  # its style was removed

    @property
    def keys(self) -> set[str]:
        return {name_key(name) for name in (self.name, *self.former_names) if name}


Index = Sequence[Slot]
_VACANT = Slot("", retired=True)
# The signs that two slots hold one style, surest first. So a picture keeps its index when it is renamed.
_SIGNS: tuple[Callable[[Slot, Slot], object], ...] = (
    lambda a, b: a.reference == b.reference and name_key(a.name) == name_key(b.name),
    lambda a, b: a.reference and a.reference == b.reference,
    lambda a, b: name_key(a.name) == name_key(b.name),
    lambda a, b: a.keys & b.keys,
)


def reference_of(pictures: Iterable[str | None]) -> str:
    """From the checksum of each of a style's pictures."""
    return checksums.of_values(*pictures)


def from_json(rows: Sequence[Mapping[str, Any]]) -> list[Slot]:
    return [replace(Slot(**row), former_names=tuple(row["former_names"])) for row in rows]


def of_manifest(fields: Mapping[str, Any]) -> list[Slot]:
    """Up to format 4, a model's styles fill its index."""
    if "index" in fields:
        return from_json(fields["index"])
    references = fields["training"].get("references", {})
    return [Slot(name, references.get(name)) for name in fields["styles"]]


def in_use(index: Index) -> dict[int, Slot]:
    return {number: slot for number, slot in enumerate(index) if not slot.retired}


def matched(earlier: Mapping[int, Slot], styles: Sequence[Slot]) -> dict[str, int]:
    """By name, the earlier index of each of these styles that had one."""
    found, free = dict[str, int](), dict(sorted(earlier.items(), key=lambda pair: pair[1].retired))
    for sign in _SIGNS:
        for style in (one for one in styles if one.name not in found):
            number = next((n for n, slot in free.items() if sign(slot, style)), None)
            if number is not None:
                found[style.name] = number
                del free[number]
    return found


def following(earlier: Index, styles: Sequence[Slot]) -> list[Slot]:
    """The index of a model of these styles. New ones are appended, and the missing are retired."""
    known, taken = matched(dict(enumerate(earlier)), styles), {name_key(one.name) for one in styles}

    def names_left(slot: Slot) -> tuple[str, ...]:
        """A name belongs to the style that had it last."""
        return tuple(
            one for one in (*slot.former_names, slot.name) if one and name_key(one) not in taken
        )

    index = []
    for slot in earlier:
        *former, name = names_left(slot) or [""]
        index.append(Slot(name, slot.reference, tuple(former), retired=True))
    for style in styles:
        if (number := known.get(style.name)) is None:
            index.append(Slot(style.name, style.reference))
        else:
            index[number] = Slot(style.name, style.reference, names_left(earlier[number]))
    return index


def rebased(index: Index, earlier: Index) -> list[Slot]:
    """The index that a model's styles would have, had it followed `earlier`."""
    return following(earlier, [*in_use(index).values()])


def reconciled(newest: Index, champion: Index) -> list[Slot]:
    """Versions that were trained at once, or before format 5, may disagree. The champion has the callers."""

    def chosen(new: Slot | None, held: Slot | None) -> Slot:
        if new and held:
            return new if _same(new, held) else held
        if new and any(_same(new, slot) for slot in champion):
            return _VACANT
        return new or held or _VACANT

    if all(_same(*pair) for pair in zip(newest, champion, strict=False)):
        return [*newest, *champion[len(newest) :]]
    return [chosen(*pair) for pair in zip_longest(newest, champion)]


def _same(one: Slot, other: Slot) -> bool:
    return any(sign(one, other) for sign in _SIGNS)
