"""The commands that check references, change a model's styles, and export it."""

from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.cli.tables import print_table
from polystyle.runtime.errors import UsageError

app = typer.Typer(no_args_is_help=True, help="List a model's styles, add some, or remove some.")
References = Annotated[
    list[str],
    typer.Argument(
        help="Pictures, or folders with a picture or a folder for each style.", show_default=False
    ),
]


def check(
    styles: References,
    out: options.LocalOut = Path("out/check"),
    size: Annotated[
        int | None,
        typer.Option(min=128, max=2048, help="Name those that are too small for this size."),
    ] = None,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Show each reference's crop, faces in its strokes, and what is wrong with it, before any training.

    Example: polystyle check paintings
    """
    from polystyle.components.storage.outputs import output_folder
    from polystyle.tasks.check import check as look_at

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "device": device}
    settings = options.training_settings(None, config, assignments, **flags)
    with output_folder(out, "check") as folder:
        findings, sheets = look_at(styles, settings, size)
        names = [f"sheet{f'-{n + 1}' * bool(n)}.png" for n in range(len(sheets))]
        for name, sheet in zip(names, sheets, strict=True):
            sheet.save(folder.staging / name, compress_level=1)
        folder.publish()
    rows = [
        (verdict, f"{one.path}: {text}" if text else one.path)
        for one in findings
        for verdict, text in (
            [("bad", one.problem)]
            if one.problem
            else [("doubtful", d) for d in one.doubts] or [("good", "")]
        )
    ]
    print_table(("verdict", "picture"), rows)
    bad = sum(bool(one.problem) for one in findings)
    typer.echo(f"\n{len(findings) - bad} of {len(findings)} can be used.")
    typer.echo(
        f"Each picture, its crop and its previews are in {', '.join(str(out / n) for n in names)}"
    )
    raise typer.Exit(1 if bad else 0)


@app.command("list")
def list_styles(model: options.Model) -> None:
    """Show the styles, with the index that each has in the model's ONNX graphs.

    Example: polystyle styles list --model result/model
    """
    from polystyle.components.registry import model_folders
    from polystyle.model.io import manifests
    from polystyle.model.styles import index as indices

    with model_folders.located(model) as folder:
        index = manifests.read(folder, "model", indices.of_manifest)
    rows = [
        (n, slot.name, ", ".join(slot.former_names)) for n, slot in indices.in_use(index).items()
    ]
    print_table(("index", "style", "formerly" * any(row[2] for row in rows)), rows)
    if retired := [str(number) for number, slot in enumerate(index) if slot.retired]:
        typer.echo(f"\nRetired indices: {', '.join(retired)}")


@app.command()
def add(
    pictures: References,
    model: options.Model,
    out: options.LocalOut,
    skip_bad: options.SkipBad = False,
    prior: Annotated[str | None, typer.Option(help="The model's prior, if it is your own.")] = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    preset: options.Preset = None,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Learn more styles, into a new model. Those that it has draw exactly as before.

    Example: polystyle styles add pastel.jpg --model result/model --out grown
    """
    from polystyle.components.config.resolving import only, read_project_file
    from polystyle.tasks.library import SETTINGS, add_styles

    flags = {
        "aligned": aligned,
        "finder": finder,
        "skip_bad": skip_bad,
        "seed": seed,
        "device": device,
    }
    values = options.setting_values(assignments, **flags)
    for key in (
        key
        for key in values
        if key.startswith(("finetune.", "invert.", "mix.mask", "image_", "strokes"))
    ):
        raise UsageError(
            f"New styles follow the model's own recipe, not {key}. library.steps sets their steps."
        )
    settings = only(SETTINGS, preset, read_project_file(config), values)
    prior = prior or values.get("prior")
    names, left_out = add_styles(pictures, model, out, settings, prior)
    typer.echo(f"Added {', '.join(names)}. The new model is in {out}")
    raise typer.Exit(1 if left_out else 0)


@app.command()
def adopt(
    style: Annotated[str, typer.Argument(help="A style, or a blend of them.", show_default=False)],
    source: Annotated[
        str, typer.Option("--from", help="What `explore` wrote, or a related model.")
    ],
    name: Annotated[str, typer.Option("--as", help="What to call it.")],
    model: options.Model,
    out: options.LocalOut,
) -> None:
    """Write a new model that also has a style from `explore`. The rest draw exactly as before.

    Example: polystyle styles adopt mix-3 --from novel --as dusk --model result/model --out grown
    """
    from polystyle.tasks.library import adopt_style

    typer.echo(f"Added {adopt_style(style, source, name, model, out)}. The new model is in {out}")


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(help="The styles' names.", show_default=False)],
    model: options.Model,
    out: options.LocalOut,
) -> None:
    """Write a new model without these styles. The rest draw exactly as before.

    Example: polystyle styles remove pastel --model result/model --out smaller
    """
    from polystyle.tasks.library import remove_styles

    typer.echo(f"Kept {', '.join(remove_styles(names, model, out))}. The new model is in {out}")


def export(
    model: options.Model,
    out: options.LocalOut,
    config: options.ProjectConfig = None,
    assignments: options.Assignments = None,
) -> None:
    """Write any model's ONNX graphs, as a run does, checked on the bundled faces.

    Example: polystyle export --model grown --out onnx
    """
    from polystyle.components.config.resolving import only, read_project_file
    from polystyle.components.export.graphs import export_alone
    from polystyle.components.registry import model_folders

    settings = only(
        ["export", "align.finder"],
        None,
        read_project_file(config),
        options.setting_values(assignments),
    )
    with model_folders.located(model) as folder:
        export_alone(folder, out, settings.export, settings.align)
    typer.echo(f"The graphs are in {out}")
