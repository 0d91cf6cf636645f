"""What a run was asked to do, and what that came to once its revision was looked up."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polystyle.components.config import methods
from polystyle.components.config.resolving import to_yaml
from polystyle.components.config.settings import Settings
from polystyle.model.io.manifests import read_json, write_json
from polystyle.runtime.media.files import write_whole

FILE, PARAMS, PRIOR, TEACHERS = "plan.json", "params.yaml", "prior", "teachers"


@dataclass(frozen=True)
class Request:
    """With a repository, pictures and settings are its revision's, by default in a project's places."""

    addresses: dict[str, list[str]] = field(default_factory=dict)  # by kind, as in `Sources`
    repository: str = ""
    revision: str = "HEAD"
    preset: str | None = None
    values: dict[str, Any] = field(default_factory=dict)  # settings by dotted key
    force: bool = False  # train a revision even if nothing has changed
    earlier: str = ""  # a folder to go on from, in place of the registry's last version
    pipeline: str = "styles"  # or "fusion"
    file: dict[str, Any] = field(default_factory=dict)  # what a settings file says, by dotted key


@dataclass(frozen=True)
class Plan:
    folder: Path
    settings: Settings
    attempt: str  # the same when a run is resumed or a step retried, and otherwise new
    # `pipeline`, `code`, `addresses` and `dvc`. For a revision also `repository`, `commit` and
    # `fingerprint`. A version with a style taken back has `reverted`.
    origin: dict[str, Any]

    @property
    def pipeline(self) -> str:
        return str(self.origin["pipeline"])

    @property
    def in_effect(self) -> dict[str, Any]:
        return methods.in_effect(self.settings, self.pipeline)

    def save(self) -> None:
        fields = {
            "settings": self.settings.as_dict(),
            "attempt": self.attempt,
            "origin": self.origin,
        }
        write_json(fields, self.folder / FILE)
        write_whole(self.folder / PARAMS, to_yaml(self.settings, self.pipeline).encode())

    @classmethod
    def load(cls, folder: Path) -> Plan:
        fields = read_json(folder / FILE)
        settings = Settings.model_validate(fields["settings"])
        return cls(folder, settings, fields["attempt"], fields["origin"])

    def setting(self, name: str) -> Any:
        """One of the settings. Teachers and a revision's prior travel in the plan's folder."""
        if name == TEACHERS:
            return self.folder / name if (self.folder / name).exists() else None
        if name == "prior" and (self.folder / PRIOR).exists():
            return str(self.folder / PRIOR)
        return getattr(self.settings, name)
