"""What the studio and the service share: a socket, and keeping other sites' pages away from it."""

import asyncio
import socket
from contextlib import suppress
from logging import getLogger

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import URL, Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..errors import UsageError

log = getLogger(__name__)
LOOPBACK = ("127.0.0.1", "localhost", "::1")
GRACE_SECONDS, HEADER_SECONDS = 20, 10


class _Protocol(H11Protocol):
    """uvicorn would wait for ever for a request's headers, so idle callers could use up its sockets."""

    timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def handle_events(self) -> None:
        super().handle_events()
        self._watch()

    def _watch(self) -> None:
        if self.cycle and not self.cycle.response_complete:
            if self.timer:
                self.timer.cancel()
            self.timer = None
        elif not self.timer:
            self.timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)


def claim(host: str, port: int) -> socket.socket:
    """Before any model is loaded, so that a port in use is told at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --port."
        ) from None


def run(app: ASGIApp, on: socket.socket, name: str, grace: int = GRACE_SECONDS) -> None:
    host, port = on.getsockname()[:2]
    log.info(
        "%s is at http://%s:%d. Ctrl-C stops it.", name, f"[{host}]" if ":" in host else host, port
    )
    config = uvicorn.Config(
        app, http=_Protocol, log_level="error", access_log=False, timeout_graceful_shutdown=grace
    )
    # On stopping, uvicorn would report each request that it cuts off as a crash.
    getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    with suppress(KeyboardInterrupt):
        (server := uvicorn.Server(config)).run([on])


def for_this_machine_alone(app: Starlette) -> None:
    """A web page can make a browser call loopback, under that page's origin or its own host name."""

    def guard(inner: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            headers = Headers(raw=scope.get("headers", []))
            own = f"http://{headers.get('host', 'localhost')}"
            ours = URL(own).hostname in LOOPBACK and headers.get("origin", own) == own
            refusal = PlainTextResponse("Only this machine's own programs may call.", 403)
            await (inner if ours else refusal)(scope, receive, send)

        return guarded

    app.add_middleware(guard)
