"""Learning a style in a process of its own, which can be stopped, and leaves the page its threads."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from polystyle.components.support.settings import Settings
from polystyle.model.errors import PolystyleError


class Apprentice:
    def __init__(self, face: Path, model: str, out: Path, settings: Settings) -> None:
        """`face` is aligned, and named after its style."""
        self.cancelled = False
        order = json.dumps([str(face), model, str(out), settings.as_dict(), os.getpid()])
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, order], stdout=subprocess.PIPE, text=True
        )

    def cancel(self) -> None:
        self.cancelled = True
        self.process.kill()

    def progress(self) -> Iterator[float]:
        """Shares of the training, until it ends or is cancelled."""
        fault = "The training stopped unexpectedly. The terminal that started the studio says why."
        with self.process as process:
            assert process.stdout is not None
            try:
                for said in map(json.loads, process.stdout):
                    if isinstance(said, str):
                        fault = said
                    else:
                        yield said
            except GeneratorExit:
                self.cancel()
                raise
        if process.returncode and not self.cancelled:
            raise PolystyleError(fault)


def _learn(face: str, model: str, out: str, values: dict[str, object], studio: int) -> None:
    from polystyle.components.library import add_styles
    from polystyle.components.support import progress

    def tell(label: str, done: int, total: int) -> None:
        if os.getppid() != studio:
            sys.exit(1)
        if label.startswith("training"):
            print(done / total, flush=True)

    settings = Settings.model_validate(values | {"align": {"aligned": True}})
    progress.watchers.append(tell)
    try:
        own_prior = settings.prior if settings.prior != Settings().prior else None
        add_styles([face], model, Path(out), settings, own_prior)
    except (PolystyleError, OSError) as error:
        print(json.dumps(str(error).replace(face, "The painting")))
        sys.exit(1)


if __name__ == "__main__":
    _learn(*json.loads(sys.argv[1]))
