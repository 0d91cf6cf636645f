"""A night on which one picture is replaced, beside the full run before it.

python benchmarks/night.py STYLES NEW_PICTURE [local|kfp]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from polystyle.runtime.media import pictures

GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")


def main(styles: Path, new: Path, runner: str) -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # never a team's
    with TemporaryDirectory() as project:

        def call(*words: str | Path) -> float:
            started = time.monotonic()
            subprocess.run(words, cwd=project, check=True, capture_output=True)
            return time.monotonic() - started

        def night() -> float:
            for command in (["init"], ["add", "data"], ["commit", "--message=Paint"]):
                call(*GIT, *command)
            return call("polystyle", "pipeline", "run", "--runner", runner)

        files = pictures.files_in(shutil.copytree(styles, Path(project) / "data" / "styles"))
        # So that downloads and tracing are not timed.
        call(
            "polystyle",
            "run",
            new.resolve(),
            "--out=first",
            "--set=finetune.steps=1",
            "--set=register.name=first",
        )
        full = night()
        call("polystyle", "registry", "promote", "--reason=to be compared with")
        shutil.copyfile(new, files[0])
        changed = night()
    print(f"{len(files)} styles: {full:.0f} s, then {changed:.0f} s, which is {changed / full:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] if sys.argv[3:] else "local")
