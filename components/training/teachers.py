"""FISTNet's teachers: from what a user calls one, to a file in the plan, to a function on faces."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.components.registry import model_folders
from polystyle.components.storage import s3
from polystyle.model.fistnet.recipe import FEWEST_TEACHERS, MOST_TEACHERS
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, published
from polystyle.model.weights.records import ANIMEGANS, Licence
from polystyle.runtime.drawing.styles import blends_named
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import copy_whole

INDEX, LONGEST_NAME = "teachers.json", 30
FORMS = f"A teacher is MODEL:STYLE, an .onnx file, or AnimeGANv2: a .pt file, or {', '.join(ANIMEGANS)}."
_PARTS = re.compile(r"((?:models:/|s3://|[A-Za-z]:[\\/])?[^:]*):?(.*)", re.DOTALL)
Drawing = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Teacher:
    name: str
    file: str  # a model's folder, an ONNX file or AnimeGANv2's weights
    sha256: str
    licences: list[dict[str, object]]
    values: str = ""  # the range of an ONNX file's pictures

    @property
    def identity(self) -> tuple[str, str, str]:
        """All of it that a result depends on."""
        return self.name, self.sha256, self.values

    def open(self, device: torch.device) -> Drawing:
        """From a square picture [1, 3, size, size] in -1..1, at any size, to its drawing."""
        if (path := Path(self.file)).suffix == ".onnx":
            from polystyle.components.training.onnx_teacher import OnnxTeacher

            return partial(_at_its_size, graph := OnnxTeacher(path, self.values), graph.shape)
        if path.suffix == ".pt":
            side = 256 if self.name == "celeba_distill" else 512  # as they were trained
            return partial(_at_its_size, published.read_animegan(path).to(device), (side, side))
        model, first = Stylizer.load(path).to(device), torch.tensor([0], device=device)
        return partial(_at_its_size, partial(model, style=first), (model.backbone.size,) * 2)


@torch.no_grad()
def _at_its_size(draw: Drawing, shape: Sequence[int], face: Tensor) -> Tensor:
    def scaled(picture: Tensor, size: Sequence[int]) -> Tensor:
        wanted = [own or side for own, side in zip(size, face.shape[2:], strict=True)]
        return F.interpolate(picture, wanted, mode="bicubic", antialias=True).clamp(-1, 1)

    return scaled(draw(scaled(face, shape)), face.shape[2:])


def _split(text: str) -> tuple[str, str]:
    found = _PARTS.fullmatch(text.strip())
    assert found is not None
    return found[1], found[2].strip()


def gather(given: Sequence[str], folder: Path, locate: Callable[[str], str] = str) -> None:
    """Copies each teacher into a folder of the plan, which reaches every step, and checks it."""
    if not FEWEST_TEACHERS <= len(given) <= MOST_TEACHERS:
        raise UsageError(
            f"Give from {FEWEST_TEACHERS} to {MOST_TEACHERS} teachers with --teacher, not {len(given)}: "
            f"the first for structure, and the next for colour. {FORMS}"
        )
    found = []
    for number, text in enumerate(given):
        address, rest = _split(text)
        try:
            found.append(_bring(locate(address), address, rest, folder / str(number)))
            found[-1].open(torch.device("cpu"))
        except PolystyleError as error:
            cause = str(error).replace(found[-1].file, address) if len(found) > number else error
            raise type(error)(f"The teacher '{text[:200]}' cannot be used. {cause}") from error
    names = pictures.with_unique_names(
        pictures.PictureFile(Path(text), one.name) for text, one in zip(given, found, strict=True)
    )
    index = [
        asdict(one) | {"name": named.name, "file": Path(one.file).name}
        for one, named in zip(found, names, strict=True)
    ]
    write_json(index, folder / INDEX)


def _bring(place: str, address: str, rest: str, copy: Path) -> Teacher:
    path, licences = PurePosixPath(address.replace("\\", "/")), []
    name, suffix = path.stem, path.suffix.lower()
    if (record := ANIMEGANS.get(address.removesuffix(".pt"))) and not Path(place).exists():
        place, suffix, licences = str(fetch.fetch(record)), ".pt", [record.licence]
    if suffix in (".onnx", ".pt", ".pth"):
        if s3.is_address(place):
            place = str(s3.download(place, copy.parent / "s3"))
        if not Path(place).is_file():
            raise UsageError("There is no such file.")
        if rest and suffix != ".onnx":
            raise UsageError("AnimeGANv2's weights hold one style, so name none.")
        copy_whole(Path(place), copy := copy.with_suffix(suffix.replace(".pth", ".pt")))
    elif not (Path(place).is_dir() or place.startswith(("models:", s3.SCHEME))):
        raise UsageError(f"There is no model folder {address}. {FORMS}")
    else:
        with model_folders.located(place) as folder:
            model, training = Stylizer.load(folder), read_json(folder / "model.json")["training"]
        if not rest and len(model.names) > 1:
            raise UsageError(f"Name a style after a colon. It has: {', '.join(model.names)}.")
        (style,) = blends_named(model.names, [rest] if rest else None, model.former_names)
        name, rest = style.stem, ""
        licences = [*model.prior.licences, *(Licence(**x) for x in training.get("licences", ()))]
        model.alone(name, model.mixture(dict(style.shares))).save(copy, {})
    name = pictures.name_of(name[:LONGEST_NAME].rstrip("-. "))
    return Teacher(name, str(copy), checksums.of_path(copy), list(map(asdict, licences)), rest)


def load_teachers(folder: Path) -> list[Teacher]:
    index = read_json(folder / INDEX)
    return [Teacher(**one | {"file": str(folder / one["file"])}) for one in index]
