"""The options that several commands share."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from polystyle.components.config.names import MODEL_NAME
from polystyle.runtime.flags import Aligned as Aligned
from polystyle.runtime.flags import Styles as Styles

if TYPE_CHECKING:
    from polystyle.components.config.settings import Settings


class Runner(StrEnum):
    local = "local"
    kfp = "kfp"


class Pipeline(StrEnum):
    styles = "styles"
    fusion = "fusion"


def _on_this_machine(path: Path) -> Path:
    if path.parts[:1] == ("s3:",):
        raise typer.BadParameter("this command writes only to this machine.")
    return path


# Text, not paths: a path would lose a slash of s3://.
Pictures = Annotated[
    list[str], typer.Argument(help="Picture files or folders, here or on S3.", show_default=False)
]
Out = Annotated[
    str, typer.Option(help="The folder for the results, here or on S3.", show_default=False)
]
LocalOut = Annotated[
    Path,
    typer.Option(help="The folder for the results.", show_default=False, callback=_on_this_machine),
]
RunnerChoice = Annotated[
    Runner, typer.Option(help="local: in this process. kfp: as Kubeflow tasks, here.")
]
PipelineChoice = Annotated[
    Pipeline, typer.Option(help="styles: as `polystyle run`. fusion: as `polystyle fuse`.")
]
Inputs = Annotated[
    list[str] | None, typer.Option(help="Faces to draw and score. Without it, the bundled faces.")
]
Target = Annotated[
    str | None,
    typer.Option(
        help="Pictures to measure FID and KID against: a folder, or one of folders named by style."
    ),
]
Pool = Annotated[
    list[str] | None, typer.Option(help="Faces to train on, in place of the prior's own.")
]
Model = Annotated[
    str, typer.Option(help="A model folder, or models:/NAME@ALIAS.", show_default=False)
]

Method = Annotated[
    str | None,
    typer.Option(
        help="multistyle (the default), or a baseline: jojogan, mind-the-gap, oneshot-clip."
    ),
]
Name = Annotated[str | None, typer.Option(help="The registered model. By default, register.name.")]
Prior = Annotated[
    str | None, typer.Option(help="mini (the default), another name in `prior list`, or a folder.")
]

SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Go on without bad references.")]
Finder = Annotated[str | None, typer.Option(help="The face finder: auto, builtin or yunet.")]
Preset = Annotated[
    str | None,
    typer.Option(help="quick for a draft, paper for the paper's recipe, or fast for that hurried."),
]
Config = Annotated[Path | None, typer.Option(help="A settings file, like params.yaml.")]
ProjectConfig = Annotated[
    Path | None, typer.Option(help="A settings file. By default, the working folder's params.yaml.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as finetune.steps=50."),
]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]

_KEYS = {"aligned": "align.aligned", "finder": "align.finder", "skip_bad": "validate.skip_bad"}


def setting_values(assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    """`--set` values and the flags that were given, by dotted key."""
    from polystyle.components.config.resolving import parse_assignments

    given = {
        _KEYS.get(flag, flag): v for flag, v in flags.items() if v is not None and v is not False
    }
    return parse_assignments(assignments or []) | given


def training_settings(
    preset: str | None, config: Path | None, assignments: list[str] | None, **flags: object
) -> Settings:
    """As `run` would have them."""
    from polystyle.components.config.resolving import read_project_file, resolve

    return resolve(preset, read_project_file(config), setting_values(assignments, **flags))


def settings_for(
    keys: Sequence[str], config: Path | None, assignments: list[str] | None, **flags: object
) -> Settings:
    """For a command that reads only these keys or sections, and a file only if it is named."""
    from polystyle.components.config.resolving import only, read_file

    return only(keys, None, read_file(config), setting_values(assignments, **flags))


def model_name(name: str | None, config: Path | None) -> str:
    """With neither, the one that the project in the working folder registers as."""
    if name or not (config or Path("params.yaml").exists()):  # the settings would load torch
        return name or MODEL_NAME
    from polystyle.components.config.resolving import DEFAULTS, read_project_file

    if config:
        return settings_for(["register.name"], config, None).registration.name
    return str((DEFAULTS | read_project_file(None))["register.name"])


class SpreadingCommand(TyperCommand):
    """Reads `--inputs a b`, which a shell makes of `--inputs *.jpg`, as `--inputs a --inputs b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or args[0].startswith("-"):  # STYLES is still to come, and could be any of them
            return super().parse_args(ctx, args)
        spread: list[str] = []
        for word in args:
            if not word.startswith("-") and spread[-2:-1] in (["--inputs"], ["--pool"]):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)
