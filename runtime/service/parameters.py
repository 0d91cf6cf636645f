"""From a caller's parameters to a drawing request. They are the command line's flags, with `_` for `-`."""

import csv
import inspect
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from pydantic import Field, ValidationError, create_model

from ..drawing.styles import Style, blends_named
from ..engine import Engine
from ..errors import UnknownStyle, UsageError
from ..flags import drawing_options
from ..request import DrawingRequest, named_regions

ALL, MOST_STYLES = "*", 64
_FIELDS: dict[str, Any] = {
    "style": (
        str | None,
        Field(None, description="A style or a blend. Needed if the model has several."),
    ),
    "styles": (
        str | None,
        Field(
            None, description=f"Several, with commas, or {ALL} for all. The answer is a ZIP file."
        ),
    ),
} | {
    name: (
        get_args(one.annotation)[0],
        Field(one.default, description=get_args(one.annotation)[1].help),
    )
    for name, one in inspect.signature(drawing_options).parameters.items()
}
Parameters = create_model("Parameters", **_FIELDS)


class Order(NamedTuple):
    request: DrawingRequest
    styles: list[Style]
    many: bool


def in_their_terms(message: object) -> str:
    """A message that names flags, for a caller who has parameters."""
    return re.sub(
        r"(?<![\w-])--(?!set )([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_"), str(message)
    )


def order_from(pairs: Iterable[tuple[str, Any]], engine: Engine) -> Order:
    """Nothing is ignored: a parameter that is unknown, repeated or impossible is refused."""
    values = _validated(pairs)
    one, many = values.pop("style"), values.pop("styles")
    if one is not None and many is not None:
        raise UsageError("Give style or styles, not both.")
    regions = {
        k: _with_pluses(v, engine) for k, v in named_regions(values.pop("region") or ()).items()
    }
    request = replace(drawing_options(**values), regions=regions)
    asked = None if one is None else [one]
    if many is not None and many != ALL:
        asked = next(csv.reader([" ".join(many.splitlines())], skipinitialspace=True)) or [""]
    if len(asked or engine.card.styles * (many == ALL)) > MOST_STYLES:
        raise UsageError(f"That is over the limit of {MOST_STYLES} styles in one request.")
    regions_alone = any(style.casefold() != "none" for style in request.regions.values())
    if asked is None and many is None and len(engine.card.styles) > 1 and not regions_alone:
        raise UnknownStyle("Name a style. GET /styles lists them.")
    names = (
        engine.card.styles
        if many == ALL
        else asked and [_with_pluses(text, engine) for text in asked]
    )
    return Order(request, engine.styles(names, request), many is not None)


def _validated(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    given, turned = dict[str, Any](), False
    for typed, value in pairs:
        name = typed.replace("color", "colour").replace("no_strokes", "strokes")
        if name not in _FIELDS:
            raise UsageError(
                f"There is no parameter '{typed[:100]}'. There are: {', '.join(_FIELDS)}."
            )
        if name == "region":
            given.setdefault(name, []).extend(value if isinstance(value, list) else [value])
        elif name in given:
            hint = " For several, give styles=ink,oil." * (name == "style")
            raise UsageError(f"The parameter '{name}' is given twice.{hint}")
        else:
            given[name] = value
        turned |= typed == "no_strokes"
    try:
        values: dict[str, Any] = Parameters(**given).model_dump()
    except ValidationError as error:
        raise UsageError(
            " ".join(f"{one['loc'][0]}: {one['msg']}." for one in error.errors())
        ) from None
    return values | ({"strokes": not values["strokes"]} if turned else {})


def _with_pluses(text: str, engine: Engine) -> str:
    """In a query a plus sign means a space, and `ink:0.7+oil:0.3` is typed there all the same."""
    for candidate in (text, re.sub(r"(?<=[0-9]) (?=\S)", "+", text), text.replace(" ", "+")):
        try:
            blends_named(engine.card.styles, [candidate], engine.card.former_names)
        except UnknownStyle:
            continue
        return candidate
    return text
