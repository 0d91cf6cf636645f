"""The service's routes, and running it."""

import hmac
import threading
import time
from importlib import metadata
from logging import getLogger
from typing import Annotated, Any

import torch
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from polystyle import listening
from polystyle.components.config.settings import AlignSettings, Settings
from polystyle.components.media.framing import open_finder
from polystyle.model.errors import UsageError
from polystyle.service.following import AliasWatcher
from polystyle.service.metrics import ServiceMetrics
from polystyle.service.request_queue import Limits, RequestQueue

log = getLogger(__name__)
SHORTEST_TOKEN = 16
_PICTURE = {"schema": {"type": "string", "format": "binary"}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The largest face, drawn", "content": {"image/png": _PICTURE}},
    404: {"description": "There is no such style"},
    413: {"description": "Too many bytes or pixels"},
    422: {"description": "No picture, no face, or an unknown or repeated parameter"},
    503: {"description": "Busy: try again after Retry-After seconds"},
}


def build(watcher: AliasWatcher, limits: Limits, token: str = "") -> FastAPI:
    # FastAPI's own pages would load scripts from other hosts.
    app = FastAPI(
        title="polystyle", version=metadata.version("polystyle"), docs_url=None, redoc_url=None
    )
    queue = RequestQueue(limits)
    meters = ServiceMetrics(watcher, lambda: queue.held)

    async def check_token(
        given: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
    ) -> None:
        if not (given and hmac.compare_digest(given.credentials.encode(), token.encode())):
            raise HTTPException(
                401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"}
            )

    guarded = [Depends(check_token)] if token else []
    if not token:
        listening.for_this_machine_alone(app)

    @app.post(
        "/stylize", dependencies=guarded, response_class=Response, responses=_ANSWERS,
        openapi_extra={"requestBody": {"required": True, "content": {"image/*": _PICTURE}}},
    )  # fmt: skip
    async def stylize(
        request: Request,
        style: Annotated[str | None, Query(description="Needed if there are several.")] = None,
        aligned: Annotated[bool, Query(description="It is an aligned face already.")] = False,
    ) -> Response:
        """Draws the photo that is the request's body."""
        started, status = time.monotonic(), 500
        try:
            _refuse_other_parameters(request, ("style", "aligned"))
            answer, status = await queue.draw(request, watcher.engine, style, aligned), 200
            meters.seconds.observe(time.monotonic() - started)
            return answer
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            meters.requests.labels(status).inc()

    @app.get("/styles", dependencies=guarded)
    async def styles() -> dict[str, str | list[str]]:
        engine = watcher.engine
        return {"version": engine.version, "styles": engine.styles}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """200 while it can draw, whether or not the registry answers."""
        return {"status": "ok", "registry": "ok" if watcher.registry_up else "unreachable"}

    @app.get("/metrics", dependencies=guarded, response_class=Response)
    async def metrics() -> Response:
        meters.refresh()
        return Response(generate_latest(meters.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def _refuse_other_parameters(request: Request, known: tuple[str, ...]) -> None:
    for name in request.query_params:
        if name not in known:
            raise HTTPException(
                422, f"There is no parameter '{name[:100]}'. Give {' or '.join(known)}."
            )
        if len(request.query_params.getlist(name)) > 1:
            raise HTTPException(422, f"The parameter '{name}' is given twice.")


def serve(
    model: str, host: str, port: int, token: str, poll: float, limits: Limits, settings: Settings
) -> None:
    if token and (len(token) < SHORTEST_TOKEN or not token.isascii() or " " in token):
        raise UsageError(f"A token takes {SHORTEST_TOKEN} or more ASCII characters, and no space.")
    if not token and host not in listening.LOOPBACK:
        raise UsageError(f"Other machines could reach {host}. Set POLYSTYLE_TOKEN first.")
    with listening.claim(host, port) as socket:
        # Any download happens now, and not in each thread's first request.
        align = AlignSettings(finder=open_finder(settings.align.finder).name)  # type: ignore[arg-type]
        watcher = AliasWatcher(model, settings.model_copy(update={"align": align}))
        torch.set_num_threads(1)  # each request has a thread of its own
        threading.Thread(target=watcher.follow, args=(poll,), daemon=True).start()
        if token:
            log.info("A token is set, so every caller must send it.")
        try:
            listening.run(build(watcher, limits, token), socket, "The service")
        finally:
            watcher.stopped.set()
