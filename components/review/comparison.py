"""All that the gates go by: a candidate and a champion, with their scores on the same faces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, model_validator

from polystyle.components.config.settings import ReviewSettings
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.storage import step_files
from polystyle.components.validation.skin_labels import Group
from polystyle.model.io.manifests import write_json
from polystyle.model.styles.index import Slot
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights.records import Licence


class Outline(BaseModel):
    """What a version's callers rely on, and what its styles are. All but the index may be unknown."""

    index: list[Slot]
    weights: dict[str, str] = {}  # each style's checksum
    inputs: dict[
        str, dict[str, list[int]]
    ] = {}  # each graph's, with their shapes for a batch of one
    size: int | None = None  # of the drawings

    @classmethod
    def of(cls, model: Stylizer, profiles: Mapping[str, Any]) -> Outline:
        inputs = {graph: shapes["min"] for graph, shapes in profiles.items()}
        return cls(index=model.index, weights=model.checksums(), inputs=inputs, size=model.size)


class Skin(BaseModel):
    """Of an evaluation face."""

    group: Group | None
    labelled: bool = False  # in a file, and not by the face network
    lightness: float  # CIELAB L*, in the photograph


class Champion(BaseModel):
    version: int
    outline: Outline
    scores: list[
        StyleScores
    ]  # of the styles that the candidate is held to, under its names for them


class Comparison(BaseModel):
    settings: ReviewSettings
    sifid: str  # the names of the two metrics
    likeness: str
    faces: list[str]
    skins: list[Skin]  # of each face; empty if the pictures are not faces
    candidate: list[StyleScores]
    outline: Outline
    sculptures: list[str] = []  # the styles of stone or metal, which have no skin
    champion: Champion | None
    onnx_errors: dict[str, float]
    licences: list[Licence]
    facts: dict[str, Any]  # for the model card

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Up to 0.6.0, a review held only the styles' names, and grouped faces by their lightness."""
        if "skin_lightness" not in fields:
            return fields
        groups = (
            ("dark" if x <= 45 else "light" if x >= 60 else "medium", x)
            for x in fields["skin_lightness"]
        )
        held = fields["champion"]
        return fields | {
            "skins": [{"group": group, "lightness": lightness} for group, lightness in groups],
            "outline": Outline(index=[Slot(one["name"]) for one in fields["candidate"]]),
            "champion": held and held | {"outline": Outline(index=[*map(Slot, held["styles"])])},
        }

    @property
    def place(self) -> str:
        """Its folder among the run's review artifacts. Each champion's comparison is kept."""
        return place_for(self.champion.version if self.champion else None)

    def under(self, changes: Mapping[str, Any]) -> Comparison:
        """The same scores, to be judged with some of the review's settings changed."""
        return self.model_copy(update={"settings": self.settings.model_copy(update=changes)})

    def save(self, folder: Path) -> None:
        write_json(self.model_dump(mode="json"), folder / step_files.COMPARISON)

    @classmethod
    def load(cls, folder: Path) -> Comparison:
        return cls.model_validate_json((folder / step_files.COMPARISON).read_bytes())


def place_for(champion: int | None) -> str:
    return f"against-{champion or 'none'}"
