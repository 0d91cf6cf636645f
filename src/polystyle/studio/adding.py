"""The calls that add a style from a painting, and remove one."""

from functools import lru_cache
from threading import Lock
from typing import Annotated, Any, NamedTuple

import numpy as np
from fastapi import APIRouter, Body, Query, Response
from PIL import Image

from polystyle.components.training import strokes
from polystyle.runtime import memory
from polystyle.runtime.errors import UsageError
from polystyle.runtime.faces import framing, landmarks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.studio.learning import Learning
from polystyle.studio.session import StudioSession
from polystyle.studio.uploads import Upload, Uploads, shown
from polystyle.tasks import library

LARGEST_CROP = 1280
# The x and y of each eye and of the mouth, as shares of the painting's sides, if they were clicked.
Marks = Annotated[list[float] | None, Query(min_length=6, max_length=6)]
Name = Annotated[str, Body(embed=True)]


class Painting(NamedTuple):
    picture: Image.Image
    found: Frame | None

    def frame(self, marks: list[float] | None) -> Frame:
        frame = self.found
        if marks:
            points = np.nan_to_num(np.reshape(marks, (3, 2))).clip(0, 1) * self.picture.size
            frame = landmarks.frame_of(*(complex(x, y) for x, y in points))
        if not frame or frame.side < 8:
            raise UsageError("Those mark no face." if marks else "No face was found.")
        return frame


class Changes:
    """One at a time, as each makes the next model from the last."""

    def __init__(self, session: StudioSession) -> None:
        self.session, self.lock = session, Lock()
        self.latest: Learning | None = None

    def status(self) -> dict[str, Any]:
        fields = ("state", "name", "share", "message")
        return {name: getattr(self.latest, name) for name in fields} if self.latest else {}

    def _require_idle(self) -> None:
        if self.latest and self.latest.state == "learning":
            raise UsageError(f"{self.latest.name} is being learned. Wait for it, or cancel it.")

    def add(self, picture: Image.Image, frame: Frame, name: str) -> None:
        with self.lock:
            self._require_idle()
            name = library.checked_name(name, model := self.session.current.stylizer)
            model.require_unfused("learn further styles")
            if frame.side < self.session.settings.validation.min_size:
                raise UsageError("The face is too small to learn from. Use a larger copy.")
            if model.references:  # its strokes need all the detail that it has
                face = framing.cut(picture, frame, min(round(frame.side), LARGEST_CROP))
            else:
                face = framing.cut_for(model.prior, picture, frame)
            self.latest = Learning(self.session, face, name)

    def remove(self, name: str) -> str:
        with self.lock:
            self._require_idle()
            library.remove_styles(
                [name], (model := self.session.current).address, model.next_folder
            )
            self.session.open(model.base)
            self.latest = None
        return f"Removed {name}. The model is saved as {model.next_folder}, and {model.address} still has it."


def routes(session: StudioSession) -> APIRouter:
    router, paintings, changes = APIRouter(), Uploads[Painting](), Changes(session)
    previewer = lru_cache(1)(lambda model: strokes.Previewer(model.backbone, model.prior))

    @router.post("/paintings")
    def take(upload: Upload) -> dict[str, str]:
        with memory.running_out_named():
            picture = pictures.read_picture(upload)
            return {
                "key": paintings.add(Painting(picture, next(iter(session.frames(picture)), None)))
            }

    @router.get("/paintings/{key}/preview")
    def preview(key: str) -> Response:
        return shown(paintings[key].picture)

    @router.get("/paintings/{key}/crop")
    def crop(key: str, marks: Marks = None) -> Response:
        painting = paintings[key]
        return shown(
            framing.cut_for(session.current.stylizer.prior, painting.picture, painting.frame(marks))
        )

    @router.get("/paintings/{key}/strokes")
    def in_its_strokes(key: str, marks: Marks = None) -> Response:
        painting = paintings[key]
        with session.drawing:
            own = previewer(session.current.stylizer)
            reference = own.analyse(painting.picture, painting.frame(marks))
            strip = np.hstack([np.asarray(one) for one in own.pictures(reference)])
        return shown(Image.fromarray(strip), strip.shape[1])

    @router.post("/paintings/{key}/learning")
    def learn(key: str, name: Name, marks: Marks = None) -> dict[str, Any]:
        changes.add(paintings[key].picture, paintings[key].frame(marks), name)
        return changes.status()

    @router.get("/learning")
    def learning() -> dict[str, Any]:
        return changes.status()

    @router.delete("/learning")
    def cancel() -> dict[str, Any]:
        if changes.latest:
            changes.latest.cancel()
        return changes.status()

    @router.delete("/styles")
    def remove(name: Name) -> dict[str, str]:
        return {"message": changes.remove(name)}

    return router
