"""What comes before the steps: the plan, and the checks that spare a wasted training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from polystyle.components.config.plans import TEACHERS, Plan, Request
from polystyle.components.config.resolving import resolve, warn_of_unused
from polystyle.components.registry import last_version
from polystyle.components.storage import revisions, s3, step_files
from polystyle.components.storage.sources import PROJECT, Sources
from polystyle.model import prior as priors
from polystyle.pipelines import scheduled
from polystyle.pipelines.execution import settings_of
from polystyle.pipelines.steps import PIPELINES, Step, code_of
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media.files import copy_into_place


def make_plan(request: Request, attempt: str, folder: Path, sources: Path) -> Plan | None:
    """Resolves the settings, and brings the pictures. None for a revision in which nothing has changed."""
    for one in (folder, sources):
        one.mkdir(parents=True, exist_ok=True)
    if not request.repository:
        found = Sources(sources, request.addresses)
        plan = _draft(request, attempt, folder, found)
        plan.origin["dvc"] = _fetch_addresses(found)
    else:
        with revisions.opened(request.repository, request.revision) as revision:
            project = scheduled.Project(revision, request, folder, sources)
            found, request = project.sources, replace(request, file=project.settings_file())
            draft = _draft(
                request, attempt, folder, found, project.find_prior, project.find_teacher
            )
            if not (changed := project.plan_if_changed(draft)):
                return None
            plan = changed
    found.save()
    plan.save()
    return Plan.load(folder)


def bring_earlier(request: Request, plan: Plan, folder: Path, steps: Sequence[Step]) -> None:
    """What these steps take over from the model's last version."""
    if request.earlier:
        copy_into_place(Path(request.earlier), folder)
        return
    settings, parts = plan.settings, {part for step in steps for part in step.reuses}
    if request.force or not (request.repository or settings.library.grow):
        parts.clear()
    # Unless its styles are independent, a grown model is not the one that training afresh gives.
    if not (request.repository or settings.finetune.independent):
        parts.discard(step_files.MODEL)
    last_version.fetch(settings.registration.name, folder, parts)


def check_ready(plan: Plan, sources: Path, last: str | None = None) -> None:
    for step in PIPELINES[plan.pipeline]:
        if step.ready:
            step.function(step.ready)(sources=sources, plan=plan, **settings_of(step, plan))
        if step.name == last:
            break


def _draft(
    request: Request,
    attempt: str,
    folder: Path,
    sources: Sources,
    find_prior: Callable[[str], str] = str,
    find_teacher: Callable[[str], str] = str,
) -> Plan:
    """Refuses what the pipeline could not do. A fusion's teachers are brought into the plan."""
    pipeline = request.pipeline
    settings = resolve(request.preset, request.file, request.values, find_prior, pipeline)
    warn_of_unused(settings, pipeline, request.file, request.values)
    origin = {"pipeline": pipeline, "code": code_of(pipeline), "addresses": sources.addresses}
    plan = Plan(folder, settings, attempt, origin)
    if pipeline == "fusion":
        from polystyle.components.training import teachers

        if settings.fuse.detail and not (card := priors.describe(plan.setting("prior"))).has_detail:
            raise UsageError(
                f"fuse.recipe 'detail' needs a detail encoder, which the prior {card.name} lacks. "
                "Add --preset paper."
            )
        teachers.gather(settings.teachers, folder / TEACHERS, find_teacher)
    elif sources.addresses.get("pool") and not settings.finetune.detail:
        raise UsageError(
            f"Only the likeness recipe uses other faces. Leave out --pool, or {PROJECT['pool']}."
        )
    return plan


def _fetch_addresses(sources: Sources) -> dict[str, str]:
    """Copies what is on S3. Returns the versions of the folders that DVC tracks."""
    tracked = {}
    for kind, addresses in sources.addresses.items():
        for address in addresses:
            if s3.is_address(address):
                s3.download(address, sources.s3_copies, depth=int(kind in ("styles", "targets")))
            elif (pointer := Path(f"{Path(address)}.dvc")).is_file():
                version = revisions.dvc_version(pointer.read_bytes(), pointer.name)
                tracked[Path(address).as_posix()] = version
    return tracked
