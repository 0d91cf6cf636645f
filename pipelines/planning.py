"""What comes before the steps: the plan, and the checks that spare a wasted training."""

from pathlib import Path

from polystyle.components.follow import follow
from polystyle.components.prepare import prepare
from polystyle.components.support.plans import Plan, Request
from polystyle.pipelines.execution import settings_of
from polystyle.pipelines.steps import PIPELINES


def make_plan(request: Request, attempt: str, plan: Path, sources: Path) -> Plan | None:
    """None if the request names a revision in which nothing has changed."""
    for folder in (plan, sources):
        folder.mkdir(parents=True, exist_ok=True)
    if not request.repository:
        prepare(request, attempt, plan, sources)
    elif not follow(request, attempt, plan, sources):
        return None
    return Plan.load(plan)


def check_ready(plan: Plan, sources: Path, last: str | None = None) -> None:
    for step in PIPELINES[plan.origin["pipeline"]]:
        if step.ready:
            step.function(step.ready)(sources=sources, plan=plan, **settings_of(step, plan))
        if step.name == last:
            break
