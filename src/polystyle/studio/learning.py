"""Learning a style in a process of its own, which can be stopped, and outlasts the page that began it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import torch
from PIL import Image

from polystyle.components.config.settings import AlignSettings, Settings
from polystyle.components.system import processes, progress
from polystyle.runtime.errors import PolystyleError
from polystyle.studio.session import StudioSession
from polystyle.tasks.library import add_styles


class Learning:
    def __init__(self, session: StudioSession, face: Image.Image, name: str) -> None:
        """`face` is aligned."""
        self.session, self.name, self.model = session, name, session.current
        self.state, self.share, self.message = "learning", 0.0, ""
        self.scratch, self.cancelled = TemporaryDirectory(), False
        face.save(file := Path(self.scratch.name) / f"{name}.png", compress_level=1)
        given = (str(file), self.model.address, self.model.next_folder, session.settings)
        self.helper = processes.Helper(_learn, *given, threads=torch.get_num_threads())
        self.watcher = Thread(target=self._watch, args=(str(file),), daemon=True)
        self.watcher.start()

    def cancel(self) -> None:
        self.cancelled = True
        self.helper.kill()
        self.watcher.join()

    def _watch(self, file: str) -> None:
        state, message = "failed", "Learning stopped unexpectedly."
        try:
            with self.scratch, self.helper:
                try:
                    for share in self.helper.messages():
                        self.share = share
                except (PolystyleError, OSError) as error:
                    message = str(error).replace(file, "The painting")
            if ((folder := self.model.next_folder) / "model.json").exists():
                state, message = "done", f"Added {self.name}. The model is saved as {folder}."
                if self.session.current.base == self.model.base:
                    self.session.open(self.model.base)
                else:
                    message += " It is not on the Draw tab, which has gone on to another version."
            elif self.cancelled:
                state, message = "cancelled", "Cancelled. Nothing was added."
        finally:
            self.message, self.state = message, state


def _learn(face: str, model: str, out: Path, settings: Settings) -> float:
    def tell(label: str, done: int, total: int) -> None:
        if label.startswith("training"):
            processes.tell(done / total)

    progress.watchers.append(tell)
    aligned = settings.model_copy(update={"align": AlignSettings(aligned=True)})
    add_styles([face], model, out, aligned, None)
    return 1
