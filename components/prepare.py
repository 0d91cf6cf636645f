"""Before the steps: turn a request into a plan, and bring its pictures to this machine."""

from pathlib import Path

from polystyle.components.support import revisions, s3
from polystyle.components.support.plans import Plan, Request
from polystyle.components.support.settings import Settings, resolve
from polystyle.components.support.sources import PROJECT, Sources
from polystyle.model.errors import UsageError


def prepare(request: Request, attempt: str, plan: Path, sources: Path) -> None:
    settings, found = (
        resolve(request.preset, None, request.values),
        Sources(sources, request.addresses),
    )
    check_pool(settings, found)
    tracked = {}
    for kind, addresses in request.addresses.items():
        for address in addresses:
            if s3.is_address(address):
                s3.download(address, found.s3_copies, depth=int(kind in ("styles", "targets")))
            elif (pointer := Path(f"{Path(address)}.dvc")).is_file():
                tracked[Path(address).as_posix()] = revisions.dvc_version(
                    pointer.read_bytes(), pointer.name
                )
    found.save()
    Plan(plan, settings, attempt, {"addresses": request.addresses, "dvc": tracked}).save()


def check_pool(settings: Settings, sources: Sources) -> None:
    if sources.addresses.get("pool") and not settings.finetune.detail:
        raise UsageError(
            f"Only the likeness recipe uses other faces. Leave out --pool, or {PROJECT['pool']}."
        )
