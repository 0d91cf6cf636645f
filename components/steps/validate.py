"""Check every picture before any training."""

from pathlib import Path

from polystyle.components.config.settings import AlignSettings, ValidateSettings
from polystyle.components.media.finders import framer_for
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import catalogue, checks, listing
from polystyle.model import prior as priors


def validate(
    sources: Path,
    checked: Path,
    picture_checks: Path,
    *,
    prior: str,
    align: AlignSettings,
    validation: ValidateSettings,
) -> dict[str, float]:
    """Writes the table of pictures. A bad reference stops the run; any other is left out."""
    given = Sources.load(sources)
    entries, framer = list(listing.entries(given)), framer_for(align, priors.describe(prior))
    checks.examine(entries, given, framer, validation, picture_checks)
    catalogue.save(entries, checked)
    checks.conclude(entries, validation.skip_bad)
    if given.paths("style_set"):
        listing.check_set_size(sum(e.role == "set" and not e.problem for e in entries), given)
    return {"pictures": len(entries), "left_out": len(catalogue.problems(entries))}
