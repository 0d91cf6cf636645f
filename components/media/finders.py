"""The face finder that the settings name, with the bundled refiner and the terms of both."""

from collections.abc import Iterable
from functools import partial
from logging import getLogger
from pathlib import Path

from polystyle.components.config.settings import AlignSettings
from polystyle.model.io.manifests import read_json
from polystyle.model.prior import BUNDLED
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Licence
from polystyle.runtime.errors import WeightsUnavailable
from polystyle.runtime.faces.finder import FaceFinder
from polystyle.runtime.faces.framing import Domain, Framer

log = getLogger(__name__)
REFINER = BUNDLED / "refiner" / "refiner.onnx"


def framer_for(settings: AlignSettings, domain: Domain) -> Framer:
    return Framer(domain, partial(open_finder, settings.finder), settings.aligned)


def open_finder(name: str) -> FaceFinder:
    yunet = yunet_for(name)
    if not yunet and name != "builtin":
        log.warning(
            "YuNet could not be downloaded; using the built-in finder, which misses more side views. "
            "--finder builtin spares the try."
        )
    return FaceFinder(REFINER.read_bytes(), yunet.read_bytes() if yunet else None)


def yunet_for(name: str) -> Path | None:
    """Its weights, if the finder of this name uses them."""
    try:
        return None if name == "builtin" else fetch.fetch(records.YUNET)
    except WeightsUnavailable:
        if name == "yunet":
            raise
        return None


def licences_behind(framed_by: Iterable[str | None]) -> list[Licence]:
    """The terms of the weights that chose these frames."""
    finders = {"builtin", "yunet"}.intersection(framed_by)
    refiner = read_json(REFINER.with_name("refiner.json"))["licences"] if finders else []
    return [Licence(**one) for one in refiner] + [records.YUNET.licence] * ("yunet" in finders)
