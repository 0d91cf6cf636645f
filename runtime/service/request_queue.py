"""One request to draw: admitting it, reading it within limits, and handing it to a thread."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from .. import memory
from ..engine import Engine
from ..errors import NoFaceError, PictureError, TooLarge
from ..flags import ServiceOptions
from .answers import Answer, answer
from .parameters import Order, in_their_terms

UPLOAD_SECONDS = 30


class RequestQueue:
    def __init__(self, limits: ServiceOptions) -> None:
        self.limits, self.held = limits, 0
        self.threads = ThreadPoolExecutor(limits.at_once, "drawing")

    async def draw(self, request: Request, engine: Engine, order: Order) -> Answer:
        if self.held >= self.limits.at_once + self.limits.queue:
            raise HTTPException(503, "The service is busy. Try again.", {"Retry-After": "1"})
        self.held += 1
        try:
            upload = await read_upload(request, self.limits.max_megabytes)
            return await asyncio.wrap_future(
                self.threads.submit(self._answer, engine, upload, order)
            )
        finally:
            self.held -= 1

    def _answer(self, engine: Engine, upload: BytesIO, order: Order) -> Answer:
        try:
            with memory.running_out_named():
                return answer(engine, upload, order, self.limits.max_megapixels * 10**6)
        except NoFaceError:
            raise HTTPException(422, "No face was found in the picture.") from None
        except PictureError as error:
            status = 413 if isinstance(error, TooLarge) else 422
            raise HTTPException(
                status, f"The upload cannot be used: {in_their_terms(error)}"
            ) from None


async def read_upload(request: Request, megabytes: int) -> BytesIO:
    """Into memory alone, so that no upload reaches a disk."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the picture itself as the body: curl --data-binary @me.jpg")
    most, upload = megabytes * 10**6, BytesIO()
    too_large = HTTPException(413, f"The upload is over the limit of {most // 10**6} MB.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                if upload.write(chunk) and upload.tell() > most:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The upload did not end within {UPLOAD_SECONDS} s.") from None
    return upload
