"""A new project: the settings, the DVC stages, and pictures to start from."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from logging import getLogger
from pathlib import Path

from polystyle.components.config.resolving import to_yaml
from polystyle.components.config.settings import Settings
from polystyle.components.media.finders import open_finder
from polystyle.components.storage.sources import PROJECTS
from polystyle.components.system.templating import render
from polystyle.pipelines import dvc_stages
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import copy_into_place, write_whole

log = getLogger(__name__)
IGNORED = ("/out/", "/.polystyle/", "/dvc_plots/")


def create(folder: Path, settings: Settings, pipeline: str = "styles") -> bool:
    """Returns whether git and DVC were there to be set up. It overwrites nothing."""
    stages, places = (
        dvc_stages.definition(settings, pipeline, in_checkout=False),
        PROJECTS[pipeline],
    )
    if settings.align.finder == "auto":  # or one night's network fault would change every crop
        align = settings.align.model_copy(update={"finder": open_finder("auto").name})
        settings = settings.model_copy(update={"align": align})
        log.info("params.yaml sets align.finder to %s, so that all runs crop alike.", align.finder)
    files = {
        "params.yaml": to_yaml(settings, pipeline),
        "dvc.yaml": dvc_stages.to_yaml(stages),
    }
    pictures = {places[kind]: demo for kind, demo in dvc_stages.DEMOS.items() if kind in places}
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Choose a folder.")
    for name in (name for name in files if (folder / name).exists()):
        raise UsageError(f"{folder / name} exists already. Choose another folder.")
    if not (folder / "README.md").exists():
        files["README.md"] = render(__file__, "project.md", fusing=pipeline == "fusion")
    for name, text in files.items():
        write_whole(folder / name, text.encode())
    new = [place for place in pictures if not any(folder.glob(f"{place}*"))]
    for place in new:
        copy_into_place(pictures[place], folder / place)
    with (folder / ".gitignore").open("a") as file:
        file.write("".join(f"\n{line}" for line in IGNORED) + "\n")
    if not (shutil.which("git") and find_spec("dvc")):
        return False
    _start_versioning(folder, new)
    return True


def _start_versioning(folder: Path, pictures: list[str]) -> None:
    def call(*words: str, check: bool = True) -> str:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise PolystyleError(
                f"The files are written, but git or DVC failed: {done.stderr.strip()}"
            )
        return done.stdout.strip()

    dvc, depth = (
        (sys.executable, "-P", "-m", "dvc"),
        call("git", "rev-parse", "--show-prefix", check=False),
    )
    if not depth:
        call("git", "init", "--quiet", "--initial-branch=main")
    else:
        log.warning(
            "Scheduled runs need a project at its repository's root. `dvc repro` works here."
        )
    if not (folder / ".dvc").exists():
        call(*dvc, "init", "--quiet", *["--subdir"] * bool(depth))
        call(*dvc, "config", "core.analytics", "false")
    if pictures:
        call(*dvc, "add", "--quiet", *pictures)
