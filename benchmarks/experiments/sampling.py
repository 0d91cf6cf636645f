"""Checking and aligning a bench's pictures once, and picking those that it uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polystyle.components.config.methods import in_effect
from polystyle.components.config.plans import Request
from polystyle.components.config.settings import Settings
from polystyle.components.media import face_sets
from polystyle.components.storage.outputs import output_folder
from polystyle.components.validation import catalogue
from polystyle.experiments import results
from polystyle.experiments.results import Sample
from polystyle.model.io import checksums
from polystyle.model.io.manifests import write_json
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.steps import ARTIFACTS
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.media.files import copy_whole


@dataclass(frozen=True)
class Given:
    styles: Sequence[str]  # the scored ones come from these
    more: Sequence[str]  # further styles, for the rows that train many
    inputs: Sequence[str]
    faces: int  # how many of the inputs to use


def make_sample(given: Given, settings: Settings, bench: Path) -> tuple[Sample, list[str]]:
    """Also returns the pictures that were left out."""
    addresses = {"styles": [*given.styles, *given.more], "inputs": list(given.inputs)}
    with output_folder(bench / results.PICTURES, "set of pictures") as folder:
        work = Workspace(folder.resumable)
        run_steps(Request(addresses, values=in_effect(settings, "styles")), work, last="align")
        entries = catalogue.load(work.results / ARTIFACTS["checked"].place)
        own = {
            e.name
            for e in entries
            if e.role == "style" and any(Path(e.path).is_relative_to(a) for a in given.styles)
        }
        styles, inputs = (
            face_sets.files(work.results / ARTIFACTS[k].place) for k in ("references", "faces")
        )

        def lot(name: str) -> str:
            """A place in a random order, which no other picture's coming or going changes."""
            return checksums.of_values(settings.seed, name)

        names = {
            "styles": sorted(styles, key=lambda name: (name not in own, lot(name))),
            "inputs": sorted(inputs, key=lot)[: given.faces],
        }
        for kind, files in {"styles": styles, "inputs": inputs}.items():
            for name in names[kind]:
                copy_whole(files[name], folder.staging / kind / f"{name}.png")
        write_json(names, folder.staging / results.CHOICE)
        folder.publish()
    return Sample.of(bench), catalogue.problems(entries)
