"""A version beside the champion, drawn for any of its styles on the faces of its review."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from PIL import Image

from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import lookup
from polystyle.components.review import changes, sheet
from polystyle.components.review.comparison import Outline
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer

FACES = 4


class VersionPreview:
    def __init__(
        self, client: MlflowClient, version: ModelVersion, champion: ModelVersion | None
    ) -> None:
        with TemporaryDirectory() as scratch:
            self.models = [
                Stylizer.load(lookup.download_model(one, Path(scratch) / str(number)))
                for number, one in enumerate(filter(None, (version, champion)))
            ]
            faces = lookup.download(client, version, "review/faces", Path(scratch))
            self.faces = read_stack(sorted(faces.iterdir(), key=lambda f: int(f.stem))[:FACES])
        own, *held = (Outline(index=model.index) for model in self.models)
        self.changes = {one.name: one for one in changes.between(own, next(iter(held), None))}

    def rows(self, style: str) -> list[list[Image.Image]]:
        """The faces, the version's drawings, and the champion's. One that lacks the style has none."""
        rows, names = [[to_pillow(face) for face in self.faces]], list[str | None]()
        if change := self.changes.get(style):
            names = [None if change.status == "removed" else change.name, change.was]
        for model, name in zip(self.models, names, strict=False):
            rows.append(sheet.drawn_by(model, name, self.faces) if name else [])
        return rows
