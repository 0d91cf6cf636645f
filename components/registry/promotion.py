"""Moving `champion`, and the record of each move."""

import getpass
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from polystyle.components.registry import locks, lookup, reviews
from polystyle.components.registry.lookup import CHAMPION
from polystyle.components.review import gates
from polystyle.components.review.comparison import Comparison
from polystyle.components.review.verdicts import Verdict
from polystyle.model.io import manifests
from polystyle.runtime.errors import PolystyleError, UsageError

log = getLogger(__name__)

HISTORY = "champion."  # then a number: the registered model's tags that hold the moves
MAX_REASON = 1000
UNREVIEWED = {"review": Verdict("not enough data", ["The version was registered without one."])}


class Refused(PolystyleError):
    """The champion was left as it is."""


class Gated(Refused):
    """A gate has not passed, and no reason was given."""


@dataclass(frozen=True)
class Move:
    action: Literal["promote", "rollback"]
    version: int
    previous: int | None
    by: str
    at: str
    reason: str
    overridden: list[str]  # the gates that had not passed


class Promotion(NamedTuple):
    move: Move
    waived: dict[str, Verdict]


def history(client: MlflowClient, name: str) -> list[Move]:
    tags = sorted(client.get_registered_model(name).tags.items())
    return [Move(**json.loads(value)) for key, value in tags if key.startswith(HISTORY)]


def promote(
    client: MlflowClient,
    version: ModelVersion,
    reason: str,
    by: str | None,
    changes: Mapping[str, Any],
) -> Promotion | None:
    """None if the version is the champion already.

    `changes` to the review's settings can close a gate but not open one: that takes a reason.
    """
    reason, champion = _checked(reason), lookup.named(client, version.name, CHAMPION)
    if _number(champion) == _number(version):
        return None
    verdicts = UNREVIEWED
    if found := reviews.against(client, version, champion):
        reviews.show_on(client, version, found)
        verdicts = gates.judge(found)
        changed = gates.judge(found.under(changes))
        verdicts |= {name: changed[name] for name in gates.not_passed(changed)}
    blocking = {name: verdicts[name] for name in gates.not_passed(verdicts)}
    if blocking and not reason:
        raise Gated(
            "\n".join([f"Version {version.version} was not promoted:", *gates.listed(blocking)])
            + "\nTo promote it all the same, give --reason. It is recorded with your name."
        )
    return Promotion(_move(client, "promote", version, champion, reason, by, [*blocking]), blocking)


def if_all_pass(client: MlflowClient, version: ModelVersion) -> bool:
    """Promotes a new version on the pipeline's behalf, and returns whether it is the champion."""
    # A step that is tried again must not undo a rollback.
    if "promoted.at" not in lookup.find(client, str(version.version), version.name).tags:
        try:
            promote(client, version, "", "the pipeline", {})
        except Refused as refusal:
            log.warning("%s", refusal)
    return _number(lookup.named(client, version.name, CHAMPION)) == _number(version)


def review_of(client: MlflowClient, version: ModelVersion) -> Comparison | None:
    """Against the champion. The champion's own is the one that it was promoted on."""
    champion = lookup.named(client, version.name, CHAMPION)
    if _number(champion) != _number(version):
        return reviews.against(client, version, champion)
    promotions = [one for one in history(client, version.name) if one.action == "promote"]
    displaced = [one.previous for one in promotions if one.version == _number(version)]
    return reviews.recorded(client, version, *displaced[-1:])


def restorable(client: MlflowClient, name: str) -> int | None:
    """The version that a rollback would restore."""
    with suppress(Refused):
        champion = lookup.named(client, name, CHAMPION)
        return _number(_before(client, champion) if champion else None)
    return None


def rollback(client: MlflowClient, name: str, reason: str, by: str | None) -> Move:
    """Restores the champion before this one. Each further call goes one further back."""
    reason, champion = _checked(reason), lookup.find(client, CHAMPION, name)
    return _move(client, "rollback", _before(client, champion), champion, reason, by, [])


def _before(client: MlflowClient, champion: ModelVersion) -> ModelVersion:
    name = champion.name
    if not (line := _line_before(history(client, name), int(champion.version))):
        raise Refused(f"Version {champion.version} of {name} has no earlier champion to restore.")
    if not (earlier := lookup.named(client, name, str(line[-1]))):
        raise Refused(
            f"The previous champion, version {line[-1]}, has been deleted. Promote another version."
        )
    return earlier


def _line_before(moves: Sequence[Move], champion: int) -> list[int]:
    """The champions that led up to this one, without those that were rolled back."""
    line: list[int] = []

    def arrive_at(version: int) -> None:
        # The alias may also have been moved by hand: back to an earlier champion, or on to a new one.
        while version in line and line[-1] != version:
            line.pop()
        if version not in line:
            line.append(version)

    for move in moves:
        if move.previous:
            arrive_at(move.previous)
        if move.action == "promote":
            line.append(move.version)
        else:
            line.pop()
    arrive_at(champion)
    return line[:-1]


def _move(
    client: MlflowClient,
    action: Literal["promote", "rollback"],
    version: ModelVersion,
    champion: ModelVersion | None,
    reason: str,
    by: str | None,
    overridden: list[str],
) -> Move:
    name, number = version.name, int(version.version)
    with TemporaryDirectory() as scratch:  # it must still be there, and whole
        manifests.read(lookup.download_model(version, Path(scratch)), "model", dict)
    who = by or os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    now = _number(champion)

    def require_unmoved() -> None:
        if (found := _number(lookup.named(client, name, CHAMPION))) != now:
            raise Refused(
                f"Someone else has just made version {found} the champion, so nothing was changed. "
                "Look at `polystyle registry list`, and try again if it is still right."
            )

    with locks.locked(client, name):
        require_unmoved()
        when = datetime.now(UTC).isoformat(timespec="seconds")
        move = Move(action, number, now, who, when, reason, overridden)
        # The record on the version comes first, so that no champion is ever without one.
        record = {"by": who, "at": when, "reason": reason, "overridden": ", ".join(overridden)}
        for key, value in record.items():
            prefix = "promoted" if action == "promote" else "restored"
            client.set_model_version_tag(name, str(number), f"{prefix}.{key}", value or "none")
        require_unmoved()  # those calls may have stalled until the lock was broken
        client.set_registered_model_alias(name, CHAMPION, str(number))
        key = f"{HISTORY}{len(history(client, name)) + 1:05d}"
        client.set_registered_model_tag(name, key, json.dumps(asdict(move), ensure_ascii=False))
    return move


def _number(version: ModelVersion | None) -> int | None:
    return int(version.version) if version else None


def _checked(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise UsageError(f"The reason is over the limit of {MAX_REASON} characters. Shorten it.")
    return reason.strip()
