"""Looking over this machine and this project. It changes nothing, and downloads nothing."""

import os
import shutil
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from polystyle.components.config.settings import Settings
from polystyle.components.storage import s3, working_copies
from polystyle.components.system import extras
from polystyle.components.system.credentials import without_credentials
from polystyle.model import prior as priors
from polystyle.model.ops import hardware
from polystyle.model.weights import fetch, records
from polystyle.runtime.errors import PolystyleError
from polystyle.tasks.weights import for_a_run

GIGABYTE, FREE_DISK = 10**9, 3
USES = {
    "dvc": "versioned data",
    "kubeflow": "clusters",
    "s3": "s3:// addresses",
}


class Diagnosis(NamedTuple):
    state: Literal["ok", "note", "problem"]
    subject: str
    text: str  # with what to do, unless it is ok


def device(settings: Settings) -> Iterator[Diagnosis]:
    chosen = settings.torch_device
    text = f"{hardware.describe(chosen)}, training in {hardware.choose_precision(chosen, 'auto')}."
    if chosen.type == "cpu" and settings.device == "auto" and shutil.which("nvidia-smi"):
        yield Diagnosis("note", "device", f"{text} {hardware.gpu_fault()}")
    elif chosen.type == "cpu" and priors.describe(settings.prior).size > 256:
        yield Diagnosis(
            "note", "device", f"{text} That is slow for this prior: use a GPU, or mini."
        )
    else:
        yield Diagnosis("ok", "device", text)


def disk(_: Settings) -> Iterator[Diagnosis]:
    if (free := shutil.disk_usage(".").free / GIGABYTE) < FREE_DISK:
        yield Diagnosis(
            "problem", "disk", f"{free:.1f} GB are free here. Make room for {FREE_DISK}."
        )
    elif not os.access(".", os.W_OK):
        yield Diagnosis("problem", "disk", "This folder cannot be written. Work in another.")
    else:
        yield Diagnosis("ok", "disk", f"{free:.0f} GB are free here.")


def weights(settings: Settings) -> Iterator[Diagnosis]:
    from huggingface_hub.constants import HF_HUB_OFFLINE

    for record in for_a_run(settings.prior, with_fid=False):
        if record is records.YUNET and settings.align.finder == "builtin":
            continue
        size = f" ({record.download_size / 1e6:.3g} MB)" if record.download_size else ""
        remedy = (
            f"`polystyle weights fetch {record.name} --out DIR`, and set POLYSTYLE_WEIGHTS to DIR."
        )
        if file := fetch.find(record):
            yield Diagnosis("ok", record.name, str(file))
        elif HF_HUB_OFFLINE:
            yield Diagnosis(
                "problem", record.name, f"Missing, and offline. Elsewhere, run {remedy}"
            )
        else:
            yield Diagnosis(
                "note", record.name, f"The first run downloads it{size}. Or run {remedy}"
            )


def registry(settings: Settings) -> Iterator[Diagnosis]:
    from polystyle.components.registry import lookup, tracking

    name, address = settings.registration.name, without_credentials(tracking.store_address())
    if tracking.is_unmade():
        advice = "The first run makes one here. To share one, set MLFLOW_TRACKING_URI."
        yield Diagnosis("note", "registry", f"There is none yet. {advice}")
        return
    with lookup.existing_store() as client:
        champion = lookup.named(client, name, lookup.CHAMPION)
        tracking.reach_artifacts(client, settings.registration.experiment)
    if champion:
        yield Diagnosis("ok", "registry", f"{address}. The champion is version {champion.version}.")
    else:
        advice = "Make one with `polystyle registry promote`."
        yield Diagnosis("note", "registry", f"{address} has no champion of {name}. {advice}")


def data(_: Settings) -> Iterator[Diagnosis]:
    if not ((here := Path()) / ".dvc").is_dir():
        yield Diagnosis("note", "data", "This is no DVC project. `polystyle init DIR` makes one.")
        return
    extras.require("dvc")
    address = None
    try:
        yield from (Diagnosis("note", "data", one) for one in working_copies.uncommitted(here))
        if not (address := working_copies.remote_of(here)):
            advice = "Run `dvc remote add --default store URL`."
            yield Diagnosis("note", "data", f"DVC has no remote. {advice}")
            return
        if s3.is_address(address):
            _list_remote(s3.Location.parse(address))
        lacking = working_copies.unpushed(here)
    except Exception as error:  # DVC passes on whatever its remote's client raises
        advice = "Check .dvc/config, the endpoint and your keys."
        raise PolystyleError(f"{address or 'DVC'} failed: {error}. {advice}") from error
    said = f"DVC's remote is {without_credentials(address)}."
    if lacking:
        yield Diagnosis("problem", "data", f"{said} It lacks some of the pictures. Run `dvc push`.")
    else:
        yield Diagnosis("ok", "data", said)


def _list_remote(place: s3.Location) -> None:
    """Through DVC, which may have an endpoint and keys of its own. To it a missing bucket is an empty one."""
    from dvc.repo import Repo

    with Repo() as project:
        store = project.cloud.get_remote().fs.fs
        store.call_s3("list_objects_v2", Bucket=place.bucket, Prefix=place.prefix, MaxKeys=1)


def libraries(_: Settings) -> Iterator[Diagnosis]:
    for extra in (extra for extra in USES if not find_spec(extras.MODULES[extra])):
        yield Diagnosis("note", extra, f"For {USES[extra]}, install 'polystyle[{extra}]'.")
    if not shutil.which("git"):
        yield Diagnosis("note", "git", "DVC and scheduled runs need it. Install it.")


CHECKS: tuple[Callable[[Settings], Iterator[Diagnosis]], ...] = (
    device, disk, weights, registry, data, libraries,
)  # fmt: skip


def examine(choose: Callable[[], Settings]) -> Iterator[Diagnosis]:
    try:
        settings = choose()
        yield Diagnosis("ok", "settings", f"The prior is {settings.prior}.")
    except PolystyleError as error:
        settings = Settings()
        yield Diagnosis("problem", "settings", str(error))
    for check in CHECKS:
        try:
            yield from check(settings)
        except (PolystyleError, OSError, ImportError) as error:
            yield Diagnosis(
                "problem", check.__name__, without_credentials(" ".join(str(error).split()))
            )
