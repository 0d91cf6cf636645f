"""The model that the studio draws with. Each change of its styles makes a new one, in a folder of its own."""

from itertools import count
from logging import getLogger
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup, model_folders
from polystyle.model.io import checksums
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.engine import Engine
from polystyle.runtime.errors import NoFaceError
from polystyle.runtime.faces.frame import Frame
from polystyle.tasks.drawing import engine_for

log = getLogger(__name__)


class Opened(NamedTuple):
    stylizer: Stylizer
    engine: Engine
    address: str
    base: str  # the model that it was made from here, or else its own address
    added: list[str]
    next_folder: Path


class StudioSession:
    def __init__(self, address: str, out: Path, settings: Settings) -> None:
        self.given, self.out, self.settings = address, out, settings
        self.drawing = Lock()  # two at once would take twice the memory, and be no quicker
        self.open(self.resolved())

    def resolved(self) -> str:
        """The given model, wherever its alias has moved."""
        if not self.given.startswith("models:"):
            return self.given
        with lookup.existing_store() as client:
            version = lookup.find(client, self.given)
        return f"models:/{version.name}/{version.version}"

    def open(self, base: str) -> None:
        """That model, or the last that the studio has made from it."""
        with model_folders.located(base) as folder:
            stylizer, line = Stylizer.load(folder), checksums.of_path(folder / "model.json")[:8]
        places, address, own = (self.out / f"{line}-{n}" for n in count(1)), base, stylizer.names
        while ((place := next(places)) / "model.json").exists():
            address = str(place)
        if address != base:
            log.info("Opening %s, which has the changes that were made here.", address)
            stylizer = Stylizer.load(Path(address))
        added = [name for name in stylizer.names if name not in own]
        self.current = Opened(
            stylizer, engine_for(stylizer, self.settings), address, base, added, place
        )

    def frames(self, picture: Image.Image) -> list[Frame]:
        """Largest first. There may be none."""
        try:
            return self.current.engine.framer.frames(picture, None)[0]
        except NoFaceError:
            return []
