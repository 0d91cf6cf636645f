"""Keeping the engine that an address names, as the registry's aliases move."""

import math
import threading
import time
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from polystyle.components.config.settings import Settings
from polystyle.components.registry import model_folders
from polystyle.components.storage.overwriting import OWN
from polystyle.model.io import checksums, manifests
from polystyle.service.engine import WHOLE_GRAPH, Engine

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

log = getLogger(__name__)
POLLS_TO_A_RETRY = 12  # of a version that would not load, as each try is a download
VersionKey = tuple[str, str]


def _key(version: "ModelVersion") -> VersionKey:
    """Numbers start again when a registered model is deleted and made anew."""
    return str(version.version), version.source


class AliasWatcher:
    def __init__(self, address: str, settings: Settings) -> None:
        self.address, self.settings, self.registry_up = address, settings, True
        self.stopped, self.failed = threading.Event(), dict[VersionKey, float]()  # and when
        if address.startswith("models:"):
            self._take(self._look_up())
        else:
            self.engine = self._from_folder()

    def follow(self, seconds: float) -> None:
        """Until `stopped`. A request keeps the engine that it began with, so none fails on a change."""
        while self.address.startswith("models:") and not self.stopped.wait(seconds):
            try:
                version, self.registry_up = self._look_up(), True
            except Exception as error:  # whatever went wrong, the engine at hand still draws
                if self.registry_up:
                    log.warning("Still serving version %s. %s", self.engine.version, error)
                self.registry_up = False
                continue
            last_try = self.failed.get(wanted := _key(version), -math.inf)
            if wanted != self.held and time.monotonic() - last_try > POLLS_TO_A_RETRY * seconds:
                try:
                    self._take(version)
                except Exception as error:
                    self.failed[wanted] = time.monotonic()
                    log.warning("Version %s will not load. %s", version.version, error)

    def _look_up(self) -> "ModelVersion":
        from polystyle.components.registry import lookup

        with lookup.existing_store() as client:
            return lookup.find(client, self.address)

    def _take(self, version: "ModelVersion") -> None:
        from polystyle.components.registry import lookup

        with lookup.existing_store(), TemporaryDirectory() as scratch:
            manifest = lookup.download_part(version, "model/model.json", folder := Path(scratch))
            shared = manifests.read_json(manifest)["architecture"]["e4e_checksum"]
            for part in ["onnx"] if shared else [f"onnx/{WHOLE_GRAPH}", "onnx/styles.json"]:
                found = lookup.download_part(version, part, folder)
            graphs = found if shared else found.parent
            self.engine = Engine(graphs, manifest, str(version.version), self.settings.align)
        self.held = _key(version)
        log.info("Serving version %s of %s.", version.version, version.name)

    def _from_folder(self) -> Engine:
        with model_folders.located(self.address) as model, TemporaryDirectory() as scratch:
            manifests.read(model, "model", dict)
            run, manifest = model.resolve().parent, model / "model.json"
            # Only a run's own graphs are sure to be this model's.
            of_a_run = model.resolve().name == model_folders.IN_A_RUN and (run / OWN).exists()
            if not (of_a_run and ((graphs := run / "onnx") / WHOLE_GRAPH).exists()):
                from polystyle.components.export.graphs import export_alone

                log.info("Exporting %s first.", self.address)
                plain = self.settings.export.model_copy(update={"float16": False})
                export_alone(
                    model_folders.load(str(model)), graphs := Path(scratch) / "onnx", plain
                )
            return Engine(graphs, manifest, checksums.of_path(manifest)[:12], self.settings.align)
