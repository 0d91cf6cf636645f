"""Reaching MLflow: the store and its experiments."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import list_artifacts
from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from polystyle.components.registry import store_files
from polystyle.components.system.credentials import cause_of, without_credentials
from polystyle.runtime.errors import PolystyleError

LOCAL_STORE = Path(".polystyle")
logging.getLogger("mlflow").setLevel(logging.WARNING)
# It prints a traceback for each error that it then raises.
logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)
# MLflow passes on what the artifact store's own client raises.
_ARTIFACT_CLIENTS = ("boto3", "botocore", "s3transfer", "urllib3")
_SHARED_DATABASES = ("postgresql", "mysql", "mssql")


def store_address() -> str:
    return (
        os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{LOCAL_STORE.resolve() / 'mlflow.db'}"
    )


def is_local() -> bool:
    return not os.environ.get("MLFLOW_TRACKING_URI")


def is_unmade() -> bool:
    """Whether the store is the working folder's own, and no run has made it yet."""
    return is_local() and not (LOCAL_STORE / "mlflow.db").exists()


def _database() -> Path | None:
    file = store_address().partition("sqlite:///")[2]
    return Path(file).resolve() if file else None


@contextmanager
def connect(creating: bool = True) -> Iterator[MlflowClient]:
    """A client whose failures come out as messages."""
    address = store_address()
    if re.fullmatch(r"[\w.-]+:[0-9]+/?", address):
        raise PolystyleError(f"MLFLOW_TRACKING_URI lacks its scheme. Set it to http://{address}")
    try:
        if is_local() and not creating:
            client = MlflowClient(address, address)
        elif is_local():
            LOCAL_STORE.mkdir(exist_ok=True)
            (LOCAL_STORE / ".gitignore").write_text("*\n")
            with FileLock(LOCAL_STORE / "lock"):  # two first runs must not both create the tables
                store_files.create_whole(LOCAL_STORE.resolve() / "mlflow.db")
                client = MlflowClient(address, address)
        else:
            client = MlflowClient(address)
        if database := _database():
            store_files.follow_move(database, is_local())
        yield client
    except Exception as error:
        ours = isinstance(
            error, MlflowException | SQLAlchemyError | RequestException | sqlite3.Error
        )
        if not ours and not type(error).__module__.startswith(_ARTIFACT_CLIENTS):
            raise
        raise PolystyleError(
            f"MLflow at {without_credentials(address)} failed: {cause_of(error)}\n"
            "Check MLFLOW_TRACKING_URI, the server and its artifact store. Then try again."
        ) from error


def experiment_id(client: MlflowClient, name: str) -> str:
    experiment, dialect = client.get_experiment_by_name(name), re.split("[+:]", store_address())[0]
    if dialect in _SHARED_DATABASES and not (
        experiment and _is_remote(experiment.artifact_location)
    ):
        raise PolystyleError(
            "MLFLOW_TRACKING_URI names a database, so MLflow would keep the model's files on this "
            "machine alone. Give the http address of an MLflow server on that database."
        )
    if experiment is None:
        # A server places artifacts itself. A database file would put them in the working folder.
        database = _database()
        with unless_it_exists():
            client.create_experiment(name, database and (database.parent / "artifacts").as_uri())
        experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage != "active":
        raise PolystyleError(
            f"The MLflow experiment '{name}' is deleted. Restore it, or set register.experiment."
        )
    return str(experiment.experiment_id)


def reach_artifacts(client: MlflowClient, experiment: str) -> None:
    """A server answers well enough while the bucket behind it is wrong."""
    if found := client.get_experiment_by_name(experiment):
        list_artifacts(f"{found.artifact_location}/none", tracking_uri=store_address())


def _is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file:")


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """For making what another run may have made a moment before."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
