"""The service's routes, and running it."""

import hmac
import json
import threading
import time
from collections.abc import Callable
from logging import ERROR, getLogger
from typing import Annotated, Any

import cv2
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from .. import memory
from ..engine import Engine
from ..errors import UnknownStyle, UsageError
from ..faces.framing import Framer
from ..flags import ServiceOptions
from . import listening
from .answers import MEDIA_TYPES
from .following import Served
from .metrics import ServiceMetrics
from .parameters import Parameters, in_their_terms, order_from
from .request_queue import RequestQueue

log = getLogger(__name__)
SHORTEST_TOKEN = 16
FACES_IN_A_HEADER = 60  # proxies often allow headers only 4 kB
_PICTURE = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"required": True, "content": {"image/*": _PICTURE}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The drawing, or a ZIP file of several. The headers X-Faces… tell of the faces",
        "content": dict.fromkeys([*MEDIA_TYPES.values(), "application/zip"], _PICTURE),
    },
    404: {"description": "There is no such style"},
    413: {"description": "Too many bytes or pixels"},
    422: {
        "description": "No picture, no face, or a parameter that is unknown, repeated or impossible"
    },
    503: {"description": "Busy: try again after Retry-After seconds"},
}


_PARAMETERS = [
    {"name": name, "in": "query", "description": schema["description"], "schema": schema}
    for name, schema in Parameters.model_json_schema()["properties"].items()
]


def build(served: Served, queue: RequestQueue, token: str = "") -> FastAPI:
    # FastAPI's own pages would load scripts from other hosts.
    app = FastAPI(title="polystyle", version="1", docs_url=None, redoc_url=None)

    meters = ServiceMetrics(served, lambda: queue.held)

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
        openapi_extra={"requestBody": _BODY, "parameters": _PARAMETERS},
    )  # fmt: skip
    async def stylize(request: Request) -> Response:
        """Draws the photo that is the request's body."""
        started, status, (engine, version) = time.monotonic(), 500, served.current
        try:
            try:
                order = order_from(request.query_params.multi_items(), engine)
            except UsageError as error:
                raise HTTPException(
                    404 if isinstance(error, UnknownStyle) else 422, in_their_terms(error)
                ) from None
            (content, media_type, faces), status = await queue.draw(request, engine, order), 200
            meters.seconds.observe(time.monotonic() - started)
            headers = {
                "X-Model-Version": version,
                "X-Faces-Found": str(len(faces)),
                "X-Faces-Drawn": str(sum(face["drawn"] for face in faces)),
                "X-Faces": json.dumps(faces[:FACES_IN_A_HEADER], separators=(",", ":")),
                "Cache-Control": "no-store",
            }
            return Response(content, headers=headers, media_type=media_type)
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            meters.requests.labels(status).inc()

    @app.get("/styles", dependencies=guarded)
    async def styles() -> dict[str, str | list[str] | dict[str, str]]:
        engine, version = served.current
        renamed = {"former_names": names} if (names := engine.card.former_names) else {}
        return {"version": version, "styles": engine.card.styles, **renamed}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """200 while it can draw, whether or not the registry answers."""
        return {"status": "ok", "registry": "ok" if served.registry_up else "unreachable"}

    @app.get("/metrics", dependencies=guarded, response_class=Response)
    async def metrics() -> Response:
        meters.refresh()
        return Response(generate_latest(meters.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def serve(open_model: Callable[[], Served], options: ServiceOptions) -> None:
    token, host = options.token.strip(), options.host
    if token and (len(token) < SHORTEST_TOKEN or not token.isascii() or " " in token):
        raise UsageError(f"A token takes {SHORTEST_TOKEN} or more ASCII characters, and no space.")
    if not token and host not in listening.LOOPBACK:
        raise UsageError(f"Other machines could reach {host}. Set POLYSTYLE_TOKEN first.")
    with listening.claim(host, options.port) as socket:
        # The threads share what is freed, and what a large picture took is given back.
        memory.tune(arenas=1, mmap_threshold=2 << 20, trim_threshold=8 << 20)
        cv2.setNumThreads(options.threads)
        for module in (Engine.__module__, Framer.__module__):  # nothing about an upload is logged
            getLogger(module).setLevel(ERROR)
        served, stopped = open_model(), threading.Event()
        (queue := RequestQueue(options)).threads.submit(served.current[0].warm_up).result()
        following = (options.poll, stopped, queue.threads)
        threading.Thread(target=served.follow, args=following, daemon=True).start()
        if token:
            log.info("A token is set, so every caller must send it.")
        try:
            listening.run(build(served, queue, token), socket, "The service")
        finally:
            stopped.set()
