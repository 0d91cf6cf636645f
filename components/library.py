"""Adding styles to a model and removing them. The others' weights are copied, bit for bit."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from polystyle.components.finetune import loss_network
from polystyle.components.support import (
    examination,
    framing,
    growth,
    listing,
    model_folders,
    pictures,
)
from polystyle.components.support.catalogue import problems
from polystyle.components.support.framing import Framer
from polystyle.components.support.outputs import output_folder
from polystyle.components.support.settings import Settings
from polystyle.components.support.sources import fetched
from polystyle.components.support.training_job import Job
from polystyle.model import hardware
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.manifests import read_json
from polystyle.model.mixing import MixingSet
from polystyle.model.pixels import from_pillow, to_signed
from polystyle.model.stylizer import Stylizer


def add_styles(
    addresses: Sequence[str], model: str, out: Path, settings: Settings, prior: str | None
) -> tuple[list[str], list[str]]:
    """Returns the new styles' names, and the pictures that were left out."""
    device = settings.torch_device
    elders, training = _read(model, out)
    elders, prior = elders.to(device), _prior_for(elders, prior)
    with output_folder(out, "model") as folder, fetched("styles", addresses, depth=1) as given:
        entries = listing.references(given)
        held = {pictures.name_key(name) for name in elders.names}
        for entry in (one for one in entries if pictures.name_key(one.name) in held):
            raise UsageError(
                f"The model has a style '{entry.name}' already. Rename {entry.origin}, "
                "or remove the old one first."
            )
        examination.examine(
            entries, given, Framer(settings.align, elders.prior), settings.validation
        )
        examination.conclude(entries, settings.validation.skip_bad)
        usable = [entry for entry in entries if not entry.problem]
        names = list(dict.fromkeys(entry.name for entry in usable))
        read = ((pictures.read_picture(given.locate(one.path)), one.square) for one in usable)
        faces = (framing.cut(picture, frame, elders.backbone.size) for picture, frame in read)
        pixels = torch.stack([from_pillow(face) for face in faces])

        generator, encoder = elders.backbone.generator, elders.backbone.encoder
        w_plus = torch.cat([encoder(to_signed(one[None].to(device))) for one in pixels])
        mixing = MixingSet.make(
            generator, generator.to_s(w_plus), settings.mix.draws, settings.seed
        )
        recipe = replace(Recipe(**training["settings"]), steps=settings.library.steps)
        vgg = loss_network(prior=prior, torch_device=device, processes=1, finetune=recipe)
        precision = hardware.choose_precision(device, recipe.precision)
        job = Job(
            prior, replace(recipe, vgg=vgg.name, precision=precision),  # type: ignore[arg-type]
            settings.seed, device.type, pixels, [names.index(entry.name) for entry in usable],
            torch.empty(0), mixing,
        )  # fmt: skip
        added, _ = growth.train(job, names, device, folder.resumable, elders=elders)
        if asdict(vgg.licence) not in training["licences"]:
            training["licences"].append(asdict(vgg.licence))
        elders.keeping([*elders.names, *names], added).save(folder.staging, training)
        folder.publish()
    return names, problems(entries)


def remove_styles(names: Sequence[str], model: str, out: Path) -> list[str]:
    """Returns the names that are left."""
    stylizer, training = _read(model, out)
    held = {pictures.name_key(name): name for name in stylizer.names}
    for name in (name for name in names if pictures.name_key(name) not in held):
        raise UsageError(f"The model has no style '{name}'. It has: {', '.join(stylizer.names)}.")
    gone = set(map(pictures.name_key, names))
    if not (kept := [name for key, name in held.items() if key not in gone]):
        raise UsageError("That would leave no style. Keep at least one.")
    with output_folder(out, "model") as folder:
        stylizer.keeping(kept).save(folder.staging, training)
        folder.publish()
    return kept


def _read(model: str, out: Path) -> tuple[Stylizer, dict[str, Any]]:
    with model_folders.located(model) as folder:
        if folder.resolve() == out.resolve():
            raise UsageError(
                "The result is a new model, so that the old one is safe. Choose another --out."
            )
        stylizer, training = Stylizer.load(folder), read_json(folder / "model.json")["training"]
    training.pop("references", None)  # they would no longer describe its styles
    return stylizer, training


def _prior_for(model: Stylizer, given: str | None) -> str:
    """It lends only its pool and its discriminator, so a retrained one serves as well."""
    if not given and model.prior.name not in priors.NAMES:
        raise UsageError(
            f"This model was made from the prior {model.prior.name}. Give its folder with --prior."
        )
    card = priors.describe(prior := given or model.prior.name)
    if card.size != model.backbone.size or (model.uses_detail and not card.has_detail):
        raise UsageError(
            f"The prior {prior} does not fit this model, which was made from {model.prior.name}."
        )
    return prior
