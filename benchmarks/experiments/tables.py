"""The paper's tables, and a sheet that shows the rows side by side."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from importlib import metadata
from pathlib import Path

from polystyle.components.media import sheets
from polystyle.components.storage import step_files
from polystyle.components.system.templating import render
from polystyle.experiments import results
from polystyle.experiments.judge import PROTOCOLS
from polystyle.experiments.results import Result, Sample
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.prior import PriorCard
from polystyle.runtime.media import pictures

COUNTS, CELL, SHOWN_FACES = (40, 80, 120), 192, 2


def write(rows: Sequence[Result], prior: PriorCard, seed: int, bench: Path, folder: Path) -> None:
    sample, shared = Sample.of(bench), min(len(row.scores) for row in rows)
    described = [read_json(bench / results.ROWS / row.name / step_files.PROTOCOLS) for row in rows]
    page = render(
        __file__, "bench.md", rows=rows, prior=prior, inputs=len(sample.inputs), shared=shared, counts=COUNTS,
        seed=seed, version=metadata.version("polystyle"), styles=list(sample.styles),
        protocols={name: text for one in described for name, text in one["protocols"].items()} | PROTOCOLS,
        metrics=list(dict.fromkeys(metric for row in rows for metric in row.metrics)),
        clock=lambda seconds: timedelta(seconds=round(seconds)),
    )  # fmt: skip
    (folder / "tables.md").write_text(page, encoding="utf-8")
    write_json([asdict(row) for row in rows], folder / "tables.json")

    styles, faces = list(sample.styles)[: min(shared, 4)], list(sample.inputs)
    pairs = [
        (faces[n % len(faces)], styles[n // SHOWN_FACES]) for n in range(SHOWN_FACES * len(styles))
    ]
    files = {
        "reference": [sample.styles[style] for _, style in pairs],
        **{
            r.name: [results.drawing(bench / results.ROWS / r.name, *pair) for pair in pairs]
            for r in rows
        },
    }
    columns = [(title, [*map(pictures.read_picture, some)]) for title, some in files.items()]
    lead = ("input", [pictures.read_picture(sample.inputs[face]) for face, _ in pairs])
    sheets.sheet(columns, CELL, lead).save(folder / "methods.png")
