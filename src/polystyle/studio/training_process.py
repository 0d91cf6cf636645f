"""Learning a style in a process of its own, which can be stopped, and leaves the page its threads."""

from collections.abc import Iterator
from pathlib import Path

import torch

from polystyle.components.config.settings import AlignSettings, Settings
from polystyle.components.system import processes, progress
from polystyle.runtime.errors import PolystyleError
from polystyle.tasks.library import add_styles


class TrainingProcess:
    def __init__(self, face: Path, model: str, out: Path, settings: Settings) -> None:
        """`face` is aligned, and named after its style."""
        self.face, self.cancelled, threads = str(face), False, torch.get_num_threads()
        self.helper = processes.Helper(_learn, self.face, model, out, settings, threads=threads)

    def cancel(self) -> None:
        self.cancelled = True
        self.helper.kill()

    def progress(self) -> Iterator[float]:
        """Shares of the training, until it ends or is cancelled."""
        with self.helper:
            try:
                yield from self.helper.messages()
            except (PolystyleError, OSError) as error:
                if not self.cancelled:
                    raise PolystyleError(str(error).replace(self.face, "The painting")) from None


def _learn(face: str, model: str, out: Path, settings: Settings) -> float:
    def tell(label: str, done: int, total: int) -> None:
        if label.startswith("training"):
            processes.tell(done / total)

    progress.watchers.append(tell)
    aligned = settings.model_copy(update={"align": AlignSettings(aligned=True)})
    add_styles([face], model, out, aligned, None)
    return 1
