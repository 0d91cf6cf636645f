"""What a run was asked to do, and what that came to once its revision was looked up."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polystyle.components.support.settings import Settings, to_yaml
from polystyle.model.files import write_whole
from polystyle.model.manifests import read_json, write_json

FILE, PARAMS, PRIOR, PARENT = "plan.json", "params.yaml", "prior", "parent"


@dataclass(frozen=True)
class Request:
    """With a repository, pictures and settings are its revision's, by default in a project's places."""

    addresses: dict[str, list[str]] = field(default_factory=dict)  # by kind, as in `Sources`
    repository: str = ""
    revision: str = "HEAD"
    preset: str | None = None
    values: dict[str, Any] = field(default_factory=dict)  # settings by dotted key
    force: bool = False  # train a revision even if nothing has changed
    parent: str = ""  # with `force`, a model's folder to grow from
    pipeline: str = "styles"  # or "fusion"


@dataclass(frozen=True)
class Plan:
    folder: Path
    settings: Settings
    attempt: str  # the same when a run is resumed or a step retried, and otherwise new
    # `pipeline`, `addresses` and `dvc`. For a revision also `repository`, `commit`, `fingerprint`,
    # `footing` and `parent`.
    origin: dict[str, Any]

    def save(self) -> None:
        fields = {
            "settings": self.settings.as_dict(),
            "attempt": self.attempt,
            "origin": self.origin,
        }
        write_json(fields, self.folder / FILE)
        write_whole(self.folder / PARAMS, to_yaml(self.settings).encode())

    @classmethod
    def load(cls, folder: Path) -> "Plan":
        fields = read_json(folder / FILE)
        settings = Settings.model_validate(fields["settings"])
        return cls(folder, settings, fields["attempt"], fields["origin"])

    def setting(self, name: str) -> Any:
        """One of the settings. A parent, teachers and a revision's prior travel in the plan's folder."""
        if name == "teachers":
            from polystyle.components.support import teachers

            return teachers.in_plan(self.folder)
        if name == "parent":
            return self.folder / PARENT if (self.folder / PARENT).exists() else None
        if name == "prior" and (self.folder / PRIOR).exists():
            return str(self.folder / PRIOR)
        return getattr(self.settings, name)
