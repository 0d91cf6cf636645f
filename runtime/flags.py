"""The flags that `polystyle` and an export's own command line share. The service takes the same."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from . import cores
from .errors import UsageError
from .request import DrawingRequest, parse_regions, parse_rows

Styles = Annotated[
    list[str] | None,
    typer.Option(
        help="Only this style, or a blend such as ink:0.7+oil:0.3. Repeat it for several."
    ),
]
Aligned = Annotated[bool, typer.Option("--aligned", help="The pictures are aligned faces already.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")]


def drawing_options(
    strength: Annotated[float, typer.Option(help="From 0, the photo, to 1, the full style.")] = 1,
    likeness: Annotated[
        float,
        typer.Option(help="From 0 to 2. Below 1 is looser; above 1 keeps more of the features."),
    ] = 1,
    keep_colour: Annotated[
        bool,
        typer.Option(
            "--keep-colour", "--keep-color", help="Keep the photo's colours: --photo-colour 1."
        ),
    ] = False,
    photo_colour: Annotated[
        float | None,
        typer.Option(
            "--photo-colour",
            "--photo-color",
            help="From 0, the reference's colours, to 1, the photo's. "
            "The usual 0.5 keeps the depth of skin and hair.",
        ),
    ] = None,
    keep_background: Annotated[
        bool, typer.Option("--keep-background", help="Draw only the person.")
    ] = False,
    shape: Annotated[
        float | None,
        typer.Option(
            help="From 0 to 1: the reference's proportions. The usual 0.5 passes on only a cartoon's."
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(help="The result's long side, from 128 to 2048 px. A face has 512."),
    ] = None,
    format: Annotated[str | None, typer.Option(help="png (the default), jpg or webp.")] = None,
    transparent: Annotated[
        bool, typer.Option("--transparent", help="Leave out the background.")
    ] = False,
    crop: Annotated[
        float, typer.Option(help="From 0.6, the face alone, to 1.6, with the shoulders.")
    ] = 1,
    aligned: Aligned = False,
    strokes: Annotated[
        bool | None,
        typer.Option(
            help="Finish with the reference's own strokes, or give the generator's draft."
        ),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Return the whole picture, with every face redrawn.")
    ] = False,
    scene: Annotated[
        bool, typer.Option("--scene", help="With --whole: draw the surroundings too.")
    ] = False,
    face: Annotated[
        int | None, typer.Option(help="Only this face, counted from the left, from 1.")
    ] = None,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REGION=STYLE",
            help="Such as hair=ink, background=none or mask.png=oil. Repeat it for several.",
        ),
    ] = None,
    structure: Annotated[
        float | None,
        typer.Option(help="For a fused model, from 0 to 1: the first teacher's strokes."),
    ] = None,
    colour: Annotated[
        float | None,
        typer.Option(
            "--colour", "--color", help="For a fused model, from 0 to 1: the second's colours."
        ),
    ] = None,
    rows: Annotated[
        str | None, typer.Option(help="For a fused model: a weight for each W+ row, with commas.")
    ] = None,
) -> DrawingRequest:
    if keep_colour and photo_colour is not None:
        raise UsageError("--keep-colour is --photo-colour 1. Give one of the two.")
    return DrawingRequest(
        strength=strength, likeness=likeness, keep_colour=1 if keep_colour else photo_colour,
        shape=shape, keep_background=keep_background, whole=whole, scene=scene, face=face,
        size=size, format=format, transparent=transparent, crop=crop, aligned=aligned,
        strokes=strokes, regions=parse_regions(region or []),
        structure=structure, colour=colour, rows=parse_rows(rows),
    )  # fmt: skip


@dataclass(frozen=True)
class ServiceOptions:
    port: Port = 8000
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1"
    token: Annotated[
        str,
        typer.Option(
            envvar="POLYSTYLE_TOKEN", help="What callers must send as their bearer token."
        ),
    ] = ""
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Drawings at once. By default, one a core.")
    ] = None
    queue: Annotated[int, typer.Option(min=0, help="Requests that may wait. More get 503.")] = 32
    max_megabytes: Annotated[int, typer.Option(min=1, max=500, help="Of an upload.")] = 20
    max_megapixels: Annotated[int, typer.Option(min=1, max=150, help="Of an upload.")] = 50
    poll: Annotated[float, typer.Option(min=0.1, help="Seconds between looks at the registry.")] = 5

    @property
    def at_once(self) -> int:
        return self.workers or cores.threads()

    @property
    def threads(self) -> int:
        """Of each drawing. Requests side by side use the cores better than one on many threads."""
        return max(1, cores.threads() // self.at_once)


def grouped(
    name: str, make: Callable[..., object]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replaces a command's parameter by the options of the function that makes its value."""
    own = inspect.signature(make).parameters

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def call(**given: Any) -> Any:
            return command(**{name: make(**{key: given.pop(key) for key in own})}, **given)

        kept = [one for one in inspect.signature(command).parameters.values() if one.name != name]
        every = [one.replace(kind=one.KEYWORD_ONLY) for one in (*kept, *own.values())]
        call.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        call.__annotations__ = {one.name: one.annotation for one in every}
        return call

    return decorate
