"""Reaching MLflow: the store, its experiments, and the models registered in it."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from polystyle.model.errors import PolystyleError, UsageError

LOCAL_STORE = Path(".polystyle")
logging.getLogger("mlflow").setLevel(logging.WARNING)


def store_address() -> str:
    return (
        os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{LOCAL_STORE.resolve() / 'mlflow.db'}"
    )


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def is_local() -> bool:
    return not os.environ.get("MLFLOW_TRACKING_URI")


@contextmanager
def connect() -> Iterator[MlflowClient]:
    """A client whose failures come out as messages."""
    address = store_address()
    try:
        if is_local():
            LOCAL_STORE.mkdir(exist_ok=True)
            (LOCAL_STORE / ".gitignore").write_text("*\n")
            with FileLock(LOCAL_STORE / "lock"):  # two first runs must not both create the tables
                client = MlflowClient(address, address)
        else:
            client = MlflowClient(address)
        yield client
    except (MlflowException, SQLAlchemyError) as error:
        cause = " ".join(str(error).split())[:300]
        raise PolystyleError(
            without_credentials(
                f"MLflow at {address} failed: {cause}\nCheck MLFLOW_TRACKING_URI and the store."
            )
        ) from error


def experiment_id(client: MlflowClient, name: str) -> str:
    if (experiment := client.get_experiment_by_name(name)) is None:
        # A server places artifacts itself. A database file would put them in the working folder.
        database = store_address().partition("sqlite:///")[2]
        location = (Path(database).resolve().parent / "artifacts").as_uri() if database else None
        return str(client.create_experiment(name, location))
    if experiment.lifecycle_stage != "active":
        raise PolystyleError(
            f"The MLflow experiment '{name}' is deleted. Restore it, or set register.experiment."
        )
    return str(experiment.experiment_id)


def download_model(address: str, folder: Path) -> Path:
    """Fetches `models:/NAME@ALIAS` or `models:/NAME/VERSION`, and returns its model folder."""
    parts = re.fullmatch(r"models:/([^/@]+)(?:@([\w-]+)|/(\d+))", address)
    if not parts:
        raise UsageError(f"'{address}' should read models:/NAME@ALIAS or models:/NAME/VERSION.")
    if is_local() and not LOCAL_STORE.exists():
        raise UsageError(
            f"There is no registry in {Path.cwd()}. Go where you trained, or set MLFLOW_TRACKING_URI."
        )
    name, alias, number = parts.groups()
    with connect() as client:
        try:
            version = (
                client.get_model_version_by_alias(name, alias)
                if alias
                else client.get_model_version(name, number)
            )
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise UsageError(
                f"The registry has no {address}. A new run is {name}@candidate."
            ) from error
        source = f"{version.source}/model"
        return Path(download_artifacts(source, dst_path=str(folder), tracking_uri=store_address()))
