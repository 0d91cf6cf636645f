"""Serving the page, which is in `web/`, and its calls, to this machine alone."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup
from polystyle.runtime.errors import PictureError, PolystyleError, UsageError
from polystyle.runtime.service import listening
from polystyle.studio import adding, drawing, reviewing
from polystyle.studio.session import StudioSession

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def open_studio(model: str | None, name: str, port: int, out: Path, settings: Settings) -> None:
    with listening.claim("127.0.0.1", port) as socket:
        session = StudioSession(model or _registered(name), out, settings)
        session.current.engine.warm_up()
        listening.run(build(session, name), socket, "The studio", grace=1)


def _registered(name: str) -> str:
    with lookup.existing_store() as client:
        for alias in (lookup.CHAMPION, lookup.CANDIDATE):
            if lookup.named(client, name, alias):
                return f"models:/{name}@{alias}"
    raise UsageError(f"No version of {name} is registered. Give --model, or try `polystyle demo`.")


def build(session: StudioSession, name: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    listening.for_this_machine_alone(app)

    @app.middleware("http")
    async def stay_here(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(HEADERS)
        return response

    def refuse(_: Request, error: Exception) -> Response:
        lead = "The picture cannot be used: " * isinstance(error, PictureError)
        return JSONResponse({"detail": f"{lead}{error}"}, 422)

    for kind in (PolystyleError, OSError):
        app.add_exception_handler(kind, refuse)
    for routes in (
        drawing.routes(session),
        adding.routes(session),
        reviewing.routes(session, name),
    ):
        app.include_router(routes, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("web"), html=True))
    return app
