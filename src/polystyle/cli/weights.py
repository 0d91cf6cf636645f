"""The `weights` commands."""

from typing import Annotated

import typer

from polystyle.cli import options

app = typer.Typer(no_args_is_help=True, help="List and download other people's weights.")


@app.command("list")
def list_weights() -> None:
    """Show each file's source, size, checksum and licence.

    Example: polystyle weights list
    """
    from polystyle.model.weights import fetch, records

    for record in records.ALL.values():
        size = f", {record.size / 1e6:.1f} MB" if record.size else ""
        typer.echo(f"{record.name}: {record.file} from {record.source}{size}")
        typer.echo(f"  sha256 {fetch.expected_sha256(record) or 'is kept at the first download'}")
        if part := record.excerpt:
            typer.echo(
                f"  Only {part.size / 1e6:.1f} MB of it are downloaded, with sha256 {part.sha256}"
            )
        typer.echo(f"  {record.terms}{' (non-commercial)' * (not record.commercial)}")


@app.command("fetch")
def fetch_weights(
    out: options.LocalOut,
    names: Annotated[
        list[str] | None, typer.Argument(help="Without names, all that a run needs.")
    ] = None,
    prior: options.Prior = None,
) -> None:
    """Fill a folder for POLYSTYLE_WEIGHTS, for an image, a volume or an offline machine.

    Example: polystyle weights fetch --prior ffhq-1024 --out weights
    """
    from polystyle.tasks.weights import fill_folder

    missed = fill_folder(out, names or [], prior or "mini")
    if missed:
        raise typer.Exit(1)
    typer.echo(f"Set POLYSTYLE_WEIGHTS to {out.resolve()}")
