"""The Review tab's calls. A move is refused unless the versions are as the page showed them."""

from functools import lru_cache
from typing import Any

from fastapi import APIRouter
from mlflow import MlflowClient
from pydantic import BaseModel

from polystyle.components.evaluation.page import embedded
from polystyle.components.registry import lookup, promotion
from polystyle.components.review import changes, gates, sheet
from polystyle.components.system.templating import render
from polystyle.runtime.errors import PolystyleError
from polystyle.studio.preview import VersionPreview
from polystyle.studio.session import StudioSession

LISTED = 50


class Decision(BaseModel):
    version: int  # that is to be the champion
    champion: int | None
    reason: str


def routes(session: StudioSession, name: str) -> APIRouter:
    router = APIRouter()

    def champion_in(client: MlflowClient) -> int | None:
        return int(held.version) if (held := lookup.named(client, name, lookup.CHAMPION)) else None

    @router.get("/versions")
    def versions() -> list[dict[str, Any]]:
        with lookup.existing_store() as client:
            listed = zip(range(LISTED), lookup.versions(client, name), strict=False)
            if not (numbers := {int(one.version) for _, one in listed}):
                raise PolystyleError(f"No version of {name} is registered.")
            aliases = client.get_registered_model(name).aliases
        return [
            {
                "number": n,
                "aliases": sorted(alias for alias, held in aliases.items() if int(held) == n),
            }
            for n in sorted(numbers | set(map(int, aliases.values())), reverse=True)
        ]

    @router.get("/versions/{number}")
    def review(number: int) -> dict[str, Any]:
        with lookup.existing_store() as client:
            own, champion = lookup.find(client, str(number), name), champion_in(client)
            moves = [one for one in promotion.history(client, name) if one.version == number]
            restored = promotion.restorable(client, name)
            found = promotion.review_of(client, own)
        verdicts = gates.judge(found) if found else promotion.UNREVIEWED
        against = found.champion.version if found and found.champion else None
        page = render(
            __file__, "review.html", version=number, champion=champion, against=against, moves=moves,
            verdicts=verdicts, overall=gates.overall(verdicts), rows=changes.table(found) if found else [],
        )  # fmt: skip
        return {
            "version": number, "champion": champion, "against": against, "restored": restored, "html": page,
            "styles": [one.name for one in sheet.by_need(changes.changes_in(found))] if found else [],
            "gated": gates.not_passed(verdicts), "caution": _left_behind(session, moved=False),
        }  # fmt: skip

    @lru_cache(2)
    def preview(number: int, against: int | None) -> VersionPreview:
        with lookup.existing_store() as client:
            other = lookup.named(client, name, str(against)) if against else None
            return VersionPreview(client, lookup.find(client, str(number), name), other)

    @router.get("/versions/{number}/drawings")
    def drawings(number: int, style: str, against: int | None = None) -> dict[str, str]:
        with session.drawing:
            rows = preview(number, against).rows(style)
        titles = ("The faces", f"Version {number}", f"Version {against}")
        return {
            "html": render(__file__, "compared.html", titles=titles, rows=rows, embedded=embedded)
        }

    def require_as_shown(same: bool) -> None:
        if not same:
            raise PolystyleError(
                "The champion has changed since this was shown, so nothing was done."
            )

    def moved(said: str) -> dict[str, str]:
        if (base := session.resolved()) != session.current.base:
            said += _left_behind(session, moved=True)
            session.open(base)
        return {"message": said}

    @router.post("/promotion")
    def promote(decision: Decision) -> dict[str, str]:
        with lookup.existing_store() as client:
            require_as_shown(champion_in(client) == decision.champion)
            try:
                promotion.promote(
                    client,
                    lookup.find(client, str(decision.version), name),
                    decision.reason,
                    None,
                    {},
                )
            except promotion.Gated:
                raise PolystyleError(
                    "It has not passed every gate. To promote it, give your reason."
                ) from None
        return moved(f"Version {decision.version} is now the champion.")

    @router.post("/rollback")
    def roll_back(decision: Decision) -> dict[str, str]:
        with lookup.existing_store() as client:
            now = champion_in(client), promotion.restorable(client, name)
            require_as_shown(now == (decision.champion, decision.version))
            promotion.rollback(client, name, decision.reason, None)
        return moved(f"Version {decision.version} is the champion again.")

    return router


def _left_behind(session: StudioSession, moved: bool) -> str:
    current = session.current
    if current.address == current.base or not (
        moved or session.given.endswith(f"@{lookup.CHAMPION}")
    ):
        return ""
    own = (
        f"the styles that you added ({', '.join(current.added)})"
        if current.added
        else "your changes"
    )
    return (
        f" The Draw tab {'has gone' if moved else 'will go'} on to the new champion, without {own}. "
        f"They are kept in {current.address}."
    )
