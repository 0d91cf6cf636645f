"""FISTNet's sketch experiment: each method learns from half of a set, and meets the other half."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from polystyle.components.config.methods import reads
from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import resolve
from polystyle.components.config.settings import Settings
from polystyle.components.evaluation.evaluator import Evaluator
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.components.media import sheets
from polystyle.components.media.stacks import read_stack
from polystyle.components.storage.outputs import output_folder
from polystyle.components.system import code_version
from polystyle.components.training.fusion import MODEL
from polystyle.experiments.sampling import Given, make_sample
from polystyle.model import prior as priors
from polystyle.model.fistnet import baselines
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.ops.pixels import to_bytes, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.steps import ARTIFACTS, code_of
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import copy_into_place, write_whole

log = getLogger(__name__)
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-gate": {"fuse.gate": False},
    "no-offset": {"fuse.offset_directions": 0},
    "no-stage-1": {"fuse.colour_start": False},
    "no-stage-2": {"fuse.structure_steps": 0},
    "no-stage-3": {"fuse.style_steps": 0},
}
ROWS = ("photos", "pencil", "likeness", "jojogan", "toonify", "intrinsic", "fistnet", *ABLATIONS)
MOST_FACES, SHOWN_FACES, CELL = 1000, 8, 192
Drawing = Callable[[Tensor], Tensor]


@dataclass
class Experiment:
    out: Path
    teacher: str  # of structure. The second teacher is the row `likeness`
    preset: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def settings(self) -> Settings:
        return resolve(self.preset, {}, {**self.values, "validate.skip_bad": True})

    def run(self, style_set: str, inputs: Sequence[str], rows: Sequence[str]) -> dict[str, Any]:
        """The figures by row, with those that `out` holds from the same pictures, settings and code."""
        for name in (name for name in rows if name not in ROWS):
            raise UsageError(f"There is no row '{name}'. The rows: {', '.join(ROWS)}.")
        sample, left_out = make_sample(
            Given([style_set], [], inputs, MOST_FACES), self.settings, self.out
        )
        members, self.faces = list(sample.styles.values()), dict(sample.inputs)
        self.learned, self.held = members[::2], members[1::2]
        self.fingerprint = checksums.of_values(
            checksums.of_path(self.out / "pictures"), self.settings.flat(), self.teacher,
            code_version.checksum(__name__), code_of("styles", "model"), code_of("fusion", "model"),
        )  # fmt: skip
        for name in rows or ROWS:
            self._row(name)
        return self._summary() | {"left_out": left_out}

    def _row(self, name: str) -> Path:
        place = self.out / "rows" / name
        if (place / "row.json").exists() and read_json(place / "row.json")[
            "fingerprint"
        ] == self.fingerprint:
            return place
        with output_folder(place, "row") as folder:
            draw, device = self._drawing(name, folder.staging / MODEL), self.settings.torch_device
            log.info("Scoring the row %s", name)
            with torch.inference_mode():
                faces = to_signed(read_stack(self.faces.values()))
                drawn = torch.cat(
                    [to_bytes(draw(face.to(device))).cpu() for face in faces.split(1)]
                )
                scores = self._scores(drawn)
            for face, picture in zip(self.faces, drawn, strict=True):
                file = folder.staging / "drawn" / face / f"{name}.png"
                write_whole(file, pictures.png_bytes(to_pillow(picture)))
            record = {"fingerprint": self.fingerprint, "scores": scores}
            write_json(record | {"settings": self.settings.as_dict()}, folder.staging / "row.json")
            return folder.publish()

    def _drawing(self, name: str, model: Path) -> Drawing:
        if name in ("photos", "pencil"):
            return baselines.pencil if name == "pencil" else torch.clone
        if name in ("likeness", "jojogan"):
            recipe = {"finetune.recipe": "multistyle" if name == "likeness" else name}
            self._train("styles", {"styles": self.learned[:1]}, recipe, "finetune", model)
        else:
            teachers = {"teachers": [self.teacher, str(self._row("likeness") / MODEL)]}
            own = {"toonify": {"fuse.recipe": "paper"}, **ABLATIONS}.get(name, {})
            last = "intrinsic" if name in ("toonify", "intrinsic") else "style"
            self._train("fusion", {"style_set": self.learned}, teachers | own, last, model)
        found = Stylizer.load(model).to(device := self.settings.torch_device)
        if name == "toonify":
            plain = priors.load(self.settings.prior).backbone.to(device)
            blend = baselines.swap_layers(plain.generator, found.backbone.generator)
            return lambda face: blend(plain.encoder(face))
        return partial(found, style=torch.tensor([0], device=device))

    def _train(
        self,
        pipeline: str,
        given: Mapping[str, list[Path]],
        own: Mapping[str, Any],
        last: str,
        to: Path,
    ) -> None:
        values = {key: one for key, one in self.values.items() if reads(pipeline, key)}
        values |= {**own, "align.aligned": True}
        addresses = {kind: [*map(str, files)] for kind, files in given.items()}
        with TemporaryDirectory() as scratch:
            work = Workspace(Path(scratch), pipeline)
            run_steps(
                Request(addresses, preset=self.preset, values=values, pipeline=pipeline), work, last
            )
            stage = ARTIFACTS["tuned"].place if last == "intrinsic" else ""
            copy_into_place(work.results / stage / MODEL, to)

    @cached_property
    def _evaluator(self) -> Evaluator:
        settings = self.settings
        return Evaluator(
            self.faces.values(), settings.evaluate, settings.torch_device, with_targets=True
        )

    def _scores(self, drawn: Tensor) -> dict[str, float]:
        means = self._evaluator.score("", drawn, StyleTargets(self.learned[0], self.held)).means
        of_one_member = self._evaluator.sifid.protocols  # they say nothing of the set
        return {name: value for name, value in means.items() if name not in of_one_member}

    def _summary(self) -> dict[str, Any]:
        files = {name: self.out / "rows" / name / "row.json" for name in ROWS}
        records = {name: read_json(file) for name, file in files.items() if file.exists()}
        rows = {
            name: one["scores"]
            for name, one in records.items()
            if one["fingerprint"] == self.fingerprint
        }
        counts = {
            "learned": len(self.learned),
            "held_out": len(self.held),
            "faces": len(self.faces),
        }
        columns: list[sheets.Column] = [
            (name, [pictures.read_picture(files[name].parent / "drawn" / face / f"{name}.png")
                    for face in list(self.faces)[:SHOWN_FACES]])
            for name in rows
        ]  # fmt: skip
        with output_folder(self.out / "tables", "set of tables") as folder:
            write_json(summary := {"counts": counts, "rows": rows}, folder.staging / "fusion.json")
            sheets.sheet(columns, CELL).save(folder.staging / "methods.png")
            folder.publish()
        return summary
