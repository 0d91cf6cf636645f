"""What `polystyle serve` serves: any model, by its graphs if it has them. Those need no torch."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from polystyle.components.storage.overwriting import OWN
from polystyle.runtime import graphs
from polystyle.runtime.engine import Engine
from polystyle.runtime.service.following import Followed, Served, Version, version_of

if TYPE_CHECKING:
    from polystyle.components.config.settings import Settings


def served(
    address: str,
    open_export: Callable[[Path], Engine],
    settings: Callable[[], Settings],
    threads: int,
) -> Served:
    """`settings` are for a model that PyTorch has to draw."""
    by_torch = partial(_by_torch, settings=settings, threads=threads)
    if address.startswith("models:"):
        return Followed(_Registry(address, by_torch), open_export)
    folder = Path(address).resolve()
    run = folder.parent if folder.name == "model" else folder
    # Only a run's own graphs are sure to be its model's.
    for export in [folder, *[run / "onnx"] * (run / OWN).exists()]:
        if graphs.can_open(export):
            return Served(open_export(export), version_of(export))
    return Served(*by_torch(address))


def _by_torch(address: str, settings: Callable[[], Settings], threads: int) -> tuple[Engine, str]:
    import torch

    from polystyle.components.registry import model_folders
    from polystyle.model.io import checksums
    from polystyle.model.stylizer import Stylizer
    from polystyle.tasks.drawing import engine_for

    torch.set_num_threads(threads)
    with model_folders.located(address) as model:
        return engine_for(Stylizer.load(model), settings()), checksums.of_path(
            model / "model.json"
        )[:12]


class _Registry:
    """Through MLflow's own client, which reaches any store."""

    def __init__(self, address: str, by_torch: Callable[[str], tuple[Engine, str]]) -> None:
        self.address, self.by_torch = address, by_torch

    def look_up(self) -> Version:
        from polystyle.components.registry import lookup

        with lookup.existing_store() as client:
            found = lookup.find(client, self.address)
        return Version(found.name, str(found.version), found.source)

    def download(self, version: Version, part: str, file: Path) -> bool:
        from polystyle.components.registry import lookup

        with lookup.existing_store(), TemporaryDirectory() as scratch:
            found = (
                lookup.download_from(part, Path(scratch))  # a run's own folder cannot be listed so
                if part.startswith("runs:/")
                else lookup.download_if_there(f"{version.source}/{part}", Path(scratch))
            )
            if found:
                shutil.move(found, file)
        return found is not None

    def open_without_graphs(self, version: Version) -> Engine:
        return self.by_torch(f"models:/{version.name}/{version.number}")[0]
