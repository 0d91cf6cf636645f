"""Keeping the engine that an address names, as the registry's aliases move."""

import threading
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from polystyle.components.serving.engine import WHOLE_GRAPH, Engine
from polystyle.components.support import checksums, model_folders
from polystyle.components.support.outputs import OWN
from polystyle.components.support.settings import Settings
from polystyle.model import manifests

log = getLogger(__name__)


class Follower:
    def __init__(self, address: str, settings: Settings) -> None:
        self.address, self.settings, self.registry_up = address, settings, True
        self.stopped = threading.Event()
        self.engine = (
            self._from_registry(None) if address.startswith("models:") else self._from_folder()
        )

    def follow(self, seconds: float) -> None:
        """Until `stopped`. A request keeps the engine that it began with, so none fails on a change."""
        while self.address.startswith("models:") and not self.stopped.wait(seconds):
            try:
                self.engine = self._from_registry(self.engine)
            except Exception as error:  # whatever went wrong, the engine at hand still draws
                if self.registry_up:
                    log.warning("Still serving version %s. %s", self.engine.version, error)
                self.registry_up = False
            else:
                self.registry_up = True

    def _from_registry(self, held: Engine | None) -> Engine:
        from polystyle.components.registry import lookup

        with lookup.existing_store() as client, TemporaryDirectory() as scratch:
            version, folder = lookup.find(client, self.address), Path(scratch)
            if held and held.version == str(version.version):
                return held
            manifest = lookup.download_part(version, "model/model.json", folder)
            shared = manifests.read_json(manifest)["architecture"]["e4e_checksum"]
            for part in ["onnx"] if shared else [f"onnx/{WHOLE_GRAPH}", "onnx/styles.json"]:
                found = lookup.download_part(version, part, folder)
            graphs = found if shared else found.parent
            engine = Engine(graphs, manifest, str(version.version), self.settings.align)
        log.info("Serving version %s of %s.", version.version, version.name)
        return engine

    def _from_folder(self) -> Engine:
        with model_folders.located(self.address) as model, TemporaryDirectory() as scratch:
            manifests.read(model, "model", dict)
            run, manifest = model.resolve().parent, model / "model.json"
            # Only a run's own graphs are sure to be this model's.
            of_a_run = model.resolve().name == model_folders.IN_A_RUN and (run / OWN).exists()
            if not (of_a_run and ((graphs := run / "onnx") / WHOLE_GRAPH).exists()):
                from polystyle.components.export import export_alone

                log.info("Exporting %s first.", self.address)
                plain = self.settings.export.model_copy(update={"float16": False})
                export_alone(str(model), graphs := Path(scratch) / "onnx", plain)
            return Engine(graphs, manifest, checksums.of_path(manifest)[:12], self.settings.align)
