"""A new version that has some styles as an earlier version had them, and the rest as another has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import Any, NamedTuple

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from polystyle.components.config import plans
from polystyle.components.config.plans import Plan, Request
from polystyle.components.config.settings import Settings
from polystyle.components.media import face_sets
from polystyle.components.registry import last_version, lookup, reviews
from polystyle.components.review import changes
from polystyle.components.review.comparison import Outline
from polystyle.components.storage import earlier, step_files
from polystyle.components.validation import catalogue
from polystyle.model.bundled_networks import completed
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot
from polystyle.model.stylizer import Stylizer
from polystyle.pipelines import execution
from polystyle.pipelines.steps import REVIEW_STEPS, by_name, code_of
from polystyle.pipelines.workspace import Workspace, run_into
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import copy_into_place, copy_whole
from polystyle.runtime.media.pictures import name_key

log = getLogger(__name__)
Paths = dict[str, Path]


class Stored(NamedTuple):
    """A version's files, on this machine."""

    version: ModelVersion
    folder: Path
    model: Stylizer
    faces: list[str]

    @classmethod
    def fetch(cls, client: MlflowClient, version: ModelVersion, folder: Path) -> Stored:
        if not (review := reviews.recorded(client, version)):
            raise PolystyleError(
                f"Version {version.version} has no references stored to be reviewed by."
            )
        last_version.fetch_parts(version, folder, last_version.PLACES)
        for place in ("review/faces", "review/references", "data-checks/pictures", plans.FILE):
            lookup.download_if_there(f"{lookup.artifacts_of(version)}/{place}", folder)
        return cls(version, folder, Stylizer.load(folder / step_files.MODEL), review.faces)

    @property
    def training(self) -> dict[str, Any]:
        return read_json(self.folder / step_files.MODEL / "model.json")["training"]


def revert(styles: Sequence[str], to: str, given: str, name: str, out: str) -> Path:
    """Returns the folder of results."""
    folder = run_into(out, Request(force=True), partial(_run, styles, to, given, name))
    assert folder is not None
    return folder


def _run(
    styles: Sequence[str], to: str, given: str, name: str, _: Request, work: Workspace
) -> bool:
    paths = execution.paths_in(work.results, work.given)
    with lookup.existing_store() as client:
        own = lookup.find(client, given, name)
        other = lookup.find(client, to, own.name)
        if (other.name, other.version) == (own.name, own.version):
            raise UsageError(
                f"--to and --in are both version {own.version}. Give an earlier one to --to."
            )
        base, source = (
            Stored.fetch(client, own, paths["earlier"]),
            Stored.fetch(client, other, work.given / "to"),
        )
    taken = _taken(styles, base, source)
    last_version.fetch(own.name, paths["earlier"], ())
    origins = {n: (base, n) for n in base.model.names} | {
        n: (source, old) for n, old in taken.items()
    }
    for step in by_name("styles").values():
        execution.clear(step, paths)
    _write_model(base, origins, paths)
    _write_pictures(base, origins, paths)

    fields = read_json(base.folder / plans.FILE)
    settings = Settings.model_validate(fields["settings"] | {"device": "auto"})
    note = f"{', '.join(taken)[:500]} from version {other.version}, in version {own.version}"
    origin = (
        {"pipeline": "styles"} | fields["origin"] | {"code": code_of("styles"), "reverted": note}
    )
    (plan := Plan(paths["plan"], settings, work.attempt, origin)).save()
    copy_whole(plan.folder / plans.PARAMS, work.results / plans.PARAMS)
    for number, step in enumerate(REVIEW_STEPS, 1):
        log.info("[%d/%d] %s", number, len(REVIEW_STEPS), step.name)
        execution.execute(step, paths, plan, work.checkpoints)
    work.finished.update(["checked", "model", "trained"], *(step.outputs for step in REVIEW_STEPS))
    log.info(
        "The next run that trains takes its pictures and settings as they are then, so mend those too."
    )
    return True


def _taken(styles: Sequence[str], base: Stored, source: Stored) -> dict[str, str]:
    """Each style's name in the new version, and in the one that it comes from."""
    numbers = f"Versions {source.version.version} and {base.version.version}"
    if base.model.fused or not base.model.fits(source.model):
        raise UsageError(
            f"{numbers} do not share a generator, so a style of one would not draw in the other. "
            "Put its old picture back and train again, or roll back the whole version."
        )
    listed, taken = changes.between(*(Outline.of(one.model, {}) for one in (base, source))), {}
    for style in styles:
        named = (
            one
            for field in ("name", "was")
            for one in listed
            if name_key(getattr(one, field) or "") == name_key(style)
        )
        if not (change := next(named, None)) or not change.was:
            raise UsageError(
                f"Version {source.version.version} has no style '{style}'. "
                f"It has: {', '.join(source.model.names)}."
            )
        if change.status in ("unchanged", "renamed"):
            raise UsageError(f"{numbers} draw '{style}' alike. Give another to --to.")
        taken[change.name] = change.was
    return taken


def _write_model(base: Stored, origins: dict[str, tuple[Stored, str]], paths: Paths) -> None:
    slots = [
        Slot(name, stored.model.slots[old].reference) for name, (stored, old) in origins.items()
    ]
    index = indices.following(earlier.index(paths["earlier"]), slots)
    model = base.model.made_of(
        index, {name: (stored.model, old) for name, (stored, old) in origins.items()}
    )
    training, keys = base.training, {}
    for name, (stored, old) in origins.items():
        keys[name] = (
            earlier.record(stored.folder, step_files.TRAINING_LOG).get("keys", {}).get(old, "")
        )
        training["licences"] += [
            one for one in stored.training["licences"] if one not in training["licences"]
        ]
    completed(model).save(paths["model"], training)
    machine = {key: base.version.tags[key] for key in ("device", "threads")}
    record = {
        **training,
        **machine,
        "keys": keys,
        "kept": model.names,
        "parent": None,
        "losses": [],
    }
    write_json(record, paths["trained"] / step_files.TRAINING_LOG)


def _write_pictures(base: Stored, origins: dict[str, tuple[Stored, str]], paths: Paths) -> None:
    """As `validate` and `align` would have left them. A version keeps no target pictures."""
    entries = [
        one
        for one in catalogue.load(base.folder / step_files.CHECKED)
        if one.role != "style" and not one.problem
    ]
    references = {}
    for name, (stored, old) in origins.items():
        own = catalogue.load(stored.folder / step_files.CHECKED)
        entries += [
            replace(one, name=name)
            for one in own
            if (one.role, one.name, one.problem) == ("style", old, None)
        ]
        references[name] = stored.folder / "references" / f"{stored.model.names.index(old)}.png"
    catalogue.save(entries, paths["checked"])
    copy_into_place(base.folder / "pictures", paths["picture_checks"])
    faces = {
        name: base.folder / "faces" / f"{number}.png" for number, name in enumerate(base.faces)
    }
    for kind, files in {"references": references, "faces": faces, "targets": {}}.items():
        index = [face_sets.Face(name, f"{number}.png") for number, name in enumerate(files)]
        face_sets.save_index(index, paths[kind])
        for face in index:
            copy_whole(files[face.name], paths[kind] / face.file)
