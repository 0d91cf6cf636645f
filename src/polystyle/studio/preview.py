"""A version beside the champion, drawn for any of its styles on the faces of its review."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from PIL import Image

from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import lookup
from polystyle.model.ops.pixels import resize, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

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

    @torch.inference_mode()
    def rows(self, style: str) -> list[list[Image.Image]]:
        """The faces, the version's drawings, and the champion's if it has the style."""
        rows = [[to_pillow(face) for face in self.faces]]
        for model in self.models:
            keys = [pictures.name_key(name) for name in model.names]
            if pictures.name_key(style) in keys:
                index = torch.tensor([keys.index(pictures.name_key(style))])
                faces = resize(to_signed(self.faces), model.backbone.size).split(1)
                rows.append([to_pillow(model(face, index)[0]) for face in faces])
        return rows
