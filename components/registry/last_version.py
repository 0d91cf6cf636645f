"""Fetching what a run takes over from the versions before it."""

import shutil
from collections.abc import Collection
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities.model_registry import ModelVersion

from polystyle.components.registry import bundle, lookup, tracking
from polystyle.components.storage import earlier, step_files
from polystyle.model.io import manifests
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot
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
    last = lookup.last_finished(name)[0]
    with tracking.connect() as client:
        champion = lookup.named(client, name, lookup.CHAMPION)
        earlier.begin(
            folder,
            indices.reconciled(*map(_index_of, (last, champion))),
            last and int(last.version),
        )
        if last:
            fetch_parts(last, folder, parts)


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
