"""From a model's address to its folder on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polystyle.components.storage import s3
from polystyle.model.io.manifests import read_json
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.errors import UsageError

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


def load(address: str) -> Stylizer:
    with located(address) as folder:
        return Stylizer.load(folder)


def refuse_to_replace_prior(base: str, out: Path) -> None:
    if out.resolve() == Path(base).resolve():
        raise UsageError("Models may rely on that prior as it is. Choose another --out.")


def read_for(model: str, out: Path) -> tuple[Stylizer, dict[str, Any]]:
    """A model and its training's record, from which another is to be made in `out`."""
    with located(model) as folder:
        if folder.resolve() == out.resolve():
            raise UsageError(
                "The result is a new model, so that the old one is safe. Choose another --out."
            )
        stylizer, training = Stylizer.load(folder), read_json(folder / "model.json")["training"]
    return stylizer, training
