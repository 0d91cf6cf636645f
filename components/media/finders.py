"""The face finder that the settings name, with the bundled graphs and the terms of all."""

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
from polystyle.runtime.faces.proposals import Detector

log = getLogger(__name__)
MANIFESTS = (BUNDLED / "detector" / "detector.json", BUNDLED / "refiner" / "refiner.json")
GRAPHS = {file.stem: file.with_suffix(".onnx") for file in MANIFESTS}


def framer_for(settings: AlignSettings, domain: Domain) -> Framer:
    return Framer(
        domain,
        partial(open_finder, settings.finder),
        lambda: Detector(GRAPHS["detector"].read_bytes()),
        settings.aligned,
    )


def open_finder(name: str) -> FaceFinder:
    yunet = yunet_for(name)
    if not yunet and name != "builtin":
        log.info(
            "YuNet could not be downloaded, so the built-in finder works alone. "
            "--finder builtin spares the try."
        )
    detector, refiner = (file.read_bytes() for file in GRAPHS.values())
    return FaceFinder(detector, refiner, yunet.read_bytes() if yunet else None)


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
    own = [one for name in GRAPHS for one in licences_of(name)] if finders else []
    return list(dict.fromkeys(own + [records.YUNET.licence] * ("yunet" in finders)))


def licences_of(graph: str) -> list[Licence]:
    return [Licence(**one) for one in read_json(GRAPHS[graph].with_suffix(".json"))["licences"]]
