"""From an upload and an order to the bytes of the answer."""

import json
import zipfile
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from ..engine import Engine
from ..errors import PictureError, TooLarge
from ..faces.reports import Face
from ..media import pictures
from .parameters import Order

MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".webp": "image/webp"}
MOST_PIXELS = 70_000_000  # in all of one answer's pictures


class Answer(NamedTuple):
    content: bytes
    media_type: str
    faces: list[Face]


def still_picture(upload: BytesIO, most_pixels: int, alpha: bool) -> Image.Image:
    with pictures.opened(upload, most_pixels) as stored:
        if stored.format in ("GIF", "WEBP") and getattr(stored, "is_animated", False):
            raise PictureError("it is an animation. Send one frame of it.")
        return pictures.as_seen(stored, alpha)


def answer(engine: Engine, upload: BytesIO, order: Order, most_pixels: int) -> Answer:
    request = order.request
    picture = still_picture(upload, most_pixels, alpha=request.whole)

    still = engine.still(picture, request)
    del picture
    still.drop_the_picture()
    if not order.many:
        return Answer(still.encoded(order.styles[0]), MEDIA_TYPES[request.suffix], still.faces)
    each = still.picture.width * still.picture.height if request.whole else still.size**2
    if each * len(order.styles) > MOST_PIXELS:
        raise TooLarge(
            f"its drawings would be over the limit of {MOST_PIXELS // 10**6} megapixels in all. "
            "Ask for fewer styles, or a smaller size."
        )
    with zipfile.ZipFile(stream := BytesIO(), "w") as archive:
        for stem, style in {style.stem: style for style in order.styles}.items():
            archive.writestr(f"{stem}{request.suffix}", still.encoded(style))
        archive.writestr("faces.json", json.dumps(still.faces))
    return Answer(stream.getvalue(), "application/zip", still.faces)
