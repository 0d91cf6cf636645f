"""One request to draw: admitting it, reading it within limits, and handing it to a thread."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from polystyle.components.media import pictures
from polystyle.model.errors import NoFaceError, PictureError, TooLarge
from polystyle.service.engine import Engine, UnknownStyle

UPLOAD_SECONDS = 30


@dataclass(frozen=True)
class Limits:
    workers: int
    queue: int = 32
    megabytes: int = 20
    megapixels: int = 50


class RequestQueue:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.held = limits, 0
        self.threads = ThreadPoolExecutor(limits.workers, "drawing")

    async def draw(
        self, request: Request, engine: Engine, style: str | None, aligned: bool
    ) -> Response:
        try:
            index = engine.index_of(style)
        except UnknownStyle as error:
            raise HTTPException(404, str(error)) from None
        if self.held >= self.limits.workers + self.limits.queue:
            raise HTTPException(503, "The service is busy. Try again.", {"Retry-After": "1"})
        self.held += 1
        try:
            upload = await self._read(request)
            work = self.threads.submit(self._png, engine, upload, index, aligned)
            content = await asyncio.wrap_future(work)
        finally:
            self.held -= 1
        headers = {"X-Model-Version": engine.version, "Cache-Control": "no-store"}
        return Response(content, headers=headers, media_type="image/png")

    async def _read(self, request: Request) -> BytesIO:
        """Into memory alone, so that no upload reaches a disk."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(
                415, "Send the picture itself as the body: curl --data-binary @me.jpg"
            )
        most, upload = self.limits.megabytes * 10**6, BytesIO()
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

    def _png(self, engine: Engine, upload: BytesIO, style: int, aligned: bool) -> bytes:
        try:
            picture = pictures.read_picture(upload, self.limits.megapixels * 10**6)
            return pictures.png_bytes(engine.draw(picture, style, aligned))
        except NoFaceError:
            raise HTTPException(422, "No face was found in the picture.") from None
        except PictureError as error:
            status = 413 if isinstance(error, TooLarge) else 422
            raise HTTPException(status, f"The upload cannot be used: {error}") from None
