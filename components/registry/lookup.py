"""Finding versions in the registry, and fetching what they hold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from polystyle.components.registry import tracking
from polystyle.runtime.errors import UsageError

CANDIDATE, CHAMPION = "candidate", "champion"
NAME = r"\w[\w .-]{0,199}"
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


@contextmanager
def existing_store() -> Iterator[MlflowClient]:
    """For reading: it does not start a new store in the working folder."""
    if tracking.is_unmade():
        raise UsageError(
            f"There is no registry in {Path.cwd()}. Go where you trained, or set MLFLOW_TRACKING_URI."
        )
    with tracking.connect(creating=False) as client:
        yield client


def named(client: MlflowClient, name: str, which: str) -> ModelVersion | None:
    """The version with this number or alias."""
    try:
        if which.isdecimal():
            return client.get_model_version(name, which)
        return client.get_model_version_by_alias(name, which)
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        return None


def find(client: MlflowClient, given: str, name: str = "") -> ModelVersion:
    """`given` is `models:/NAME@ALIAS` or `models:/NAME/VERSION`; with `name`, also `3` or an alias."""
    short = name and re.fullmatch(r"v?([0-9]{1,9})|@?([\w-]+)", given)
    full = re.fullmatch(r"models:/([^/@]+)(?:@([\w-]+)|/([0-9]{1,9}))", given)
    if full:
        name, which = full[1], full[2] or full[3]
    elif short:
        which = short[1] or short[2]
    else:
        raise UsageError(f"'{given}' should read models:/NAME@ALIAS or models:/NAME/VERSION.")
    if version := named(client, name, which):
        return version
    raise UsageError(
        f"The registry has no models:/{name}{'/' if which.isdecimal() else '@'}{which}. "
        f"A new run is {name}@{CANDIDATE}, and `polystyle registry promote` makes it the champion. "
        "`polystyle registry list` shows them all."
    )


def versions(client: MlflowClient, name: str, **tags: str) -> Iterator[ModelVersion]:
    """Newest first. The tags' values must be our own checksums, not users' text."""
    if not re.fullmatch(NAME, name):
        raise UsageError(
            f"'{name}' is no model name: use letters, digits, spaces, '.', '_' and '-'."
        )
    query = " AND ".join([f"name = '{name}'", *(f"tags.{k} = '{v}'" for k, v in tags.items())])
    token = None
    while True:
        page = client.search_model_versions(query, 200, ["version_number DESC"], token)
        yield from page
        if not (token := page.token):
            return


def last_finished(name: str) -> tuple[ModelVersion | None, list[str]]:
    """Also the runs of newer versions that were deleted: `mlflow gc` takes their files with them."""
    deleted = []
    with tracking.connect() as client:
        for version in (one for one in versions(client, name) if one.run_id):
            try:
                run = client.get_run(version.run_id).info
            except MlflowException as error:
                if error.error_code not in _ABSENT:
                    raise
                run = None
            if not run or run.lifecycle_stage != "active":
                deleted.append(version.run_id)
            elif run.status == "FINISHED":
                return version, deleted
    return None, deleted


def artifacts_of(version: ModelVersion) -> str:
    """The address of its run's."""
    return str(version.source).rpartition("/")[0]


def download_model(version: ModelVersion, folder: Path) -> Path:
    return download_from(f"{version.source}/model", folder)


def download_from(address: str, folder: Path) -> Path:
    return Path(
        download_artifacts(address, dst_path=str(folder), tracking_uri=tracking.store_address())
    )


def download_if_there(address: str, folder: Path) -> Path | None:
    """A file or a folder. Each store has its own error for a missing one, so it is looked for first."""
    parent, _, name = address.rpartition("/")
    if name not in (
        Path(one.path).name for one in list_artifacts(parent, tracking_uri=tracking.store_address())
    ):
        return None
    return download_from(address, folder)


def download(client: MlflowClient, version: ModelVersion, artifact: str, folder: Path) -> Path:
    """One of the artifacts of the version's run."""
    return Path(client.download_artifacts(version.run_id, artifact, str(folder)))
