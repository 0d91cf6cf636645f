"""The gate that names whatever would break a program which calls the champion."""

from collections.abc import Iterator

from polystyle.components.review.changes import between
from polystyle.components.review.comparison import Comparison, Outline
from polystyle.components.review.verdicts import Verdict, judged
from polystyle.model.styles import index as indices
from polystyle.runtime.media.pictures import name_key


def callers(found: Comparison) -> Verdict:
    if not found.champion:
        return Verdict("pass", ["There is no champion yet."])
    own, held = found.outline, found.champion.outline
    faults = [*_names_and_indices(own, held), *_graphs(own, held)]
    return judged(faults, "The champion's names, indices, inputs and size all hold.")


def _names_and_indices(own: Outline, held: Outline) -> Iterator[str]:
    styles = indices.in_use(own.index)
    now = {one.was: one.name for one in between(own, held) if one.status != "removed"}
    by_name = {key: slot.name for slot in styles.values() for key in slot.keys}
    for number, slot in indices.in_use(held.index).items():
        wanted, there = now.get(slot.name), styles[number].name if number in styles else None
        if there is None:
            yield f"Index {number}, which is '{slot.name}', would be refused."
        elif there != wanted:
            yield f"Index {number}, which is '{slot.name}', would draw '{there}'."
        for name in (slot.name, *slot.former_names):
            if name_key(name) not in by_name:
                yield f"The name '{name}' would be refused."
            elif by_name[name_key(name)] != wanted:
                yield f"The name '{name}' would draw another style."


def _graphs(own: Outline, held: Outline) -> Iterator[str]:
    if own.size and held.size and own.size != held.size:
        yield f"Drawings would be {own.size} px, where they are {held.size}."
    for graph in (graph for graph in held.inputs if graph in own.inputs):
        now, before = own.inputs[graph], held.inputs[graph]
        for name in dict.fromkeys([*before, *now]):
            if name not in now or name not in before:
                yield f"{graph}.onnx would {'need' if name in now else 'lose'} the input {name}."
            elif now[name] != before[name]:
                shape, was = (" x ".join(["B", *map(str, one[name][1:])]) for one in (now, before))
                yield f"{graph}.onnx would take {name} as {shape}, where it is {was}."
