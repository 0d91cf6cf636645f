"""The Draw tab's calls. A drawing takes the service's parameters."""

import json
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from PIL import Image

from polystyle.components.storage.sources import demo_faces
from polystyle.runtime import memory
from polystyle.runtime.drawing.stills import Still
from polystyle.runtime.engine import Engine
from polystyle.runtime.errors import UsageError
from polystyle.runtime.faces import reports
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.runtime.request import DrawingRequest
from polystyle.runtime.service.answers import MEDIA_TYPES, still_picture
from polystyle.runtime.service.parameters import order_from
from polystyle.studio.session import StudioSession
from polystyle.studio.uploads import Upload, Uploads, shown

EXAMPLES = demo_faces()[:5]
TILE_SIDE = 256
NO_FACE = "No face was found in this photo. Try a closer one, or draw it as a whole scene."


@dataclass
class Photo:
    picture: Image.Image
    frames: dict[int, Frame]
    # The last two, for the result and the styles' tiles: another style needs no encoding again.
    stills: tuple[tuple[Engine, DrawingRequest, Still], ...] = ()

    def still(self, engine: Engine, request: DrawingRequest) -> Still:
        if not (self.frames or request.scene):
            raise UsageError(NO_FACE)
        own = next((one for one in self.stills if one[:2] == (engine, request)), None)
        own = own or (engine, request, engine.still(self.picture, request, frames=self.frames))
        self.stills = (*(one for one in self.stills if one is not own), own)[-2:]
        return own[2]


def routes(session: StudioSession) -> APIRouter:
    router, photos = APIRouter(), Uploads[Photo]()

    @router.get("/model")
    def model() -> dict[str, Any]:
        card = (current := session.current).engine.card
        return {
            "address": current.address, "styles": card.styles, "added": current.added,
            "examples": len(EXAMPLES) * card.faces,
            "has": {
                "faces": card.faces, "strokes": card.strokes,
                "likeness": card.strokes or card.uses_detail, "fused": card.split is not None,
                "shape": card.strokes or "shape" in card.places, "several": len(card.styles) > 1,
            },
        }  # fmt: skip

    @router.get("/references/{index}")
    def reference(index: int) -> Response:
        engine = session.current.engine
        if index not in range(len(engine.card.heads)):
            raise HTTPException(404)
        return shown(Image.open(BytesIO(engine.networks.reference(index)[0])), TILE_SIDE)

    @router.get("/examples/{index}")
    def example(index: int) -> Response:
        return FileResponse(EXAMPLES[index % len(EXAMPLES)])

    @router.post("/photos")
    def take(upload: Upload) -> dict[str, Any]:
        with memory.running_out_named():
            picture = still_picture(upload, pictures.MAX_PIXELS, alpha=True)
            frames = reports.numbered(session.frames(pictures.over_white(picture)))
        return {"key": photos.add(Photo(picture, frames)), "faces": len(frames)}

    @router.get("/photos/{key}/preview")
    def preview(key: str) -> Response:
        return shown(photos[key].picture, TILE_SIDE)

    @router.get("/photos/{key}/drawing")
    def draw(key: str, asked: Request) -> Response:
        engine = session.current.engine
        request, (style, *_), _ = order_from(asked.query_params.multi_items(), engine)
        with session.drawing, memory.running_out_named():
            still = photos[key].still(engine, replace(request, format=None))
            content = pictures.encoded(still.draw(style), request.suffix)
        notes = [f"{reports.counted(still.faces)}."] * engine.card.faces
        notes += ["The photo ends inside the portrait, which is cropped to it."] * still.cut_short
        about = {"stem": style.stem, "note": " ".join(notes)}
        return Response(
            content,
            headers={"X-Drawing": json.dumps(about)},
            media_type=MEDIA_TYPES[request.suffix],
        )

    return router
