"""The run's report: one page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from polystyle.components.config.methods import stand_in_note
from polystyle.components.system.templating import render
from polystyle.components.validation import catalogue
from polystyle.model.prior import PriorCard
from polystyle.runtime.media import pictures


def write(
    path: Path,
    prior: PriorCard,
    entries: Sequence[catalogue.Entry],
    inputs: Sequence[Image.Image],
    shown: Mapping[str, Sequence[Image.Image]],
    inversions: Mapping[str, Image.Image],
    summary: Mapping[str, Any],
    training: Mapping[str, Any],
    overview: Path | None = None,
) -> None:
    """`shown` holds each style's reference, followed by its results for `inputs`."""
    framed_by = sorted({entry.framed_by for entry in entries if entry.framed_by})
    page = render(
        __file__,
        "report.html",
        embedded=embedded,
        stand_in=stand_in_note(training),
        prior=prior,
        inputs=inputs,
        shown=shown,
        inversions=inversions,
        overview=overview and pictures.read_picture(overview),
        summary=summary,
        training=training,
        left_out=catalogue.problems(entries),
        framed_by=framed_by,
        loss_chart=training["losses"] and _loss_chart(training["losses"]),
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def embedded(picture: Image.Image, side: int = 256) -> str:
    stream, small = BytesIO(), picture.copy()
    small.thumbnail((side, side), Image.Resampling.LANCZOS)
    small.save(stream, "JPEG", quality=90)
    return _data_address("jpeg", stream)


def _loss_chart(history: Sequence[Mapping[str, float]]) -> str:
    figure, stream = Figure(figsize=(7, 2.8), dpi=150, layout="constrained"), BytesIO()
    axes = figure.subplots()
    for term in dict.fromkeys(term for losses in history for term in losses):
        points = [(step, losses[term]) for step, losses in enumerate(history, 1) if term in losses]
        axes.plot(
            *zip(*points, strict=True),
            label=term,
            linewidth=1,
            marker="." if len(points) < 20 else "",
        )
    axes.set(xlabel="step", ylabel="weighted loss", yscale="log")
    low, high = axes.get_ylim()
    axes.set_ylim(bottom=max(low, high / 10**4))  # a term near zero would flatten the others
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right upper")
    figure.savefig(stream, format="png")
    return _data_address("png", stream)


def _data_address(kind: str, stream: BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
