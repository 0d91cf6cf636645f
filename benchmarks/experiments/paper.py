"""`bench paper`: each row through the pipeline's own steps, then all of them into tables."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from logging import getLogger
from pathlib import Path
from typing import Any

from polystyle.components.config.methods import in_effect, stand_in_note
from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import refuse_unknown, resolve
from polystyle.components.config.settings import Settings
from polystyle.components.storage.outputs import OutputFolder, output_folder
from polystyle.components.system.progress import track
from polystyle.experiments import drawings, judge, results, runs, tables
from polystyle.experiments.results import SCORED_STYLES, Result, Sample
from polystyle.experiments.rows import KINDS, Row, parse_outside, parse_rows, usual_rows
from polystyle.experiments.sampling import Given, make_sample
from polystyle.model import prior as priors
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json
from polystyle.model.multistyle.baselines import nnst
from polystyle.model.multistyle.recipe import RECIPES, honours
from polystyle.model.ops import hardware
from polystyle.model.stylizer import Stylizer
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.steps import ARTIFACTS, code_of
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import copy_into_place, copy_whole
from polystyle.tasks import matrix

log = getLogger(__name__)
_SET_BY_ROWS = (
    "finetune.recipe",
    "finetune.space",
    "finetune.stn_start",
    "mix.mask",
    "invert.method",
)
_OF_NO_CONSEQUENCE = ("register.", "review.", "export.", "library.", "validate.", "align.", "prior")
MATRIX_SIDE = 6


@dataclass(frozen=True)
class Bench:
    out: Path
    values: Mapping[str, Any]  # the user's settings. Each goes to the rows that can honour it
    restyle: str | None = None  # the same prior with a ReStyle encoder
    judged: bool = False

    def run(self, given: Given, asked: Sequence[str], outside: Sequence[str]) -> list[str]:
        """Returns what was left out or failed."""
        refuse_unknown(self.values)
        for key in (key for key in _SET_BY_ROWS if key in self.values):
            raise UsageError(
                f"The rows differ in {key}, so it cannot be set. "
                f"Choose its variant with --row: {', '.join(KINDS)}."
            )
        others, common = [parse_outside(text) for text in outside], self._settings(Row("nnst", 1))
        if self.judged:
            judge.recogniser_folder()
        for row in parse_rows(asked, 10**6):
            self._settings(row)  # what a row cannot honour is refused before any work
        sample, faults = make_sample(given, common, self.out)
        card, count = priors.describe(common.prior), len(sample.styles)
        rows = (
            parse_rows(asked, count)
            if asked or others
            else usual_rows(card, count, bool(self.restyle))
        )
        for name, folder in others:
            covered, _ = drawings.find_outside(folder, sample.first(SCORED_STYLES))
            rows.append(Row(name, len(covered.styles), folder))
        for number, (row, settings) in enumerate([(row, self._settings(row)) for row in rows], 1):
            log.info("Row %d of %d: %s", number, len(rows), row.name)
            try:
                result = self._finish(row, sample.first(row.count), settings, common)
                result = self._judged(result, sample) if self.judged else result
                runs.log_row(result, self._place(row), f"{common.registration.experiment}-bench")
            except PolystyleError as error:
                log.error("%s", error)
                faults.append(f"{row.name}: {error}")
            self._write_tables(common)
        shown = {one.name for one in results.current(self.out, priors.checksum(common.prior))}
        if absent := sorted(
            {f.parent.name for f in self.out.glob(f"{results.ROWS}/*/{results.ROW}")} - shown
        ):
            log.warning("Not in the tables, as made with other pictures: %s.", ", ".join(absent))
        return faults

    def _settings(self, row: Row) -> Settings:
        kind = KINDS.get(row.method, KINDS["nnst"])
        recipe = RECIPES[kind.recipe or "paper"]
        unused = ["image_encoder"] * recipe.paired + ["processes"] * recipe.separate
        own = {
            key: value
            for key, value in self.values.items()
            if key not in unused and honours(recipe.recipe, key.removeprefix("finetune."))
        }
        if row.method == "restyle":
            if not self.restyle:
                raise UsageError(
                    "The restyle row needs --restyle: the prior, imported with a ReStyle encoder."
                )
            own["prior"] = self.restyle
        return resolve(values={"finetune.recipe": recipe.recipe, **own, **kind.values})

    def _label(self, row: Row, chosen: Mapping[str, Any]) -> str:
        """With whatever the user changed of the method."""
        if row.outside:
            return row.method
        usual = replace(self, values={})._settings(row).flat()
        own = (key for key in self.values if key.startswith(("finetune.", "mix.", "invert.")))
        changed = [f"{key} = {chosen[key]}" for key in own if chosen[key] != usual[key]]
        return ", with ".join(filter(None, [KINDS[row.method].label, ", ".join(changed)]))

    def _place(self, row: Row) -> Path:
        return self.out / results.ROWS / row.name

    def _finish(self, row: Row, sample: Sample, settings: Settings, common: Settings) -> Result:
        chosen = {k: v for k, v in settings.flat().items() if not k.startswith(_OF_NO_CONSEQUENCE)}
        outside = row.outside and checksums.of_path(row.outside)
        key = checksums.of_values(
            chosen, priors.checksum(settings.prior), sample.checksum(), outside
        )
        place, scored, card = (
            self._place(row),
            sample.first(SCORED_STYLES),
            priors.describe(settings.prior),
        )
        if (place / results.ROW).exists():
            if (earlier := Result.load(place)).key == key:
                log.info("  done before")
                return earlier
            if not row.outside:  # it may have taken hours
                raise PolystyleError(
                    f"{place} was made with other settings or pictures. Remove it, or choose another --out."
                )
        kind = KINDS.get(row.method)
        trains = kind and kind.recipe
        result = Result(
            row.name, row.method, self._label(row, chosen), row.count, sample.checksum(),
            priors.checksum(common.prior), key, chosen | {"prior": card.name} if trains else {}, {},
            code_of("styles", up_to="scored"), hardware.describe(settings.torch_device),
        )  # fmt: skip
        with output_folder(place, "row of a bench") as folder:
            if row.outside:
                drawings.from_outside(
                    drawings.find_outside(row.outside, scored)[1], card, folder.staging
                )
            elif row.method == "nnst":
                steps = int(self.values.get("finetune.steps", nnst.STEPS))
                drawings.by_nnst(scored, steps, settings, folder.resumable / key)
                copy_into_place(
                    folder.resumable / key / results.DRAWN, folder.staging / results.DRAWN
                )
            else:
                result = _train(result, sample, settings, folder)
            result = replace(result, scores=drawings.score(scored, settings, folder.staging))
            result.save(folder.staging)
            folder.publish()
        return result

    def _judged(self, result: Result, sample: Sample) -> Result:
        """Also a row that was finished before."""
        if judge.PROTOCOLS.keys() <= {*result.metrics}:
            return result
        place, scores = self.out / results.ROWS / result.name, {}
        judging = judge.Judge([*map(pictures.read_picture, sample.inputs.values())])
        for style, own in track(list(result.scores.items()), "judging"):
            drawn = [
                pictures.read_picture(results.drawing(place, face, style)) for face in sample.inputs
            ]
            scores[style] = own | judging(drawn, pictures.read_picture(sample.styles[style]))
        (result := replace(result, scores=scores)).save(place)
        return result

    def _write_tables(self, common: Settings) -> None:
        order = [*KINDS]
        rows = sorted(
            results.current(self.out, priors.checksum(common.prior)),
            key=lambda one: (
                order.index(one.method) if one.method in order else len(order),
                one.styles,
            ),
        )
        if rows:
            with output_folder(self.out / results.TABLES, "set of tables") as folder:
                tables.write(
                    rows, priors.describe(common.prior), common.seed, self.out, folder.staging
                )
                folder.publish()


def _train(result: Result, sample: Sample, settings: Settings, folder: OutputFolder) -> Result:
    """Leaves the model, its drawings and its matrix in the folder's staging."""
    work, given = Workspace(folder.resumable), folder.resumable / "pictures"
    # Copies, as another call may be renewing the bench's own.
    shutil.rmtree(given, ignore_errors=True)
    for kind, files in vars(sample).items():
        for file in files.values():
            copy_whole(file, given / kind / file.name)
    values = in_effect(settings, "styles") | {"align.aligned": True}
    run_steps(
        Request({k: [str(given / k)] for k in vars(sample)}, values=values), work, last="finetune"
    )
    copy_into_place(work.results / ARTIFACTS["model"].place, model := folder.staging / "model")
    stylizer, scored = Stylizer.load(model).to(settings.torch_device), sample.first(SCORED_STYLES)
    drawings.by_model(stylizer, scored, folder.staging)
    paintings = {
        name: pictures.read_picture(f) for name, f in sample.first(MATRIX_SIDE).styles.items()
    }
    next(matrix.pages(stylizer.keeping(list(paintings)), paintings)).save(
        folder.staging / "matrix.png"
    )
    return replace(
        result,
        label=result.label + stand_in_note(read_json(model / "model.json")["training"]),
        steps=settings.finetune.steps,
        separate=settings.finetune.separate,
        invert_seconds=read_json(work.timing("invert")),
        train_seconds=read_json(work.timing("finetune")),
        generator_bytes=(model / "generator.safetensors").stat().st_size,
        style_bytes=(model / "styles.safetensors").stat().st_size,
    )
