"""Lay the scores out: as JSON, on a sheet, on a page, and as tables for DVC's plots."""

from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from PIL import Image

from polystyle.components.evaluation import page, scores
from polystyle.components.media import face_sets, sheets
from polystyle.components.storage import step_files
from polystyle.components.system.threads import map_in_threads
from polystyle.components.validation import catalogue
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.prior import PriorCard
from polystyle.runtime.media import pictures

RESULTS_ON_A_PAGE = 1000  # or one for each style, if that is more
RESULTS_AT_FULL_SIZE = 96  # past this, the page and the sheet show them at 256 px


def report(
    checked: Path,
    references: Path,
    faces: Path,
    targets: Path,
    model: Path,
    trained: Path,
    scored: Path,
    metrics: Path,
    report_page: Path,
    tables: Path,
    inverted: Path | None = None,
    sheet: Path | None = None,
    overview: Path | None = None,
) -> dict[str, float]:
    """A fusion inverts nothing, and brings a sheet of its own as the `overview`."""
    manifest, files = read_json(model / "model.json"), face_sets.files(references)
    styles, inputs = {name: files[name] for name in manifest["styles"]}, face_sets.files(faces)
    described, training = (
        read_json(scored / step_files.PROTOCOLS),
        read_json(trained / step_files.TRAINING_LOG),
    )
    found = {name: scores.load_scores(scored, index) for index, name in enumerate(styles)}
    by_style = {name: one.means for name, one in found.items()}
    means, unstyled, stranger = (
        {
            metric: fmean(values)
            for metric in described["protocols"]
            if (
                values := [
                    own[metric] for one in found.values() if metric in (own := getattr(one, kind))
                ]
            )
        }
        for kind in ("means", "unstyled", "stranger")
    )
    target_set = face_sets.index(targets)
    summary: dict[str, Any] = {
        "mean": means,
        "unstyled": unstyled,
        "stranger": stranger,
        "styles": by_style,
        "inputs": list(inputs),
        "target_counts": {n: sum(f.for_style in (None, n) for f in target_set) for n in styles},
        "licences": described["licences"],
        "protocols": {metric: described["protocols"][metric] for metric in means},
    }
    write_json(summary, metrics)
    write_json(means, tables / "scores.json")
    losses = training["losses"]
    write_json(
        [{"step": n, "loss": sum(terms.values())} for n, terms in enumerate(losses, 1)],
        tables / "losses.json",
    )
    sifid, likeness = described["sifid"], described["likeness"]
    points = [{"sifid": one[sifid], "likeness": one[likeness]} for one in by_style.values()]
    write_json(points, tables / "styles.json")

    faces_shown = min(scores.SHOWN_FACES, max(1, RESULTS_ON_A_PAGE // len(styles)))
    few = len(styles) * min(faces_shown, len(inputs)) <= RESULTS_AT_FULL_SIZE
    side = max(256, scores.load_shown(scored, 0)[0].width * few)

    def row_of(numbered: tuple[int, Path]) -> list[Image.Image]:
        drawn = scores.load_shown(scored, numbered[0])[:faces_shown]
        return [_small(one, side) for one in (pictures.read_picture(numbered[1]), *drawn)]

    rows = map_in_threads(row_of, enumerate(styles.values()), torch.device("cpu"))
    shown = dict(zip(styles, rows, strict=True))
    originals = [
        _small(pictures.read_picture(file), side) for file in list(inputs.values())[:faces_shown]
    ]
    if sheet:
        lead = ("input", [None, *originals])
        sheet.write_bytes(pictures.png_bytes(sheets.sheet(list(shown.items()), side, lead)))
    inversions = {
        name: _small(pictures.read_picture(inverted / f"{name}.png")) for name in styles if inverted
    }
    prior, entries = (
        PriorCard.from_json(manifest["prior"]),
        catalogue.load(checked),
    )
    page.write(
        report_page, prior, entries, originals, shown, inversions, summary, training, overview
    )
    return means


def _small(picture: Image.Image, side: int = 256) -> Image.Image:
    return picture.resize((side, side), Image.Resampling.LANCZOS)
