import asyncio
import socket
import threading

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from polystyle.runtime.service import listening

HALF = b"GET / HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
def caller(monkeypatch):
    async def slow(scope, receive, send):
        if scope["type"] == "http":
            await asyncio.sleep(1)
            await PlainTextResponse("drawn")(scope, receive, send)

    monkeypatch.setattr(listening, "HEADER_SECONDS", 0.5)
    stopped = threading.Event()
    monkeypatch.setattr(uvicorn.Server, "on_tick", lambda *_: asyncio.sleep(0, stopped.is_set()))
    with listening.claim("127.0.0.1", 0) as own:
        (server := threading.Thread(target=listening.run, args=(slow, own, "It"))).start()
        with socket.create_connection(own.getsockname(), timeout=60) as connection:
            yield connection
        stopped.set()
        server.join()


@pytest.mark.parametrize("sent", [b"", HALF, HALF + b"\r\n" + HALF])
def test_a_caller_who_never_ends_its_headers_is_dropped_but_a_slow_answer_is_not(caller, sent):
    caller.sendall(sent)
    assert caller.makefile("rb").read().endswith(b"drawn") == (len(sent) > len(HALF))
