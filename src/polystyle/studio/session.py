"""The model that the studio draws with. Each added style makes a new one, in a folder of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from itertools import count
from logging import getLogger
from pathlib import Path

import gradio as gr
from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup, model_folders
from polystyle.model.io import checksums
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.errors import NoFaceError, PictureError, PolystyleError
from polystyle.runtime.faces.frame import Frame
from polystyle.tasks.drawing import engine_for

log = getLogger(__name__)


class StudioSession:
    def __init__(self, address: str, out: Path, settings: Settings) -> None:
        self.given, self.out, self.settings = address, out, settings
        self.follow_the_alias()

    def follow_the_alias(self) -> None:
        """In between, a style is added to the version that is on show, wherever its alias has moved."""
        self.base = self.given
        if self.given.startswith("models:"):
            with lookup.existing_store() as client:
                version = lookup.find(client, self.given)
            self.base = f"models:/{version.name}/{version.version}"
        self.open()

    def open(self) -> None:
        """The given model, or the last that the studio has grown from it."""
        with model_folders.located(self.base) as folder:
            stylizer, line = Stylizer.load(folder), checksums.of_path(folder / "model.json")[:8]
        places = (self.out / f"{line}-{number}" for number in count(1))
        address = self.base
        while ((place := next(places)) / "model.json").exists():
            address = str(place)
        if address != self.base:
            log.info("Opening %s, which has the styles that were added here.", address)
            stylizer = Stylizer.load(Path(address))
        self.stylizer, self.engine = stylizer, engine_for(stylizer, self.settings)
        self.address, self.next_folder = address, place

    def frames(self, picture: Image.Image) -> list[Frame]:
        """Largest first. There may be none."""
        try:
            return self.engine.framer.frames(picture, None)[0]
        except NoFaceError:
            return []


@contextmanager
def told() -> Iterator[None]:
    """Shows a failure on the page. Gradio would read its message as HTML."""
    try:
        yield
    except (PolystyleError, OSError) as error:
        lead = "The picture cannot be used: " * isinstance(error, PictureError)
        text = escape(lead + str(error)).replace("\n", "<br>")
        raise gr.Error(text, title="That did not work", print_exception=False) from None


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def note_of(error: gr.Error) -> str:
    """`told` has escaped it."""
    return f'<p class="note fail">{error.message}</p>'
