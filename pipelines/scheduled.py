"""A scheduled run's plan: what a git revision holds, and whether any of it is new."""

from contextlib import suppress
from dataclasses import replace
from logging import getLogger
from pathlib import Path
from typing import Any
from uuid import uuid4

from polystyle.components.config import plans
from polystyle.components.config.plans import Plan, Request
from polystyle.components.config.resolving import read_file
from polystyle.components.registry import lookup
from polystyle.components.review import alarm
from polystyle.components.storage import revisions, working_copies
from polystyle.components.storage.sources import PROJECTS, Sources
from polystyle.components.system.credentials import without_credentials
from polystyle.model import prior as priors
from polystyle.model.io import checksums
from polystyle.runtime.errors import PolystyleError, UsageError

log = getLogger(__name__)


class Project:
    """A project as one revision has it."""

    def __init__(
        self, revision: revisions.Revision, request: Request, plan: Path, sources: Path
    ) -> None:
        self.revision, self.request, self.plan = revision, request, plan
        if request.revision == "HEAD" and (Path(request.repository) / ".dvc").is_dir():
            with suppress(Exception):  # a working copy that DVC cannot read does not spoil a commit
                for change in working_copies.uncommitted(Path(request.repository)):
                    log.warning("%s This run takes the last commit.", change)
        places = PROJECTS[request.pipeline]
        wanted = request.addresses or {kind: [path] for kind, path in places.items()}
        paths = [path for some in wanted.values() for path in some]
        self.data = data = {path: one for path in paths if (one := revision.version_of(path))}
        self.styles = styles = wanted[next(iter(places))][0]
        where = f"{request.revision} ({revision.commit[:10]})"
        if styles not in data:
            raise UsageError(
                f"The revision {where} has no {styles}. Run `dvc add {styles}` and "
                "`dvc push`, then commit and push the .dvc file. "
                "The project must lie at the repository's root."
            )
        log.info("%s has %s.", where, ", ".join(f"{path} {one[:10]}" for path, one in data.items()))
        held = {kind: [one for one in some if one in data] for kind, some in wanted.items()}
        self.sources = Sources(sources, held, from_revision=True)

    def settings_file(self) -> dict[str, Any]:
        (file := self.plan / plans.PARAMS).write_bytes(self.revision.read(plans.PARAMS) or b"")
        return read_file(file)

    def find_prior(self, prior: str) -> str:
        if prior in priors.NAMES or not self.revision.version_of(Path(prior).as_posix()):
            return prior
        self.revision.fetch(Path(prior).as_posix(), self.plan / plans.PRIOR)
        return str(self.plan / plans.PRIOR)

    def find_teacher(self, address: str) -> str:
        inside = Path(address).as_posix()
        if ":" in address or Path(address).is_absolute() or not self.revision.version_of(inside):
            return address
        copy = self.sources.folder / "teachers" / uuid4().hex / Path(address).name
        self.revision.fetch(inside, copy)
        return str(copy)

    def plan_if_changed(self, draft: Plan) -> Plan | None:
        """None, having fetched no picture, if the last finished run had all the same."""
        request, attempt, fingerprint = self.request, draft.attempt, self._fingerprint(draft)
        if not request.force:
            last, deleted = lookup.last_finished(draft.settings.registration.name)
            if last and last.tags.get("fingerprint") == fingerprint:
                log.info(
                    "Nothing to do: data, settings and code are the same as for version %s of %s.",
                    last.version, last.name,
                )  # fmt: skip
                if draft.settings.review.alarm and (said := alarm.about(last)):
                    raise PolystyleError(said)
                return None
            # A night that is run again, anywhere, is the same attempt and so registers once.
            attempt = checksums.of_values(fingerprint, last and last.run_id, *deleted)
        for path in self.data:
            self.revision.fetch(path, self.sources.locate(path))
        origin = {
            "dvc": self.data,
            "repository": without_credentials(request.repository),
            "commit": self.revision.commit,
            "fingerprint": fingerprint,
        }
        return replace(draft, attempt=attempt, origin=draft.origin | origin)

    def _fingerprint(self, plan: Plan) -> str:
        chosen = plan.in_effect | {"processes": 1, "prior": priors.checksum(plan.setting("prior"))}
        if teachers := plan.setting("teachers"):
            chosen["teachers"] = checksums.of_path(teachers)
        return checksums.of_values(self.data, chosen, plan.origin["code"])
