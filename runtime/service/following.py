"""The engine in service, and changing it as a registry's alias moves."""

import json
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from ..engine import Engine
from ..errors import PolystyleError
from ..graphs import ENCODER, MANIFEST, can_open, read_manifest
from ..media.files import sha256

log = getLogger(__name__)
POLLS_TO_A_RETRY = 12  # of a version that would not load, as each try is a download


class Version(NamedTuple):
    name: str
    number: str
    source: str  # numbers start again when a registered model is deleted and made anew


class Registry(Protocol):
    def look_up(self) -> Version: ...

    def download(self, version: Version, part: str, file: Path) -> bool:
        """One of its files, or one that a `runs:/` address names. False if there is none."""

    def open_without_graphs(self, version: Version) -> Engine:
        """One that another release exported."""


class Served:
    """`current` is the engine and its version's name. A request keeps the one that it began with."""

    def __init__(self, engine: Engine, version: str) -> None:
        self.current, self.registry_up = (engine, version), True

    def follow(self, seconds: float, stopped: threading.Event, workers: Executor) -> None:
        """A folder's never changes."""


def version_of(export: Path) -> str:
    return str(read_manifest(export)["version"])


class Followed(Served):
    def __init__(self, registry: Registry, open_export: Callable[[Path], Engine]) -> None:
        self.registry, self.open_export = registry, open_export
        self.held = registry.look_up()
        super().__init__(self._open(self.held), self.held.number)
        self._announce()

    def follow(self, seconds: float, stopped: threading.Event, workers: Executor) -> None:
        """A new version is tried by one of the `workers`, so that it takes no more memory than a request."""
        failed = dict[Version, float]()  # and when
        while not stopped.wait(seconds):
            try:
                version, self.registry_up = self.registry.look_up(), True
            except Exception as error:  # whatever went wrong, the engine at hand still draws
                if self.registry_up:
                    log.warning("Still serving version %s. %s", self.held.number, error)
                self.registry_up = False
                continue
            waited = time.monotonic() - failed.get(version, -math.inf)
            if version != self.held and waited > POLLS_TO_A_RETRY * seconds:
                try:
                    workers.submit((engine := self._open(version)).warm_up).result()
                    self.current, self.held = (engine, version.number), version
                    self._announce()
                except Exception as error:
                    failed[version] = time.monotonic()
                    log.warning("Version %s will not load. %s", version.number, error)

    def _open(self, version: Version) -> Engine:
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            if self._download(version, folder := Path(scratch)):
                return self.open_export(folder)
        return self.registry.open_without_graphs(version)

    def _announce(self) -> None:
        log.info("Serving version %s of %s.", self.held.number, self.held.name)

    def _download(self, version: Version, folder: Path) -> bool:
        self.registry.download(version, f"onnx/{MANIFEST}", folder / MANIFEST)
        if not can_open(folder):
            return False
        manifest = read_manifest(folder)
        places = {name: f"onnx/{name}" for name in manifest["files"]}
        if manifest["shared_encoder"] and self.registry.download(
            version, "onnx/encoder.json", shared := folder / "shared"
        ):
            places[ENCODER] = json.loads(shared.read_bytes())[ENCODER]
        for name, place in places.items():
            if not (file := (folder / name).resolve()).is_relative_to(folder.resolve()):
                raise PolystyleError(f"Its {MANIFEST} is damaged.")
            file.parent.mkdir(exist_ok=True)
            if (
                not self.registry.download(version, place, file)
                or sha256(file) != manifest["files"][name]["sha256"]
            ):
                raise PolystyleError(f"Its onnx/{name} is missing or damaged.")
        return True
