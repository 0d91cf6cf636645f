"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from polystyle.components.support.settings import Settings

Pictures = Annotated[
    list[Path], typer.Argument(help="Picture files or folders.", show_default=False)
]
Out = Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)]
Prior = Annotated[
    str | None, typer.Option(help="mini (the default), ffhq-1024 or a prior's folder.")
]
Aligned = Annotated[bool, typer.Option("--aligned", help="The pictures are aligned faces already.")]
Finder = Annotated[str | None, typer.Option(help="The face finder: auto, builtin or yunet.")]
Preset = Annotated[
    str | None, typer.Option(help="quick for a draft, or paper for the paper's recipe.")
]
Config = Annotated[Path | None, typer.Option(help="A settings file, like params.yaml.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as finetune.steps=50."),
]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]

_KEYS = {"aligned": "align.aligned", "finder": "align.finder", "skip_bad": "validate.skip_bad"}


def setting_values(assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    """`--set` values and the flags that were given, by dotted key."""
    from polystyle.components.support.settings import parse_assignments

    given = {
        _KEYS.get(flag, flag): v for flag, v in flags.items() if v is not None and v is not False
    }
    return parse_assignments(assignments or []) | given


def chosen_settings(
    preset: str | None, config: Path | None, assignments: list[str] | None, **flags: object
) -> "Settings":
    from polystyle.components.support.settings import resolve

    return resolve(preset, config, setting_values(assignments, **flags))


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
