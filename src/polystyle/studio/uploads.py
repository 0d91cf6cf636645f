"""The pictures that the page has sent. They are held in memory alone."""

from io import BytesIO
from typing import Annotated
from uuid import uuid4

from fastapi import Depends, HTTPException, Request, Response
from PIL import Image

from polystyle.runtime.media import pictures
from polystyle.runtime.service.request_queue import read_upload

MEGABYTES, KEPT, SHOWN_SIDE = 100, 3, 768


async def _body(request: Request) -> BytesIO:
    return await read_upload(request, MEGABYTES)


Upload = Annotated[BytesIO, Depends(_body)]


class Uploads[T]:
    def __init__(self) -> None:
        self.held = dict[str, T]()

    def add(self, item: T) -> str:
        self.held = dict([*self.held.items(), (key := uuid4().hex, item)][-KEPT:])
        return key

    def __getitem__(self, key: str) -> T:
        if (item := self.held.get(key)) is None:
            raise HTTPException(410, "The picture is no longer held.")  # the page sends it again
        return item


def shown(picture: Image.Image, side: int = SHOWN_SIDE) -> Response:
    """As any browser can show it, which a HEIC or a TIFF is not."""
    ratio = min(1, side / max(picture.size))
    small = picture.resize([max(1, round(one * ratio)) for one in picture.size], reducing_gap=2)
    return Response(pictures.encoded(small, ".jpg"), media_type="image/jpeg")
