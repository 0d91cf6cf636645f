"""Fetching what a run takes over from the versions before it."""

import shutil
from collections.abc import Collection
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from polystyle.components.registry import bundle, lookup, tracking
from polystyle.components.storage import earlier, step_files
from polystyle.model.io import manifests
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Index, Slot
from polystyle.runtime.errors import PolystyleError

log = getLogger(__name__)
# Among a run's artifacts.
PLACES = {
    step_files.CHECKED: "validate",
    step_files.MODEL: f"{bundle.PLACE}/model",
    step_files.TRAINING_LOG: step_files.TRAINING_LOG,
    step_files.SCORED: "review/scored",
    step_files.PARITY: f"{bundle.PLACE}/onnx/{step_files.PARITY}",
}


def fetch(name: str, folder: Path, parts: Collection[str]) -> None:
    if tracking.is_unmade():
        earlier.begin(folder)
        return
    with tracking.connect() as client:
        last, index = _last_and_index(client, name)
        earlier.begin(folder, index, last and int(last.version))
        if last:
            fetch_parts(last, folder, parts)


def refuse_if_overtaken(client: MlflowClient, name: str, index: Index) -> None:
    """A model's `index` follows the version that was last when its run began. That may have changed."""
    last, now = _last_and_index(client, name)
    if last and indices.rebased(index, now) != [*index]:
        raise PolystyleError(
            f"Version {last.version} of {name} was registered during this run, with other styles, "
            "so an index would change its meaning. Run the same command again, to follow it."
        )


def _last_and_index(client: MlflowClient, name: str) -> tuple[ModelVersion | None, list[Slot]]:
    last, champion = lookup.last_finished(name)[0], lookup.named(client, name, lookup.CHAMPION)
    return last, indices.reconciled(*map(_index_of, (last, champion)))


def fetch_parts(version: ModelVersion, folder: Path, parts: Collection[str]) -> None:
    """Those that it has."""
    for part in parts:
        lookup.download_if_there(f"{lookup.artifacts_of(version)}/{PLACES[part]}", folder)
    if (model := folder / step_files.MODEL).exists():
        try:
            manifests.read(model, "model", dict)
        except PolystyleError:
            log.warning(
                "The model of version %s is damaged, so none of it is kept.", version.version
            )
            shutil.rmtree(model)


def _index_of(version: ModelVersion | None) -> list[Slot]:
    with TemporaryDirectory() as scratch:
        file = version and lookup.download_if_there(
            f"{version.source}/model/model.json", Path(scratch)
        )
        return indices.of_manifest(manifests.read_json(file)) if file else []
