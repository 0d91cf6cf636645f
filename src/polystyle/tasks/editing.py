"""Finding edits: a sheet for browsing a model's directions, and fitting a new one to examples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from polystyle.components.config.settings import Settings
from polystyle.components.media import sheets
from polystyle.components.registry import model_folders
from polystyle.components.storage.datasets import read_aligned
from polystyle.components.storage.outputs import output_folder
from polystyle.components.system.progress import track
from polystyle.model import prior as priors
from polystyle.model.backbone import Backbone
from polystyle.model.latent import directions
from polystyle.model.ops.pixels import batch_of
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.drawing.styles import Style
from polystyle.runtime.engine import Engine
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media import pictures
from polystyle.runtime.request import DrawingRequest

AMOUNTS, CELL, ACROSS = (-1.5, -0.75, 0, 0.75, 1.5), 176, 10
FEWEST_EXAMPLES, MOST_EXAMPLES = 5, 1000


def browsed(backbone: Backbone, count: int) -> list[str]:
    """Each named direction, and the first of SeFa's."""
    rows = list(directions.SEFA_ROWS)[:3]
    return [
        *directions.named(backbone),
        *(f"sefa-{some}-{n + 1}" for some in rows for n in range(count)),
    ]


def browse(
    engine: Engine,
    style: Style,
    request: DrawingRequest,
    names: Sequence[str],
    source: pictures.PictureFile,
) -> Iterator[dict[str, bytes]]:
    """A sheet of one face along these directions."""
    frames = engine.frames(picture := pictures.read_picture(source.path), source.path, request)
    columns: list[sheets.Column] = []
    for name in track(names, "browsing directions"):
        edits = (replace(request, edit={name: amount}) for amount in AMOUNTS)
        columns.append(
            (name, [engine.still(picture, one, frames=frames).draw(style) for one in edits])
        )
    lead = ("amount", [sheets.caption(f"{amount:+g}", CELL) for amount in AMOUNTS])
    yield {
        f"{source.name}/directions.png": pictures.png_bytes(
            sheets.sheet(columns, CELL, lead, ACROSS)
        )
    }


def name_direction(
    name: str, having: str, lacking: str, model: str | None, out: Path, settings: Settings
) -> int:
    """Writes a copy of the model, or of the prior, that has it. Returns how many pictures were left out."""
    if not re.fullmatch(r"(?!sefa-)\w[\w -]{0,49}", key := name.casefold()):
        raise UsageError(
            "A direction's name is up to 50 letters, digits and dashes, and not sefa-…."
        )
    weights: str | Stylizer
    if model:
        stylizer, training = model_folders.read_for(model, out)
        stylizer.backbone.require_plain_weights(stylizer.uses_detail, "edit")
        backbone, weights = stylizer.backbone, stylizer
    else:
        model_folders.refuse_to_replace_prior(settings.prior, out)
        prior = priors.load(settings.prior)
        backbone, weights = prior.backbone, settings.prior
    with output_folder(out, "model" if model else "prior") as folder:
        backbone.to(settings.torch_device)
        (first, missed), (second, more) = (
            _codes(backbone, weights, [a], settings) for a in (having, lacking)
        )
        if not (direction := directions.fit(first, second)).abs().max() > 1e-4:
            raise UsageError(
                f"{having} and {lacking} do not differ. Give pictures with it, then without."
            )
        backbone.editing[f"direction.{key}"] = direction
        if model:
            stylizer.save(folder.staging, training)
        else:
            prior.save(folder.staging)
        folder.publish()
    return missed + more


def _codes(
    backbone: Backbone, weights: str | Stylizer, addresses: Sequence[str], settings: Settings
) -> tuple[torch.Tensor, int]:
    found, skipped = read_aligned(addresses, weights, settings, MOST_EXAMPLES)
    if len(found.names) < FEWEST_EXAMPLES:
        raise UsageError(
            f"A direction needs at least {FEWEST_EXAMPLES} pictures on each side, and dozens to be good; "
            f"{addresses[0]} has {len(found.names)}."
        )
    faces = (batch_of(one).to(settings.torch_device) for one in found.pictures)
    return torch.cat([backbone.encoder(face) for face in faces]), skipped
