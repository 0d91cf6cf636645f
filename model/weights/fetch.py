"""Getting a verified copy of a file of weights."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from logging import getLogger
from pathlib import Path

from safetensors import safe_open

from polystyle.model.io.checksums import sha256
from polystyle.model.weights import excerpts, inert_pickles
from polystyle.model.weights.records import Weights
from polystyle.runtime.errors import PolystyleError, WeightsUnavailable

log = getLogger(__name__)


def home() -> Path:
    """Where polystyle keeps files for all of a user's projects."""
    return Path(os.environ.get("POLYSTYLE_HOME") or Path.home() / ".local/share/polystyle")


def user_folders() -> list[Path]:
    folder = os.environ.get("POLYSTYLE_WEIGHTS")
    if folder and not Path(folder).is_dir():
        raise PolystyleError(
            f"POLYSTYLE_WEIGHTS names {folder}, which is no folder. Correct or unset it."
        )
    return [Path(folder)] if folder else []


def verify(record: Weights, path: Path) -> Path:
    if fault := _fault(record, path):
        raise PolystyleError(f"{path} is not {record.name}: {fault}. Replace or remove it.")
    return path


def find(record: Weights) -> Path | None:
    """The file if this machine has it, with no network call."""
    for path in (folder / record.local_name for folder in user_folders()):
        if path.exists():
            return verify(record, path)
    downloaded = _downloaded(record)
    return downloaded if downloaded and not _fault(record, downloaded) else None


def _excerpt_file(record: Weights) -> Path:
    return home() / "weights" / f"excerpt-{record.local_name}"


def _downloaded(record: Weights) -> Path | None:
    if record.excerpt and _excerpt_file(record).exists():
        return _excerpt_file(record)
    place: object = home() / "weights" / record.local_name
    if record.on_hub:
        from huggingface_hub import try_to_load_from_cache

        place = try_to_load_from_cache(record.source, record.file, revision=record.revision)
    return Path(place) if isinstance(place, str | Path) and Path(place).exists() else None


def fetch(record: Weights) -> Path:
    """The file, downloaded if this machine lacks it."""
    if path := find(record):
        return path
    if damaged := _downloaded(record):
        _discard(damaged)
    remedy = (
        f"Try again, or run `polystyle weights fetch {record.name} --out DIR` on a machine that "
        "can reach it and set POLYSTYLE_WEIGHTS to that folder."
    )
    try:
        path = _download(record)
    except Exception as error:  # the clients raise many unrelated types for a broken connection
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise WeightsUnavailable(
            f"Could not download {record.name} from {record.source} ({cause}). {remedy}"
        ) from error
    if fault := _fault(record, path):
        _discard(path)
        raise WeightsUnavailable(f"The download of {record.name} was discarded: {fault}. {remedy}")
    return path


def first_available(choices: Sequence[Weights]) -> tuple[Weights, Path]:
    """The first that can be had, saying so when that is not the preferred one."""
    for record, substitute in pairwise(choices):
        try:
            return record, fetch(record)
        except WeightsUnavailable:
            log.warning("%s could not be downloaded; using %s.", record.name, substitute.name)
    return choices[-1], fetch(choices[-1])


def _download(record: Weights) -> Path:
    from huggingface_hub import constants, hf_hub_download

    if constants.HF_HUB_OFFLINE:
        raise ConnectionError("HF_HUB_OFFLINE is set")
    if (size := record.download_size or 0) > 10**7:
        log.info("Downloading %s (%d MB), once.", record.name, size // 10**6)
    if record.excerpt:
        with suppress(excerpts.NoRanges):
            return excerpts.download(record, _excerpt_file(record))
    if record.on_hub:
        # Some set this to years, which overflows in the client's sockets.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
        return Path(hf_hub_download(record.source, record.file, revision=record.revision))
    from torch.hub import download_url_to_file

    path = home() / "weights" / record.local_name
    path.parent.mkdir(parents=True, exist_ok=True)
    download_url_to_file(f"{record.source}/{record.file}", str(path), progress=False)
    return path


def _pin(record: Weights) -> Path:
    return home() / "weights" / f"{record.name}.sha256"


def expected_sha256(record: Weights) -> str | None:
    return record.sha256 or (_pin(record).read_text().strip() if _pin(record).exists() else None)


def _fault(record: Weights, path: Path) -> str | None:
    """What is wrong with the file, if anything."""
    pin, expected = _pin(record), expected_sha256(record)
    if sha256(path) in (expected, record.excerpt and record.excerpt.sha256):
        return None
    with path.open("rb") as file:
        if file.read(256).lstrip().lower().startswith((b"<!doctype", b"<html")):
            return "it is a web page, perhaps a proxy's or a sign-in page"
    if record.excerpt and path.stat().st_size == record.excerpt.size:
        expected = record.excerpt.sha256
    elif record.size and (size := path.stat().st_size) < record.size:
        return f"it is cut off at {size:,} of {record.size:,} bytes"
    if expected:
        return f"its sha256 is {sha256(path)}, not {expected}" + (
            "" if record.sha256 else f" as in {pin}"
        )
    try:
        if record.file.endswith(".safetensors"):
            safe_open(path, "pt")
        else:
            inert_pickles.load_torch(path)
    except Exception:  # a damaged file can raise anything
        return f"it is no whole {record.file.rpartition('.')[2]} file"
    pin.parent.mkdir(parents=True, exist_ok=True)
    pin.write_text(sha256(path))
    log.warning("%s has no checksum on record. Keeping this file's: %s", record.name, sha256(path))
    return None


def _discard(path: Path) -> None:
    path.resolve().unlink()  # the hub's cache holds links to its files
    path.unlink(missing_ok=True)
