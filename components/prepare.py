"""Before the steps: turn a request into a plan, and bring its pictures to this machine."""

from collections.abc import Callable
from pathlib import Path

from polystyle.components.support import revisions, s3
from polystyle.components.support.plans import Plan, Request
from polystyle.components.support.settings import Settings, resolve
from polystyle.components.support.sources import PROJECT, Sources
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError


def prepare(request: Request, attempt: str, plan: Path, sources: Path) -> None:
    settings, found = (
        resolve(request.preset, None, request.values),
        Sources(sources, request.addresses),
    )
    check_request(request.pipeline, settings, settings.prior, found, plan)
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
    origin = {"pipeline": request.pipeline, "addresses": request.addresses, "dvc": tracked}
    Plan(plan, settings, attempt, origin).save()


def check_request(
    pipeline: str,
    settings: Settings,
    prior: str,
    sources: Sources,
    plan: Path,
    locate: Callable[[str], str] = str,
) -> None:
    """Refuses what the pipeline could not do. A fusion's teachers are brought into the plan."""
    if pipeline == "fusion":
        from polystyle.components.support import teachers

        if settings.fuse.detail and not (card := priors.describe(prior)).has_detail:
            raise UsageError(
                f"fuse.recipe 'detail' needs a detail encoder, which the prior {card.name} lacks. "
                "Add --preset paper."
            )
        teachers.gather(settings.teachers, plan, locate)
    elif sources.addresses.get("pool") and not settings.finetune.detail:
        raise UsageError(
            f"Only the likeness recipe uses other faces. Leave out --pool, or {PROJECT['pool']}."
        )
