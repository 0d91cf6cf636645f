"""Reading from S3. boto3's own variables and files say where and as whom."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from polystyle.components.system import extras
from polystyle.components.system.credentials import cause_of, without_credentials
from polystyle.runtime.errors import PolystyleError, UsageError

SCHEME = "s3://"
ATTEMPTS, PARALLEL = 6, 8


def is_address(text: str) -> bool:
    return text[: len(SCHEME)].lower() == SCHEME


class Location(NamedTuple):
    bucket: str
    key: str  # with no slash at either end

    @classmethod
    def parse(cls, address: str) -> Location:
        bucket, _, key = address[len(SCHEME) :].partition("/")
        if not bucket or {"@", ":"} & set(bucket) or ".." in (bucket, *key.split("/")):
            raise UsageError(
                f"'{without_credentials(address)}' should read s3://BUCKET/PATH. "
                "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return cls(bucket, key.strip("/"))

    def __str__(self) -> str:
        return f"{SCHEME}{self.bucket}/{self.key}"

    @property
    def prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def under(self, copies: Path) -> Path:
        return copies / self.bucket / self.key


@contextmanager
def connect(location: Location) -> Iterator[Any]:
    """A client that retries with back-off, and whose failures come out as messages."""
    extras.require("s3")
    import boto3
    from boto3.exceptions import Boto3Error
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    config = Config(
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS}, connect_timeout=10
    )
    try:
        yield boto3.Session().client("s3", config=config)
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise PolystyleError(
            f"S3 failed at {location}: {cause_of(error)}\n"
            "Check the address, AWS_ENDPOINT_URL and your keys, which must be allowed to list too. "
            "Then run the same command again."
        ) from error


def keys(client: Any, bucket: str, prefix: str, depth: int | None = None) -> Iterator[str]:
    """The keys with this prefix, through at most `depth` levels of folders."""
    levels = {} if depth is None else {"Delimiter": "/"}
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix, **levels)
    for page in pages:
        # A key that ends in a slash only marks a folder.
        yield from (one["Key"] for one in page.get("Contents", []) if not one["Key"].endswith("/"))
        for folder in page.get("CommonPrefixes", []) if depth else []:
            yield from keys(client, bucket, folder["Prefix"], depth and depth - 1)


def download(address: str, copies: Path, depth: int = 0) -> Path:
    """Copies a folder's files, or one file with its landmarks and labels, and returns where they are."""
    location = Location.parse(address)
    with connect(location) as client:
        wanted = list(keys(client, location.bucket, location.prefix, depth))
        if not wanted:
            stem = location.key.removesuffix(PurePosixPath(location.key).suffix)
            near = list(keys(client, location.bucket, stem, 0))
            if location.key not in near:
                raise UsageError(f"{address}: there is no such file or folder. Check the address.")
            marks = (f"{stem}.face.", f"{location.key}.face.")
            wanted = [key for key in near if key == location.key or key.startswith(marks)]
            labels = PurePosixPath(location.key).with_name("skin.y").as_posix()
            wanted += keys(client, location.bucket, labels, 0)

        def copy(key: str) -> None:
            file = Location.parse(f"{SCHEME}{location.bucket}/{key}").under(copies)
            file.parent.mkdir(parents=True, exist_ok=True)
            client.download_file(location.bucket, key, str(file))

        with ThreadPoolExecutor(PARALLEL) as pool:
            list(pool.map(copy, wanted))
    return location.under(copies)
