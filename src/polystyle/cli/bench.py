"""The `bench` commands."""

from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options
from polystyle.cli.tables import end_with, print_table

app = typer.Typer(no_args_is_help=True, help="Rerun the paper's experiments, and measure speed.")


@app.command(cls=options.SpreadingCommand)
def paper(
    styles: Annotated[
        str, typer.Argument(help="The styles, of which 12 are scored.", show_default=False)
    ],
    out: options.LocalOut,
    inputs: Annotated[
        list[str] | None, typer.Option(help="Pictures to draw. Without it, the bundled faces.")
    ] = None,
    more: Annotated[
        list[str] | None, typer.Option(help="Further styles, for the rows that train many.")
    ] = None,
    faces: Annotated[int, typer.Option(min=2, help="How many of the inputs to draw.")] = 15,
    row: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METHOD[:STYLES]",
            help="Only this row, such as paper:40. Repeat it for several.",
        ),
    ] = None,
    outside: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FOLDER", help="Score another method's FOLDER/<input>/<style>.png."
        ),
    ] = None,
    restyle: Annotated[
        str | None, typer.Option(help="The same prior, imported with a ReStyle encoder.")
    ] = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Also score by CLIP and a face recogniser.")
    ] = False,
    skip_bad: options.SkipBad = False,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    finder: options.Finder = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Train and score each method and ablation, and write the paper's tables. Run it again to resume.

    Example: polystyle bench paper paintings --inputs selfies --row paper --row jojogan --out bench
    """
    from polystyle.experiments.paper import Bench
    from polystyle.experiments.sampling import Given

    flags = {"prior": prior, "aligned": aligned, "finder": finder, "skip_bad": skip_bad}
    bench = Bench(
        out, options.setting_values(assignments, **flags, seed=seed, device=device), restyle, judge
    )
    faults = bench.run(Given([styles], more or [], inputs or [], faces), row or [], outside or [])
    if (out / "tables").exists():
        typer.echo(f"Look at {out}/tables/tables.md and {out}/tables/methods.png")
    end_with(faults)


@app.command(cls=options.SpreadingCommand)
def speed(
    out: Annotated[Path, typer.Option(help="The JSON file for the figures.", show_default=False)],
    quick: Annotated[bool, typer.Option("--quick", help="Small sizes, for five minutes.")] = False,
    styles: Annotated[
        list[str] | None, typer.Option(help="The styles. Without it, the bundled four, varied.")
    ] = None,
    more: Annotated[
        list[str] | None, typer.Option(help="Further styles, for the parts that train many.")
    ] = None,
    inputs: Annotated[
        list[str] | None, typer.Option(help="Pictures to draw. Without it, the bundled faces.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Only this part: step, default, fast, drawing, release, scale or forty."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(exists=True, help="A Python that has another release, to compare with."),
    ] = None,
    size: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="One size, such as compared=3.")
    ] = None,
    skip_bad: options.SkipBad = False,
    aligned: options.Aligned = False,
    device: options.Device = None,
) -> None:
    """Measure time and memory beside JoJoGAN's way of computing. In full it takes hours.

    Example: polystyle bench speed --quick --out speed.json
    """
    from polystyle.components.storage.sources import DEMO
    from polystyle.experiments.sampling import Given
    from polystyle.speed import suite
    from polystyle.speed.headlines import headlines

    flags = {"skip_bad": skip_bad, "aligned": aligned, "device": device}
    settings = options.settings_for(("validate", "align", "device"), None, None, **flags)
    pairs = (text.replace(" ", "").partition("=") for text in size or ())
    sizes = suite.choose_sizes(quick, {name: number for name, _, number in pairs})
    given = Given(
        styles or [str(DEMO / "styles")], more or [], inputs or [], faces=1000 if against else 15
    )
    parts = suite.choose_parts(quick, only or [], settings, against)
    for part, figures in suite.run(out, parts, sizes, given, settings, against):
        typer.echo("\n".join(headlines(part, figures)))
    typer.echo(f"All the figures are in {out}")


@app.command(cls=options.SpreadingCommand)
def fusion(
    style_set: Annotated[str, typer.Argument(help="A folder of sketches.", show_default=False)],
    out: options.LocalOut,
    teacher: Annotated[
        str, typer.Option(help="Of structure. The second is learned from one of the set.")
    ],
    inputs: options.Inputs = None,
    row: Annotated[
        list[str] | None, typer.Option(help="Only this row. Repeat it for several.")
    ] = None,
    prior: options.Prior = None,
    aligned: options.Aligned = False,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Rerun FISTNet's sketch experiment: FID and KID against half of the set, and the ablations.

    Example: polystyle bench fusion sketches --teacher result:chalk --inputs selfies --out sketched
    """
    from polystyle.experiments.fusion import Experiment

    flags = {"prior": prior, "aligned": aligned, "seed": seed, "device": device}
    experiment = Experiment(out, teacher, preset, options.setting_values(assignments, **flags))
    rows = (found := experiment.run(style_set, inputs or [], row or []))["rows"]
    cells = [(name, *(f"{value:.3f}" for value in one.values())) for name, one in rows.items()]
    print_table(("row", *next(iter(rows.values()))), cells)
    typer.echo(f"Look at {out / 'tables' / 'methods.png'}")
    end_with(found["left_out"])


@app.command()
def study(
    bench: Annotated[
        Path, typer.Argument(help="The results of `bench paper`.", show_default=False)
    ],
    rows: Annotated[tuple[str, str], typer.Argument(help="Two of its rows.", show_default=False)],
    out: options.LocalOut,
    questions: Annotated[int, typer.Option(min=1, max=200)] = 6,
) -> None:
    """Write a blind two-way preference study as one static page, and its key.

    Example: polystyle bench study bench paper-40 jojogan-12 --out study
    """
    from polystyle.experiments.study import KEY, PAGE, write_study

    write_study(bench, rows, questions, out)
    typer.echo(
        f"Send people {out / PAGE}. Keep {out / KEY} to yourself: it says which picture is whose."
    )


@app.command()
def tally(
    study: Annotated[Path, typer.Argument(help="The study's folder.", show_default=False)],
    answers: Annotated[
        list[Path], typer.Argument(help="The files that came back, or their folder.")
    ],
) -> None:
    """Count a study's answers.

    Example: polystyle bench tally study answers
    """
    from polystyle.experiments.study import tally as count

    found = count(study, answers)
    low, high = found.interval
    intervals = (f"{low:.1%} to {high:.1%}", f"{1 - high:.1%} to {1 - low:.1%}")
    shares = (f"{votes / sum(found.votes):.1%}" for votes in found.votes)
    print_table(
        ("row", "votes", "preferred", "95% interval"),
        list(zip(found.rows, found.votes, shares, intervals, strict=True)),
    )
    typer.echo(
        f"\nPeople: {found.people}. Each counts once, however many files hold their answers."
    )
    raise typer.Exit(1 if found.skipped else 0)
