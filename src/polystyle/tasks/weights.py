"""Filling a folder with the weights that a run needs."""

from collections.abc import Sequence
from logging import getLogger
from pathlib import Path

from polystyle.model import prior as priors
from polystyle.model.weights import fetch, records
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import copy_whole

log = getLogger(__name__)


def for_a_run(prior: str, with_fid: bool = True) -> list[records.Weights]:
    loss_network = records.VGG16 if priors.describe(prior).has_detail else records.VGG19
    scorers = (records.INCEPTION if with_fid else records.INCEPTION_STEM, records.DINOV2)
    own = records.PUBLISHED[prior].files if prior in records.PUBLISHED else ()
    return [*own, loss_network, *scorers, records.YUNET]


def fill_folder(out: Path, names: Sequence[str], prior: str) -> int:
    """Copies verified files into `out`, and returns how many could not be had."""
    if unknown := [name for name in names if name not in records.ALL]:
        raise UsageError(
            f"There are no weights '{unknown[0]}'. Choose from {', '.join(records.ALL)}."
        )
    missed = 0
    for record in [records.ALL[name] for name in names] or for_a_run(prior):
        copy = out / record.local_name
        try:
            if not copy.exists():
                copy_whole(fetch.fetch(record), copy)
            fetch.verify(record, copy)
            log.info("%s: %s", record.name, copy)
        except PolystyleError as error:
            log.error("%s", error)
            missed += 1
    return missed
