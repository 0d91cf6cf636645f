"""The face finder that the settings name, for a prior or a model."""

from collections.abc import Callable, Mapping
from logging import getLogger
from pathlib import Path

from polystyle.components.config.settings import AlignSettings, FinderName
from polystyle.model import bundled_networks
from polystyle.model import prior as priors
from polystyle.model.backbone import finder_in
from polystyle.model.prior import PriorCard
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.runtime.errors import WeightsUnavailable
from polystyle.runtime.faces.finder import Finder
from polystyle.runtime.faces.framing import Framer

log = getLogger(__name__)


def framer_for(settings: AlignSettings, weights: str | Stylizer) -> Framer:
    """`weights` is a prior's name or folder, or a model."""
    if isinstance(weights, Stylizer):
        return _framer(settings, weights.prior, lambda: weights.backbone.finder)
    card, published = priors.describe(weights), weights in records.PUBLISHED
    return _framer(
        settings, card, lambda: {} if published else finder_in(priors.folder_of(weights))
    )


def _framer(
    settings: AlignSettings, card: PriorCard, own: Callable[[], Mapping[str, bytes]]
) -> Framer:
    def graphs() -> Mapping[str, bytes]:
        return own() or (bundled_networks.finder() if bundled_networks.suits(card) else {})

    def yunet() -> bytes | None:
        if not (file := yunet_for(settings.finder)) and settings.finder != "builtin" and graphs():
            log.info(
                "YuNet could not be downloaded, so the built-in finder works alone. "
                "--finder builtin spares the try."
            )
        return file.read_bytes() if file else None

    return Framer(card, graphs, yunet, settings.aligned)


def open_finder(name: FinderName) -> Finder:
    """The bundled one."""
    return framer_for(AlignSettings(finder=name), "mini").finder


def yunet_for(name: str) -> Path | None:
    """Its weights, if the finder of this name uses them."""
    try:
        return None if name == "builtin" else fetch.fetch(records.YUNET)
    except WeightsUnavailable:
        if name == "yunet":
            raise
        return None
