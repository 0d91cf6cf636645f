"""All that the gates go by: a candidate's and a champion's scores on the same faces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from polystyle.components.config.settings import ReviewSettings
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.storage import step_files
from polystyle.model.io.manifests import write_json
from polystyle.model.weights.records import Licence


class Champion(BaseModel):
    version: int
    styles: list[str]
    scores: list[
        StyleScores
    ]  # of the styles that the candidate has too, under the candidate's names


class Comparison(BaseModel):
    settings: ReviewSettings
    sifid: str  # the names of the two metrics
    likeness: str
    faces: list[str]
    skin_lightness: list[float]  # of each face; empty if the pictures are not faces
    candidate: list[StyleScores]
    champion: Champion | None
    onnx_errors: dict[str, float]
    licences: list[Licence]
    facts: dict[str, Any]  # for the model card

    @property
    def place(self) -> str:
        """Its folder among the run's review artifacts. Each champion's comparison is kept."""
        return place_for(self.champion.version if self.champion else None)

    def under(self, changes: Mapping[str, Any]) -> "Comparison":
        """The same scores, to be judged with some of the review's settings changed."""
        return self.model_copy(update={"settings": self.settings.model_copy(update=changes)})

    def save(self, folder: Path) -> None:
        write_json(self.model_dump(mode="json"), folder / step_files.COMPARISON)

    @classmethod
    def load(cls, folder: Path) -> "Comparison":
        return cls.model_validate_json((folder / step_files.COMPARISON).read_bytes())


def place_for(champion: int | None) -> str:
    return f"against-{champion or 'none'}"
