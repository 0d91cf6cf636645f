"""From a file, a preset and single values to settings. Each layer is a mapping by dotted key."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from logging import getLogger
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from polystyle.components.config import methods
from polystyle.components.config.methods import fusion_values, recipe_values, values_of
from polystyle.components.config.settings import Settings, flatten, section_of
from polystyle.model import prior as priors
from polystyle.model.fistnet.recipe import FUSIONS
from polystyle.model.multistyle.recipe import FAST, NARROW_W_PLUS_RATE, RECIPES
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media.yaml_files import read_yaml

log = getLogger(__name__)
Layer = Mapping[str, Any]

EMPTY: Layer = {}
PROJECT_FILE = Path("params.yaml")
DEFAULTS = Settings().flat()
OF_RECIPES = ("finetune", "fuse")  # the sections whose defaults depend on the prior
PRESETS: dict[str, dict[str, Any]] = {
    "paper": values_of("paper") | fusion_values("paper"),
    "fast": values_of("paper") | recipe_values(FAST),
    "quick": {
        "finetune.steps": 60, "library.steps": 60, "invert.steps": 100, "fuse.batch": 1,
        "fuse.intrinsic_steps": 60, "fuse.structure_steps": 20, "fuse.style_steps": 100, "fuse.photos": 40,
    },
}  # fmt: skip


def resolve(
    preset: str | None = None,
    file: Layer = EMPTY,
    values: Layer = EMPTY,
    find_prior: Callable[[str], str] = str,
    pipeline: str | None = None,
) -> Settings:
    """For training: the prior's defaults, then the file, then the preset, then `values`."""
    _, of_preset, _ = _layers(preset, file, values)
    prior = str({**DEFAULTS, **file, **values}["prior"])
    card = priors.describe(find_prior(prior))
    usual = "likeness" if card.has_detail else "paper"
    chosen = DEFAULTS | values_of(usual, card.has_head_start)
    chosen |= fusion_values("detail" if card.has_detail else "paper")
    named = file
    if prior != file.get("prior", DEFAULTS["prior"]):  # untouched recipes were the other prior's
        edited = {section_of(key) for key, value in file.items() if value != DEFAULTS[key]}
        file = {k: v for k, v in file.items() if section_of(k) not in {*OF_RECIPES} - edited}
    for layer in (file, of_preset, values):
        now = chosen["finetune.recipe"]
        if (recipe := layer.get("finetune.recipe", now)) == "multistyle":
            recipe = now if now in ("paper", "likeness") else usual
        fusion, brought = layer.get("fuse.recipe"), dict[str, Any]()
        if recipe != now and recipe in list(RECIPES):
            brought |= values_of(recipe, card.has_head_start)
        if fusion != chosen["fuse.recipe"] and fusion in list(FUSIONS):
            brought |= fusion_values(str(fusion))
        if layer.get("finetune.space") == "w+" and recipe == "paper" and card.has_narrow_generator:
            brought["finetune.stn_rate"] = NARROW_W_PLUS_RATE
        if preset == "quick":  # a draft stays one, whichever recipe is named after it
            brought |= {key: value for key, value in of_preset.items() if key in brought}
        chosen |= {**brought, **layer, "finetune.recipe": recipe}
    if "register.name" not in values:
        chosen["register.name"] = _registered_as(chosen, named, pipeline)
    settings = _validated(chosen)
    if faults := list(methods.refusals(settings, card)):
        raise UsageError("\n".join(faults))
    return settings


def _registered_as(chosen: Layer, file: Layer, pipeline: str | None) -> str:
    """A fusion or a baseline stays out of another model's versions, whose name a file may give."""
    name, kind = (
        str(chosen["register.name"]),
        methods.kind_of(chosen["finetune.recipe"], pipeline == "fusion"),
    )
    written_for = methods.kind_of(file.get("finetune.recipe"), bool(file.get("teachers")))
    own = "register.name" in file and (
        written_for == kind or not (written_for or "finetune.recipe" in file)
    )
    return name if own or not kind or name.endswith(f"-{kind}") else f"{name}-{kind}"


def warn_of_unused(settings: Settings, pipeline: str | None, file: Layer, values: Layer) -> None:
    """A file may serve other recipes too, so its lines count only if it names the one that runs."""
    recipe, idle = settings.finetune.recipe, methods.without_effect(settings)
    unused = values.keys() - methods.in_effect(settings, pipeline).keys()
    if file.get("finetune.recipe", recipe) == recipe:
        claims = {k for k, v in file.items() if section_of(k) in OF_RECIPES or v != DEFAULTS[k]}
        unused |= {key for key in claims & idle if methods.reads(pipeline, key)}
    _warn(unused, "on a fusion" if pipeline == "fusion" else f"with the {recipe} recipe")


def only(
    keys: Sequence[str], preset: str | None = None, file: Layer = EMPTY, values: Layer = EMPTY
) -> Settings:
    """For a command that follows no recipe, and reads just these keys or sections."""
    given = {key: value for layer in _layers(preset, file, values) for key, value in layer.items()}
    read = {key: value for key, value in given.items() if {key, section_of(key)} & {*keys}}
    _warn({*values} - {*read}, "on this command")
    return _validated(read)


def check_values(preset: str | None, values: Layer) -> None:
    """Refuses what is wrong whatever machine and file these values will meet."""
    flat = {**_layers(preset, {}, values)[1], **values, "device": "auto"}
    recipe, fusion = str(flat.get("finetune.recipe")), str(flat.get("fuse.recipe"))
    usual = values_of(recipe if recipe in RECIPES else "likeness")
    _validated(usual | fusion_values(fusion if fusion in FUSIONS else "detail") | flat)


def read_file(path: Path | None) -> dict[str, Any]:
    content = read_yaml(path, UsageError) if path else None
    if not isinstance(content, dict | None):
        raise UsageError(f"{path} should hold settings as `key: value` lines, like params.yaml.")
    # A section whose every line is commented out reads as null.
    empty = {section_of(key) for key in DEFAULTS} - DEFAULTS.keys()
    return flatten({k: v for k, v in (content or {}).items() if v is not None or k not in empty})


def read_project_file(named: Path | None) -> dict[str, Any]:
    """The named file, or else the working folder's params.yaml, unless that is another tool's."""
    if named or not PROJECT_FILE.is_file():
        return read_file(named)
    found = read_file(PROJECT_FILE)
    unknown = sorted(found.keys() - DEFAULTS.keys())
    # Many a DVC project has a `seed` or a `device`, so those alone prove nothing.
    telling = (key for key in found if "." in key or key in unknown)
    if not unknown or any(difflib.get_close_matches(key, DEFAULTS, 1, 0.8) for key in telling):
        return found
    log.warning(
        "params.yaml is not read: with keys such as '%s', it seems another tool's.", unknown[0]
    )
    return {}


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts to a mapping. The values stay text until they are validated."""
    values = {}
    for assignment in assignments:
        key, equals, values[key] = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(
                f"--set takes KEY=VALUE, such as finetune.steps=50, not '{assignment}'."
            )
    return values


def to_yaml(settings: Settings, pipeline: str | None = None) -> str:
    """Those that have an effect."""
    shown = _nest(methods.in_effect(settings, pipeline))
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True)


def _warn(unused: set[str], where: str) -> None:
    if unused:
        log.warning("These settings have no effect %s: %s.", where, ", ".join(sorted(unused)))


def _layers(preset: str | None, file: Layer, values: Layer) -> list[Layer]:
    if preset is not None and preset not in PRESETS:
        raise UsageError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    refuse_unknown(values, file)
    return [file, PRESETS[preset] if preset else {}, values]


def refuse_unknown(values: Layer, file: Layer = EMPTY) -> None:
    faults = []
    for key, value in (*file.items(), *values.items()):
        if key not in DEFAULTS:
            near = difflib.get_close_matches(key, DEFAULTS, 1)
            hint = f"Did you mean {near[0]}?" if near else "`polystyle settings` lists them."
            where = "" if key in values else ", which params.yaml or --config names"
            faults.append(f"There is no setting '{key}'{where}. {hint}")
        elif isinstance(value, bool) and key != "strokes" and not isinstance(DEFAULTS[key], bool):
            # It would pass for 1 or 0.
            faults.append(f"Bad setting {key} = {value}: it takes a value such as {DEFAULTS[key]}.")
    if faults:
        raise UsageError("\n".join(faults))


def _validated(flat: Layer) -> Settings:
    try:
        return Settings.model_validate(_nest(flat))
    except ValidationError as error:
        raise UsageError("\n".join(map(_explain, error.errors()))) from error


def _explain(fault: Mapping[str, Any]) -> str:
    key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    if key in OF_RECIPES:  # a recipe's own checks start with the field's name
        return f"Bad setting {key}.{message}."
    return f"Bad setting {key} = {fault['input']!r}: {message}."


def _nest(flat: Layer) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested
