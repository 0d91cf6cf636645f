"""Adding styles to a model and removing them. The others' weights are copied, bit for bit."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from PIL import Image

from polystyle.components.config.settings import InvertSettings, Settings
from polystyle.components.media.finders import framer_for
from polystyle.components.registry import model_folders
from polystyle.components.storage.outputs import output_folder
from polystyle.components.storage.sources import fetched
from polystyle.components.training import finetuning, loss_networks, strokes
from polystyle.components.training.inverter import Inverter
from polystyle.components.training.job import TrainingJob
from polystyle.components.validation import checks, listing
from polystyle.components.validation.catalogue import Entry, problems
from polystyle.model import prior as priors
from polystyle.model.bundled_networks import completed
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import References
from polystyle.model.ops.pixels import from_pillow, to_signed
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import records
from polystyle.runtime.drawing.styles import blends_named
from polystyle.runtime.errors import UsageError
from polystyle.runtime.faces import framing
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures

SETTINGS = (
    "prior",
    "seed",
    "device",
    "validate",
    "align",
    "mix.draws",
    "library.steps",
)  # that adding reads


def add_styles(
    addresses: Sequence[str], model: str, out: Path, settings: Settings, prior: str | None
) -> tuple[list[str], list[str]]:
    """Returns the new styles' names, and the pictures that were left out."""
    device = settings.torch_device
    base, training = model_folders.read_for(model, out)
    base.require_unfused("learn further styles; fuse again with another teacher")
    named = prior or (settings.prior if settings.prior != Settings().prior else None)
    base, prior = completed(base.to(device)), _prior_for(base, named)
    with output_folder(out, "model") as folder, fetched("styles", addresses, depth=1) as given:
        entries = listing.references(given)
        held = {key for slot in base.slots.values() for key in slot.keys}
        for entry in (one for one in entries if pictures.name_key(one.name) in held):
            raise UsageError(
                f"The model has a style '{entry.name}' already. Rename {entry.origin}, "
                "or remove the old one first."
            )
        checks.examine(entries, given, framer_for(settings.align, base), settings.validation)
        checks.conclude(entries, settings.validation.skip_bad)
        usable = [entry for entry in entries if not entry.problem]
        names = list(dict.fromkeys(entry.name for entry in usable))

        def read(entry: Entry) -> tuple[Image.Image, Frame]:
            return pictures.read_picture(given.locate(entry.path)), entry.square

        faces = (framing.cut_for(base.prior, *read(one)) for one in usable)
        pixels = torch.stack([from_pillow(face) for face in faces])

        recipe = finetuning.for_adding(Recipe(**training["settings"]), settings.library.steps)
        encoder = "dinov2" if records.DINOV2.name in training.get("image_encoders", ()) else "clip"
        networks = loss_networks.for_training(prior, recipe, encoder)
        # Only a generator that no style has tuned can be optimised against.
        how = InvertSettings(**training["invert"]) if recipe.separate else InvertSettings()
        inverter = Inverter(base.backbone, how, encoder)
        w_plus = torch.cat([inverter.code(to_signed(one[None].to(device))) for one in pixels])
        mixing = MixingSet.make(
            base.backbone.generator,
            w_plus,
            settings.mix.draws,
            settings.seed,
            training.get("mask", "m1"),
        )
        references = References(pixels, [names.index(entry.name) for entry in usable], mixing)
        job = TrainingJob.make(
            prior, recipe, networks, settings.seed, device, references, torch.empty(0)
        )
        added, _ = finetuning.train(job, names, device, folder.resumable, base=base)
        if base.references:
            cuts = (
                [strokes.cut(*read(one)) for one in usable if one.name == name] for name in names
            )
            added = strokes.with_strokes(added, cuts)
        terms = [asdict(one.licence) for one in networks]
        training["licences"] += [one for one in terms if one not in training["licences"]]
        own = {n: [one.sha256 for one in usable if one.name == n] for n in names}
        added.index = [Slot(name, indices.reference_of(own[name])) for name in names]
        base.keeping([*base.names, *names], added).save(folder.staging, training)
        folder.publish()
    return names, problems(entries)


def remove_styles(names: Sequence[str], model: str, out: Path) -> list[str]:
    """Returns the names that are left."""
    stylizer, training = model_folders.read_for(model, out)
    held = {key: name for name, slot in stylizer.slots.items() for key in slot.keys}
    for name in (name for name in names if pictures.name_key(name) not in held):
        raise UsageError(f"The model has no style '{name}'. It has: {', '.join(stylizer.names)}.")
    gone = {held[pictures.name_key(name)] for name in names}
    if not (kept := [name for name in stylizer.names if name not in gone]):
        raise UsageError("That would leave no style. Keep at least one.")
    with output_folder(out, "model") as folder:
        stylizer.keeping(kept).save(folder.staging, training)
        folder.publish()
    return kept


def adopt_style(style: str, source: str, name: str, model: str, out: Path) -> str:
    """Copies a style from a model with the same generator, and returns its new name."""
    (stylizer, training), (other, _) = (model_folders.read_for(one, out) for one in (model, source))
    stylizer.require_unfused("adopt another's style")
    name = checked_name(name, stylizer)
    own, theirs = (one.backbone.generator.state_dict() for one in (stylizer, other))
    same = own.keys() == theirs.keys() and all(
        value.equal(theirs[key]) for key, value in own.items()
    )
    if (
        not same
        or stylizer.kind != other.kind
        or bool(stylizer.references) != bool(other.references)
    ):
        raise UsageError(
            f"{source} was not made from {model}, so its styles do not fit that generator."
        )
    (chosen,) = blends_named(other.names, [style], other.former_names)
    added = other.alone(name, other.mixture(dict(chosen.shares)))
    with output_folder(out, "model") as folder:
        stylizer.keeping([*stylizer.names, name], added).save(folder.staging, training)
        folder.publish()
    return name


def checked_name(name: str, stylizer: Stylizer) -> str:
    """For a further style of this model."""
    name = name.strip() and pictures.name_of(name.strip())
    if (
        not re.fullmatch(r'[^.<>:"/\\|?*][^<>:"/\\|?*]*', name)
        or not name.isprintable()
        or len(name.encode()) > 200
    ):
        raise UsageError(
            "A style's name becomes a file's: give a short one, without <>:\"/\\|?* or a leading dot."
        )
    if any(pictures.name_key(name) in slot.keys for slot in stylizer.slots.values()):
        raise UsageError(f"The model has a style '{name}' already. Choose another name.")
    return name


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
