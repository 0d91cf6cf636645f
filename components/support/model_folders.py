"""From a model's address to its folder on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from polystyle.components.support import s3
from polystyle.model.errors import UsageError

IN_A_RUN = "model"


@contextmanager
def located(address: str) -> Iterator[Path]:
    """`address` is a model's or a run's folder, here or on S3, or a `models:/` address."""
    if address.startswith("models:"):
        from polystyle.components.registry import lookup

        with TemporaryDirectory() as scratch:
            with lookup.existing_store() as client:
                folder = lookup.download_model(lookup.find(client, address), Path(scratch))
            yield folder
    elif s3.is_address(address):
        with TemporaryDirectory() as scratch:
            folder = s3.download(address, Path(scratch))
            if not (folder / "model.json").exists():
                folder = s3.download(f"{address.rstrip('/')}/{IN_A_RUN}", Path(scratch))
            yield folder
    elif (folder := Path(address)).exists():
        yield folder / IN_A_RUN if (folder / IN_A_RUN / "model.json").exists() else folder
    else:
        raise UsageError(f"There is no model folder {folder}. `polystyle run` makes one.")
