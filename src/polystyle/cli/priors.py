"""The `prior` commands."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from polystyle.cli import options

app = typer.Typer(no_args_is_help=True, help="List, import and train priors.")

Pictures = Annotated[
    list[Path], typer.Argument(help="Picture files or folders.", show_default=False)
]
Terms = Annotated[str, typer.Option("--licence", help="The terms that the weights are under.")]
Commercial = Annotated[bool, typer.Option("--commercial", help="Those terms allow commercial use.")]
Faces = Annotated[bool, typer.Option("--faces/--not-faces", help="Whether its pictures are faces.")]
Length = Annotated[float, typer.Option(min=0, max=10_000, help="Scales the number of steps.")]


@app.command("list")
def list_priors() -> None:
    """Show the priors that --prior knows by name.

    Example: polystyle prior list
    """
    from polystyle.model import prior
    from polystyle.model.weights.records import PUBLISHED

    for card in map(prior.describe, prior.NAMES):
        where = "downloaded on first use" if card.name in PUBLISHED else "bundled"
        typer.echo(
            f"{card.name}: {card.size} px, {where}{', with a detail encoder' * card.has_detail}"
            f"{' and a head start' * card.has_head_start}"
        )
        for licence in card.licences:
            typer.echo(
                f"  {licence.subject}: {licence.terms}{' (non-commercial)' * (not licence.commercial)}"
            )


@app.command("import")
def import_prior(
    generator: Annotated[
        Path,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A StyleGAN2 .pt file with g_ema and d, or NVIDIA's .pkl.",
        ),
    ],
    encoder: Annotated[
        Path,
        typer.Option(
            exists=True, dir_okay=False, help="The e4e or ReStyle .pt file trained for it."
        ),
    ],
    out: options.LocalOut,
    terms: Terms = "not stated",
    commercial: Commercial = False,
    faces: Faces = True,
) -> None:
    """Make a prior's folder from checkpoints in the published formats.

    Example: polystyle prior import --generator stylegan2.pt --encoder e4e.pt --out my-prior
    """
    from polystyle.tasks.priors import import_checkpoints

    import_checkpoints(generator, encoder, out, terms=terms, commercial=commercial, faces=faces)
    typer.echo(f"Imported. Use it with --prior {out}")


@app.command()
def train(
    pictures: Pictures,
    out: options.LocalOut,
    onto: Annotated[
        str | None,
        typer.Option(help="Train only a detail encoder, for this imported or published prior."),
    ] = None,
    length: Length = 1,
    batch: Annotated[int, typer.Option(min=1, help="Multiplies the batch sizes, for a GPU.")] = 1,
    terms: Terms = "not stated",
    commercial: Commercial = False,
    faces: Faces = True,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Train a 256 px prior like mini on aligned pictures. Run it again to resume.

    Example: polystyle prior train aligned-faces --out my-prior
    """
    from polystyle.model.pretraining.prior.schedule import Schedule
    from polystyle.tasks.priors import add_detail_encoder, train_from_pictures

    settings = options.settings_for(("seed", "device"), None, None, seed=seed, device=device)
    if onto:
        skipped = add_detail_encoder(
            onto, pictures, out, length=length, batch=batch, terms=terms, commercial=commercial,
            seed=settings.seed, device=settings.torch_device,
        )  # fmt: skip
    else:
        skipped = train_from_pictures(
            pictures, out, Schedule().scaled(length, batch), terms=terms, commercial=commercial,
            faces=faces, seed=settings.seed, device=settings.torch_device,
        )  # fmt: skip
    typer.echo(f"Trained. Use it with --prior {out}")
    raise typer.Exit(1 if skipped else 0)


@app.command()
def train_all(
    photos: Annotated[
        list[Path], typer.Argument(help="Photos of people, as they were taken.", show_default=False)
    ],
    art: Annotated[list[Path], typer.Option(help="Portraits in many media.", show_default=False)],
    out: options.LocalOut,
    length: Length = 1,
    batch: Annotated[
        int, typer.Option(min=1, help="Multiplies the prior's batch sizes, for a GPU.")
    ] = 1,
    terms: Terms = "not stated",
    commercial: Commercial = False,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Train a prior with its own head start, face finder and face network. Run it again to resume.

    Example: polystyle prior train-all photos --art portraits --out my-prior --licence ours --commercial
    """
    from polystyle.tasks.own_prior import OwnPrior

    settings = options.settings_for(("seed", "device"), None, None, seed=seed, device=device)
    skipped = OwnPrior(photos, art, length, batch, terms, commercial, settings).train(out)
    typer.echo(f"Trained. Use it with --prior {out}")
    raise typer.Exit(1 if skipped else 0)


@app.command()
def prime(model: options.Model, out: options.LocalOut, prior: options.Prior = None) -> None:
    """Give a prior a head start: new styles then begin as the nearest of this model's.

    Example: polystyle prior prime --prior my-prior --model result/model --out primed
    """
    from polystyle.tasks.priors import give_head_start

    give_head_start(prior or "mini", model, out)
    typer.echo(f"Primed. Use it with --prior {out}")


@app.command(hidden=True)
def train_refiner(
    pictures: Pictures, out: options.LocalOut, length: Length = 1, terms: Terms = "not stated"
) -> None:
    """Train the frame refiner that ships inside the package, on aligned faces.

    Example: polystyle prior train-refiner faces --out refiner --licence CC0
    """
    from polystyle.tasks.bundled_networks import train_frame_refiner

    raise typer.Exit(1 if train_frame_refiner(pictures, out, length, terms) else 0)


@app.command(hidden=True)
def train_detector(
    pictures: Pictures, out: options.LocalOut, length: Length = 1, terms: Terms = "not stated"
) -> None:
    """Train the face detector that ships inside the package, on any pictures. YuNet labels them.

    Example: polystyle prior train-detector photos paintings --out detector --licence CC0
    """
    from polystyle.tasks.bundled_networks import train_face_detector

    raise typer.Exit(1 if train_face_detector(pictures, out, length, terms) else 0)


@app.command(hidden=True)
def train_face_network(
    pictures: Pictures,
    out: options.LocalOut,
    skin: Annotated[
        typer.FileText | None, typer.Option(help="Rows of `stem,rating`, from 0 to 1.")
    ] = None,
    art: Annotated[list[Path] | None, typer.Option(help="Aligned faces in artworks.")] = None,
    length: Length = 1,
    terms: Terms = "not stated",
) -> None:
    """Train the face network that ships inside the package, on aligned faces. Run it again to resume.

    Example: polystyle prior train-face-network faces --art paintings --out face
    """
    from polystyle.tasks import bundled_networks

    ratings = {stem: float(rating) for stem, rating in csv.reader(skin or [])}
    bundled_networks.train_face_network(pictures, art or [], out, length, terms, ratings)
