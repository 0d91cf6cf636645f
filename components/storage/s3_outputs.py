"""Writing results to S3: one writer at a time."""

import json
import mimetypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from polystyle.components.storage import s3
from polystyle.components.storage.overwriting import LISTING, OWN, replaceable
from polystyle.components.storage.s3 import Location
from polystyle.model.io.tensor_files import MARK
from polystyle.runtime.batches import Files, require_marked, save
from polystyle.runtime.errors import PolystyleError

log = getLogger(__name__)

LOCK = f"{OWN}/lock"

# A writer renews its lock this often. One that stays unchanged for longer has lost its writer.
RENEW_SECONDS, STALE_SECONDS = 5, 30


def check_destination(address: str) -> None:
    location = Location.parse(address)
    with s3.connect(location) as client:
        _earlier_files(client, location, set())


def publish(folder: Path, address: str) -> None:
    """Puts a run's folder in place of an earlier run's. The listing says when it is whole."""
    location = Location.parse(address)
    files = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    with s3.connect(location) as client, _locked(client, location) as lost:

        def put_listing(names: set[str], whole: bool) -> None:
            content = json.dumps({"kind": "run", "whole": whole, "files": sorted(names)})
            client.put_object(Bucket=location.bucket, Key=location.prefix + LISTING, Body=content)

        _earlier_files(client, location, set())  # another may have written here since the run began
        earlier = _earlier_files(client, location, files)
        put_listing(earlier | files, whole=False)
        for name in sorted(files):
            extra = {"ContentType": _content_type(name)}
            client.upload_file(str(folder / name), location.bucket, location.prefix + name, extra)
            if lost.is_set():
                raise PolystyleError(
                    f"The lock on {location} was lost. Run the same command again."
                )
        for name in earlier - files:
            client.delete_object(Bucket=location.bucket, Key=location.prefix + name)
        put_listing(files, whole=True)


def write_files(client: Any, location: Location, files: Files) -> int:
    """Writes one picture's results. Returns how many objects they replaced, which must bear our mark."""
    heads = {f"{location}/{name}": _head(client, location, name) for name in files}
    replaced = require_marked(
        {name: MARK.items() <= head["Metadata"].items() for name, head in heads.items() if head}
    )
    for name, content in files.items():
        with TemporaryDirectory() as scratch:
            save(content, file := Path(scratch) / "result")
            details = {"Metadata": MARK, "ContentType": _content_type(name)}
            client.upload_file(str(file), location.bucket, location.prefix + name, details)
    return replaced


def _content_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


def _earlier_files(client: Any, location: Location, fresh: set[str]) -> set[str]:
    def read(name: str) -> Any:
        stored = client.get_object(Bucket=location.bucket, Key=location.prefix + name)
        return json.load(stored["Body"])

    keys = s3.keys(client, location.bucket, location.prefix)
    return replaceable(
        location, "run", {k.removeprefix(location.prefix) for k in keys}, read, fresh
    )


def _head(client: Any, location: Location, name: str) -> dict[str, Any] | None:
    try:
        return dict(client.head_object(Bucket=location.bucket, Key=location.prefix + name))
    except client.exceptions.ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
            return None
        raise


@contextmanager
def _locked(client: Any, location: Location) -> Iterator[threading.Event]:
    """Holds a lease by conditional writes. The event is set if it could not be renewed."""
    lock = {"Bucket": location.bucket, "Key": location.prefix + LOCK}

    def write(replacing: str | None) -> str | None:
        condition = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
        try:
            return str(client.put_object(**lock, Body=uuid4().hex, **condition)["ETag"])
        except client.exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if status in (409, 412) or (status == 404 and replacing):  # else there is no bucket
                return None
            raise

    seen, since = None, time.monotonic()
    while not (held := write(seen if time.monotonic() - since > STALE_SECONDS else None)):
        if (current := (_head(client, location, LOCK) or {}).get("ETag")) != seen:
            if seen is None:
                log.info("Waiting for another run to finish writing to %s.", location)
            seen, since = current, time.monotonic()
        time.sleep(0.5)

    finished, lost = threading.Event(), threading.Event()

    def renew(tag: str | None) -> None:
        try:
            while tag and not finished.wait(RENEW_SECONDS):
                tag = write(tag)
        except Exception:  # the writer meets the same fault, and reports it
            tag = None
        if not tag:
            lost.set()

    renewer = threading.Thread(target=renew, args=[held], daemon=True)
    renewer.start()
    try:
        yield lost
    finally:
        finished.set()
        renewer.join()
        if not lost.is_set():
            client.delete_object(**lock)
