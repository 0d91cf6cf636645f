"""Check every picture before any training."""

from pathlib import Path

from polystyle.components.config.settings import AlignSettings, ValidateSettings
from polystyle.components.media.finders import framer_for
from polystyle.components.storage import step_files
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import catalogue, checks, listing


def validate(
    sources: Path,
    earlier: Path,
    checked: Path,
    picture_checks: Path,
    *,
    prior: str,
    align: AlignSettings,
    validation: ValidateSettings,
    fingerprint: str,
) -> dict[str, float]:
    """Writes the table of pictures. A bad reference stops the run; any other is left out."""
    given = Sources.load(sources)
    entries, framer = list(listing.entries(given)), framer_for(align, prior)
    stamp = earlier / step_files.CHECKED / step_files.FINGERPRINT
    known = (
        catalogue.load(stamp.parent) if stamp.exists() and stamp.read_text() == fingerprint else []
    )
    checks.examine(entries, given, framer, validation, picture_checks, known)
    (checked / step_files.FINGERPRINT).write_text(fingerprint)
    catalogue.save(entries, checked)
    checks.conclude(entries, validation.skip_bad)
    if given.paths("style_set"):
        listing.check_set_size(sum(e.role == "set" and not e.problem for e in entries), given)
    return {"pictures": len(entries), "left_out": len(catalogue.problems(entries))}
