"""What DVC knows of a project's folder: its remote, and what a scheduled run would not see."""

import logging
import subprocess
from collections.abc import Iterator
from pathlib import Path


def remote_of(project: Path) -> str | None:
    from dvc.config import Config

    config = Config(str(project / ".dvc"))
    return config["remote"].get(config["core"].get("remote"), {}).get("url")


def uncommitted(project: Path) -> Iterator[str]:
    """Each with its remedy."""
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    if pointers := _pointers(project):
        with Repo(str(project)) as repository:
            for name in repository.status(pointers):
                folder = f"data/{Path(name).stem}"
                yield f"{folder} is not as DVC last saw it. Run `dvc add {folder}`, or `dvc pull`."
    call = ["git", "status", "--porcelain", "--", "params.yaml", "data"]
    if subprocess.run(call, cwd=project, capture_output=True, check=False).stdout:
        yield "params.yaml or data/ has changes that are not committed."


def unpushed(project: Path) -> int:
    """How many files the remote lacks."""
    from dvc.repo import Repo

    if not (pointers := _pointers(project)):
        return 0
    with Repo(str(project)) as repository:
        return sum(
            state in ("new", "missing")
            for state in repository.status(pointers, cloud=True).values()
        )


def _pointers(project: Path) -> list[str]:
    return [str(file.resolve()) for file in sorted(project.glob("data/*.dvc"))]
