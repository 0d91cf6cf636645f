"""The `registry` commands."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polystyle.cli import options, runs
from polystyle.cli.tables import as_plain_text, print_table
from polystyle.runtime.errors import PolystyleError, UsageError

if TYPE_CHECKING:
    from polystyle.components.review.comparison import Comparison

app = typer.Typer(no_args_is_help=True, help="Review versions, and choose the champion.")

Version = Annotated[str, typer.Argument(help="A number, an alias or models:/NAME/VERSION.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded with your name and the time.")]
By = Annotated[str | None, typer.Option(help="The name to record. By default, your user name.")]


@app.command("list")
def list_versions(name: options.Name = None, config: options.Config = None) -> None:
    """Show the versions with their verdicts, and each move of the champion.

    Example: polystyle registry list
    """
    from polystyle.components.registry import lookup, promotion

    name = options.model_name(name, config)
    with lookup.existing_store() as client:
        if not (versions := list(lookup.versions(client, name))):
            typer.echo(f"No version of {name} is registered.")
            if others := [one.name for one in client.search_registered_models(max_results=20)]:
                typer.echo(as_plain_text(f"--name takes one of: {', '.join(others)}."))
            return
        aliases, moves = client.get_registered_model(name).aliases, promotion.history(client, name)
    rows = [
        (
            one.version,
            ", ".join(
                sorted(alias for alias, held in aliases.items() if str(held) == str(one.version))
            ),
            f"{datetime.fromtimestamp(one.creation_timestamp / 1000, UTC):%Y-%m-%d %H:%M}",
            *(
                one.tags.get(tag, "")
                for tag in ("styles", "review", "review.standing", "review.against")
            ),
            one.tags.get("git.commit", "")[:10],
        )
        for one in versions
    ]
    print_table(
        ("version", "alias", "made (UTC)", "styles", "review", "standing", "against", "commit"),
        rows,
    )
    if moves:
        typer.echo()
        print_table(
            ("when", "who", "action", "champion", "was", "past the gates", "reason"),
            [
                (
                    m.at,
                    m.by,
                    m.action,
                    m.version,
                    m.previous or "",
                    ", ".join(m.overridden),
                    m.reason,
                )
                for m in moves[::-1]
            ],
        )


@app.command()
def compare(
    version: Version = "candidate",
    against: Annotated[
        str | None, typer.Option(help="Another version, in the champion's place.")
    ] = None,
    name: options.Name = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Show a version beside the champion, style by style, and each gate's verdict.

    Example: polystyle registry compare 7
    """
    from polystyle.components.registry import lookup, promotion, reviews

    changes = _review_changes(config, assignments)
    with lookup.existing_store() as client:
        own = lookup.find(client, version, options.model_name(name, config))
        other = (
            lookup.find(client, against, own.name)
            if against
            else lookup.named(client, own.name, lookup.CHAMPION)
        )
        if other and other.name != own.name:
            raise UsageError(f"--against takes another version of {own.name}.")
        itself = other is not None and other.version == own.version
        if not (
            found := promotion.review_of(client, own)
            if itself and not against
            else reviews.against(client, own, other)
        ):
            raise PolystyleError(
                f"Version {own.version} has no faces stored to be scored on. Give a newer version, "
                f"with --against {own.version}."
            )
        if not against and not itself:
            reviews.show_on(client, own, found)
    held = f"version {found.champion.version}" if found.champion else "no champion"
    typer.echo(f"Version {own.version} of {own.name} against {held}, on {len(found.faces)} faces\n")
    _show(found.under(changes))


@app.command()
def promote(
    version: Version = "candidate",
    reason: Reason = "",
    by: By = None,
    name: options.Name = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Make a version the champion. If a gate has not passed, that takes a --reason.

    Example: polystyle registry promote 7
    """
    from polystyle.components.registry import lookup, promotion
    from polystyle.components.review import gates

    changes = _review_changes(config, assignments)
    with lookup.existing_store() as client:
        own = lookup.find(client, version, options.model_name(name, config))
        done = promotion.promote(client, own, reason, by, changes)
    if done is None:
        typer.echo(f"Version {own.version} of {own.name} is the champion already.")
        return
    was = f", in place of version {done.move.previous}" if done.move.previous else ""
    typer.echo(f"Version {own.version} of {own.name} is now the champion{was}.")
    if done.waived:
        typer.echo("Your reason is on record, and waives these gates:")
        typer.echo("\n".join(map(as_plain_text, gates.listed(done.waived))))


@app.command()
def rollback(
    reason: Reason = "", by: By = None, name: options.Name = None, config: options.Config = None
) -> None:
    """Restore the previous champion. Each further call goes one further back.

    Example: polystyle registry rollback --reason "eyes are smeared in oil"
    """
    from polystyle.components.registry import lookup, promotion

    name = options.model_name(name, config)
    with lookup.existing_store() as client:
        move = promotion.rollback(client, name, reason, by)
    typer.echo(
        f"Version {move.version} of {name} is the champion again, in place of version {move.previous}."
    )


@app.command()
def revert(
    styles: Annotated[list[str], typer.Argument(help="The styles' names.", show_default=False)],
    to: Annotated[str, typer.Option(help="The version to take them from.")] = "champion",
    version: Annotated[
        str, typer.Option("--in", help="The version to take the others from.")
    ] = "candidate",
    out: options.Out = "out/reverted",
    name: options.Name = None,
    config: options.Config = None,
) -> None:
    """Take styles back to an earlier version's, as a new version. It is reviewed like any other.

    Example: polystyle registry revert oil --to 5
    """
    from polystyle.api import result_in
    from polystyle.tasks import reverting

    runs.conclude(
        result_in(reverting.revert(styles, to, version, options.model_name(name, config), out)), out
    )


def _show(found: Comparison) -> None:
    from polystyle.components.review import changes, gates

    heads = ("index", "style", "SIFID", "champion's", "likeness", "champion's", "change")
    print_table(heads, changes.table(found))
    verdicts = gates.judge(found)
    typer.echo()
    print_table(
        ("gate", "verdict", ""),
        [
            ("" if index else gate, "" if index else verdict.outcome, finding)
            for gate, verdict in verdicts.items()
            for index, finding in enumerate(verdict.findings)
        ],
    )
    typer.echo(f"\nStanding: {changes.standing(found)}. Review: {gates.overall(verdicts)}.")


def _review_changes(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    """A version is judged by the settings that it was made with, but for those named here."""
    for key in options.setting_values(assignments):
        if not key.startswith("review.") or key == "review.alarm":
            raise UsageError(f"Only the gates' review.* settings apply to a review, not {key}.")
    return options.settings_for(["review"], config, assignments).review.model_dump(
        exclude_unset=True
    )
