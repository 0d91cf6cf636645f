"""A lock in the registry itself, which is all that two machines have in common.

MLflow cannot move an alias on a condition, but it does refuse a second model of one name.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from polystyle.components.registry import tracking
from polystyle.model.io import checksums

STALE_SECONDS = 60  # a holder makes a handful of calls; one that takes this long has died


@contextmanager
def locked(client: MlflowClient, subject: str) -> Iterator[None]:
    name, own = f"polystyle-lock-{checksums.of_values(subject)[:12]}", uuid4().hex
    seen, since = None, time.monotonic()
    while True:
        with tracking.unless_it_exists():
            client.create_registered_model(name, description=own)
        if (holder := _holder(client, name)) == own:
            break
        if holder != seen:
            seen, since = holder, time.monotonic()
        elif holder and time.monotonic() - since > STALE_SECONDS:
            with locked(client, holder):  # or two waiters could each break the other's new lock
                _release(client, name, holder)
        time.sleep(0.2)
    try:
        yield
    finally:
        with suppress(MlflowException):  # if the store is gone, the lock goes stale
            _release(client, name, own)


def _holder(client: MlflowClient, name: str) -> str | None:
    try:
        return str(client.get_registered_model(name).description)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def _release(client: MlflowClient, name: str, holder: str) -> None:
    if _holder(client, name) == holder:
        client.delete_registered_model(name)
