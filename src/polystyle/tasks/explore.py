"""Novel styles from a model's own: a sheet of them, and a model that holds them."""

from collections.abc import Sequence
from pathlib import Path

import torch

from polystyle.components.config.settings import Settings
from polystyle.components.media import sheets
from polystyle.components.registry import model_folders
from polystyle.components.storage.datasets import read_aligned
from polystyle.components.storage.outputs import output_folder
from polystyle.components.storage.sources import DEMO
from polystyle.components.system.progress import track
from polystyle.model.latent import novelty
from polystyle.model.multistyle.task import stacked
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.loop import seed_for
from polystyle.runtime.errors import UsageError

MAX_FACES, CELL, ACROSS = 4, 224, 6


@torch.no_grad()
def explore(
    addresses: Sequence[str],
    model: str,
    out: Path,
    settings: Settings,
    *,
    count: int,
    strength: float,
    blend: bool,
) -> int:
    """Writes `sheet.png` and `model/`, and returns how many pictures were left out."""
    stylizer, training = model_folders.read_for(model, out / model_folders.IN_A_RUN)
    _check(stylizer.to(settings.torch_device), addresses, blend)
    with output_folder(out, "set of novel styles") as folder:
        addresses = addresses or [str(DEMO / "faces")]
        shown, skipped = read_aligned(addresses, stylizer, settings, MAX_FACES)
        faces = shown.signed.to(settings.torch_device)
        styles, references, columns = {}, [], []
        codes = [stylizer.encoded(face) for face in faces.split(1)]
        for kind, number in track(
            [(k, n + 1) for k in ("mix", "sample") for n in range(count)], "exploring"
        ):
            torch.manual_seed(seed_for(settings.seed, kind, number))
            title = name = f"{kind}-{number}"
            if kind == "mix":
                base, other = torch.randperm(len(stylizer.names))[:2].tolist()
                styles[name], picture = (
                    novelty.mixed(stylizer, base, other, strength, faces[:2]),
                    None,
                )
                title += f": {stylizer.names[base][:18]} + {stylizer.names[other][:18]}"
            else:
                styles[name], picture, base = novelty.sampled(stylizer, faces[:2], blend)
            alone = Stylizer(stylizer.backbone, stylizer.prior, [name], styles[name])
            if stylizer.references:
                references.append(novelty.reference_for(alone, stylizer, base, faces[:2]))
                alone.references = references[-1:]
            drawn = [to_pillow(alone.picture(code, alone.mixture({0: 1}))[0]) for code in codes]
            columns.append((title, [*drawn, *([] if picture is None else [to_pillow(picture[0])])]))
        found = Stylizer(
            stylizer.backbone,
            stylizer.prior,
            list(styles),
            stacked(list(styles.values())),
            references,
        )
        found.save(folder.staging / model_folders.IN_A_RUN, training)
        sheets.sheet(columns, CELL, ("input", shown.pictures), ACROSS).save(
            folder.staging / "sheet.png"
        )
        folder.publish()
    return skipped


def _check(stylizer: Stylizer, addresses: Sequence[str], blend: bool) -> None:
    stylizer.require_unfused("be explored for new styles")
    if stylizer.separate:
        raise UsageError(
            "This model has a generator for each style, so no space lies between its styles."
        )
    if len(stylizer.names) < 2:
        raise UsageError("Novel styles lie between a model's own, and this one has only one.")
    if not addresses and not stylizer.prior.faces:
        raise UsageError(
            "This model does not draw faces. Give some pictures to show the styles on."
        )
    if stylizer.uses_detail and not blend:
        raise UsageError(
            "--no-blend needs the paper's recipe: this model draws nothing without a style."
        )
    stylizer.backbone.require_plain_weights(stylizer.uses_detail, "explore")
