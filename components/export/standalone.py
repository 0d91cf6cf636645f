"""What lets an export draw a photo by itself: the finder, the runtime, its needs, its terms and a test."""

import json
import shutil
from dataclasses import asdict
from importlib import metadata
from itertools import accumulate
from pathlib import Path

import numpy as np
import onnx
from matplotlib.cbook import get_sample_data

from polystyle.components.config.settings import AlignSettings
from polystyle.components.media import finders
from polystyle.components.system.templating import render
from polystyle.model.io import checksums
from polystyle.model.io.manifests import write_json
from polystyle.model.stylizer import Stylizer
from polystyle.model.torch_networks import TorchNetworks, card_of
from polystyle.model.weights import records
from polystyle.model.weights.records import Licence
from polystyle.runtime import cli, graphs
from polystyle.runtime.engine import Engine
from polystyle.runtime.faces import landmarks
from polystyle.runtime.media import pictures
from polystyle.runtime.request import DrawingRequest

PACKAGE = "polystyle_runtime"
SOURCE = Path(cli.__file__).parent
ARTWORK = Licence("references", "The artworks' own. This holds copies of them", True)
TEST_FACE = "eyes: [[222, 191], [304, 188]]\nmouth: [266, 273]\n"  # for a model that has no finder


def requirements() -> str:
    return "".join(
        f"{name}=={metadata.version(name)}\n" for name in (SOURCE / "needs.txt").read_text().split()
    )


class Export:
    """A folder that is being written."""

    def __init__(self, stylizer: Stylizer, trained_with: list[Licence], folder: Path) -> None:
        self.stylizer, self.folder, self.graphs = stylizer, folder, list[str]()
        own = [*stylizer.prior.licences, *trained_with, *[ARTWORK] * bool(stylizer.references)]
        self.own = list(dict.fromkeys(own))
        (folder / "graphs").mkdir(parents=True)

    def save(self, name: str, graph: onnx.ModelProto, terms: list[Licence] | None = None) -> None:
        """A graph names its terms, as it may be passed on alone."""
        self.graphs.append(name)
        terms = terms or self.own
        said = {
            "licences": json.dumps([*map(asdict, terms)]),
            "commercial_use": json.dumps(all(x.commercial for x in terms)),
        }
        onnx.helper.set_model_props(graph, said)
        onnx.save(graph, self.folder / name)

    def finish(self, finder: AlignSettings, version: str) -> None:
        """After the model's graphs."""
        stylizer, folder = self.stylizer, self.folder
        yunet = finders.yunet_for(finder.finder) if stylizer.prior.faces else None
        for name, graph in stylizer.backbone.finder.items():
            self.save(f"graphs/{name}.onnx", onnx.load_from_string(graph))
        if yunet:
            self.save("graphs/yunet.onnx", onnx.load(yunet), [records.YUNET.licence])
        streams = [
            stream.numpy() for one in stylizer.references for stream in (one.picture, one.backdrop)
        ]
        used = [
            graphs.ENCODER,
            graphs.WEIGHTS,
            *(name for name in self.graphs if name.startswith("graphs/")),
        ]
        if streams:
            np.save(folder / graphs.REFERENCES, np.concatenate(streams))
            used.append(graphs.REFERENCES)
        manifest = {
            "format": graphs.FORMAT,
            "version": version,
            "model": asdict(card_of(stylizer)),
            "own_weights": stylizer.bank.shape[1],
            "reference_ends": [*accumulate(map(len, streams))],
            "shared_encoder": bool(stylizer.backbone.architecture.e4e_checksum),
            "files": {
                n: {"size": (folder / n).stat().st_size, "sha256": checksums.sha256(folder / n)}
                for n in used
            },
        }
        write_json(manifest, folder / graphs.MANIFEST)
        self._write_the_runtime()
        self._write_the_test(AlignSettings(finder="yunet" if yunet else "builtin"))

    def _write_the_runtime(self) -> None:
        folder = self.folder
        shutil.copytree(
            SOURCE,
            folder / PACKAGE,
            ignore=shutil.ignore_patterns("__pycache__", "needs.txt"),
            copy_function=shutil.copyfile,
        )
        (folder / "requirements.txt").write_text(requirements())
        for name in ("LICENSE", "NOTICE"):
            text = metadata.distribution("polystyle").read_text(f"licenses/{name}")
            (folder / name).write_text(text or "", encoding="utf-8")
        for template in ("export_README.md", "export_LICENCES.md"):
            text = render(__file__, template, licences=self.own, card=card_of(self.stylizer))
            (folder / template.removeprefix("export_")).write_text(text, encoding="utf-8")

    def _write_the_test(self, finder: AlignSettings) -> None:
        """PyTorch draws it, so that the graphs are checked against something else."""
        (photo := self.folder / cli.TEST_PHOTO).parent.mkdir()
        shutil.copyfile(str(get_sample_data("grace_hopper.jpg", asfileobj=False)), photo)
        if not self.stylizer.backbone.finder and self.stylizer.prior.faces:
            photo.with_suffix(landmarks.SUFFIXES[0]).write_text(TEST_FACE)
        engine = Engine(TorchNetworks(self.stylizer), finders.framer_for(finder, self.stylizer))
        style = engine.styles(self.stylizer.names[:1], request := DrawingRequest())[0]
        (self.folder / cli.TEST_DRAWING).write_bytes(
            engine.still(pictures.read_picture(photo), request, photo).encoded(style)
        )
