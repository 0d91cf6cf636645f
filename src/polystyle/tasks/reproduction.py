"""Training a registered version again, from its own data and settings, and comparing the two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from mlflow.entities.model_registry import ModelVersion

from polystyle.components.config import plans
from polystyle.components.config.methods import reads, without_effect
from polystyle.components.config.plans import Request
from polystyle.components.config.settings import Settings, flatten
from polystyle.components.evaluation import scores
from polystyle.components.registry import lookup
from polystyle.components.review import changes
from polystyle.components.review.comparison import Champion, Comparison
from polystyle.components.storage import earlier, revisions, step_files
from polystyle.components.system import code_version
from polystyle.components.validation import catalogue
from polystyle.model.io import tensor_files
from polystyle.model.io.manifests import read_json
from polystyle.pipelines import local
from polystyle.pipelines.steps import ARTIFACTS, code_of
from polystyle.pipelines.workspace import run_into
from polystyle.runtime.errors import PolystyleError
from polystyle.runtime.media.files import copy_into_place

log = getLogger(__name__)
UP_TO = "report"  # nothing is exported or registered


@dataclass(frozen=True)
class Reproduction:
    address: str
    weight_gap: float  # the largest difference in any weight
    comparison: Comparison  # the new training as the candidate, and the version as the champion
    differences: list[str]  # in code and hardware

    @property
    def agrees(self) -> bool:
        return self.weight_gap == 0 or changes.standing(self.comparison) == "tie"


def reproduce(given: str, name: str, repository: str | None, out: str) -> Reproduction:
    with TemporaryDirectory() as scratch:
        with lookup.existing_store() as client:
            line = [version := lookup.find(client, given, name)]
            while number := line[0].tags.get("parent"):
                if not (before := lookup.named(client, version.name, number)):
                    raise PolystyleError(
                        f"Version {version.version} grew from version {number}, which has been deleted."
                    )
                line.insert(0, before)
            original = lookup.download_model(version, Path(scratch))
        parent = None
        for ancestor in line[:-1]:
            log.info("Training version %s first, from which it grew.", ancestor.version)
            parent, _ = _train_again(
                ancestor, repository, parent, f"{scratch}/{ancestor.version}", "finetune"
            )
        folder, then = _train_again(version, repository, parent, out, UP_TO)
        models = (original, folder / ARTIFACTS["model"].place)
        gap, priors = (
            _weight_gap(*models),
            [read_json(one / "model.json")["prior"]["origin"] for one in models],
        )

    scored = folder / ARTIFACTS["scored"].place
    now = [scores.load_scores(scored, index) for index in range(len(then.candidate))]
    held = Champion(version=int(version.version), outline=then.outline, scores=then.candidate)
    training = read_json(folder / ARTIFACTS["trained"].place / step_files.TRAINING_LOG)
    return Reproduction(
        f"models:/{version.name}/{version.version}",
        gap,
        then.model_copy(update={"candidate": now, "champion": held}),
        list(_differences(version.tags, training))
        + ["the prior has been retrained"] * (priors[0] != priors[1]),
    )


def _train_again(
    version: ModelVersion, repository: str | None, parent: Path | None, out: str, last: str
) -> tuple[Path, Comparison]:
    """Returns the folder of results, and the version's own review. `parent` is such a folder."""
    if note := version.tags.get("reverted"):
        raise PolystyleError(
            f"Version {version.version} was not trained. It has {note}: reproduce those."
        )
    if "review.against" not in version.tags:
        raise PolystyleError(
            f"Version {version.version} does not record where its pictures came from."
        )
    with TemporaryDirectory() as scratch, lookup.existing_store() as client:
        plan = read_json(lookup.download(client, version, plans.FILE, Path(scratch)))
        place = f"review/against-{version.tags['review.against']}"
        then = Comparison.load(lookup.download(client, version, place, Path(scratch)))
    request, given = _request(plan, version.tags, then, repository), TemporaryDirectory()
    earlier.begin(before := Path(given.name), then.outline.index)
    if parent:
        copy_into_place(parent / ARTIFACTS["model"].place, before / step_files.MODEL)
        copy_into_place(parent / ARTIFACTS["trained"].place, before)
    own_threads = torch.get_num_threads()
    torch.set_num_threads(int(version.tags["threads"]))  # their number shows in the last bits
    try:
        steps = partial(
            local.run_steps, last=last, check_data=partial(_check_data, version.tags, request)
        )
        folder = run_into(out, replace(request, earlier=given.name), steps)
    finally:
        given.cleanup()
        torch.set_num_threads(own_threads)
    assert folder is not None
    return folder, then


def _request(
    plan: Mapping[str, Any], tags: Mapping[str, str], then: Comparison, repository: str | None
) -> Request:
    """The version's settings, with each `auto` replaced by what it chose then."""
    values = flatten(plan["settings"]) | {
        "processes": 1,
        "device": "cpu" if tags["device"] == "cpu" else "auto",
        "align.finder": "yunet" if "yunet" in tags["framed_by"] else "builtin",
        "finetune.vgg": tags["loss_network"],
        "finetune.precision": tags["precision"],
        "fuse.precision": tags["precision"],
        "evaluate.likeness": "arcface" if "arcface" in then.likeness else "dinov2",
    }
    if encoders := tags.get("image_encoders"):
        values["image_encoder"] = "clip" if "clip" in encoders else "dinov2"
    origin, pipeline = plan["origin"], plan["origin"].get("pipeline", "styles")
    idle = without_effect(Settings.model_validate(plan["settings"] | {"device": "auto"}))
    values = {key: one for key, one in values.items() if key not in idle and reads(pipeline, key)}
    request = Request(origin["addresses"], values=values, force=True, pipeline=pipeline)
    if commit := origin.get("commit"):
        nearby = (
            "."
            if revisions.commit_of(Path(), commit) and Path(".git").exists()
            else origin["repository"]
        )
        return replace(request, repository=repository or nearby, revision=commit)
    if origin["dvc"] and (repository or Path(".git").exists()):
        # It was trained in a working copy, whose pictures may have been committed since.
        with revisions.opened(repository or ".", "HEAD") as head:
            commit = revisions.commit_with(head.clone, origin["dvc"])
        if commit and all(a in origin["dvc"] for some in request.addresses.values() for a in some):
            return replace(request, repository=repository or ".", revision=commit)
    return request


def _check_data(tags: Mapping[str, str], request: Request, checked: Path) -> None:
    found = catalogue.data_versions(catalogue.load(checked))
    wanted = {
        key.removeprefix("data."): value for key, value in tags.items() if key.startswith("data.")
    }
    if not request.addresses.get("inputs"):  # the bundled faces are this release's
        wanted["input"] = found["input"]
    if changed := sorted(role for role in found | wanted if found.get(role) != wanted.get(role)):
        raise PolystyleError(
            f"The {' and '.join(changed)} pictures are no longer those that the version was made "
            "from, and no commit holds them. Put them back, or name their repository with --repository."
        )


def _weight_gap(one: Path, other: Path) -> float:
    gaps = [0.0]
    for file in one.glob("*.safetensors"):
        before = tensor_files.load(file)
        now = tensor_files.load(other / file.name) if (other / file.name).exists() else {}
        for key, tensor in before.items():
            fits = key in now and now[key].shape == tensor.shape
            gaps.append(float((now[key] - tensor).abs().max()) if fits else float("inf"))
    return max(gaps)


def _differences(tags: Mapping[str, str], training: Mapping[str, Any]) -> Iterator[str]:
    now = {f"code.{key}": value for key, value in code_version.releases().items()}
    pipeline = "fusion" if "teachers" in training else "styles"
    now |= {"code.sha256": code_of(pipeline), "device": training["device"]}
    for key in ("code.polystyle", "code.sha256", "code.torch", "device"):
        if tags[key] != now[key]:
            yield f"{key} was {tags[key][:12]}, and is {now[key][:12]}"
