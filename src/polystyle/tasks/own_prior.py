"""Training all that the package bundles on a team's own pictures, into one prior's folder.

Nothing here opens a bundled network: YuNet finds the faces until the new finder can.
"""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from logging import getLogger
from pathlib import Path

from PIL import Image

from polystyle.components.config.plans import Request
from polystyle.components.config.settings import Settings
from polystyle.components.storage.datasets import MIN_PICTURES
from polystyle.components.storage.outputs import output_folder
from polystyle.components.system.progress import track
from polystyle.components.training import face_labels
from polystyle.components.validation import skin_labels
from polystyle.model import prior as priors
from polystyle.model.faces.face_network import INPUT_SIZE, FaceNetwork, PatchHead
from polystyle.model.io import checksums, tensor_files
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.loop import BASE_STYLES
from polystyle.model.multistyle.recipe import FROM_SCRATCH
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Licence
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.steps import ARTIFACTS
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.errors import PictureError, PolystyleError
from polystyle.runtime.faces import framing, landmarks
from polystyle.runtime.faces.finder import FaceFinder, YuNetFinder
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.graphs import FINDER_GRAPHS
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole
from polystyle.tasks import bundled_networks
from polystyle.tasks.priors import other_training_in, train_from_pictures

log = getLogger(__name__)
SMALLEST_HEAD = 128  # px. Smaller ones teach only the detector
FARTHEST_MOVE = 0.15  # of a frame's side, by which the new finder may correct YuNet
RATINGS = {"dark": 0.85, "medium": 0.45, "light": 0.15}
DOWNLOADED = (records.YUNET, records.MOBILENET, records.RESNET18, records.DINOV2, records.VGG16)
# In the folder of work.
PHOTOS, ART, LEFT_OUT = "photos", "art", "left-out.json"


@dataclass(frozen=True)
class OwnPrior:
    photos: Sequence[Path]
    art: Sequence[Path]
    length: float
    batch: int
    terms: str
    commercial: bool
    settings: Settings

    def train(self, out: Path) -> int:
        """Returns how many pictures were left out."""
        files = {
            kind: [one.path for one in pictures.list_sources(paths)]
            for kind, paths in ((PHOTOS, self.photos), (ART, self.art))
        }
        ratings = {
            _stem(PHOTOS, files[PHOTOS].index(file), 0): RATINGS[group]
            for file, group in skin_labels.labels_of(files[PHOTOS]).items()
            if file in files[PHOTOS]
        }
        for record in DOWNLOADED:  # now, and not after hours
            fetch.fetch(record)
        face_labels.prepare()
        with output_folder(out, "prior") as folder:
            work, length, terms = folder.resumable, self.length, self.terms
            self._claim(work, files, out)
            every, photos = [*files[PHOTOS], *files[ART]], [work / PHOTOS]
            stages: dict[str, Callable[[], object]] = {
                "aligning by YuNet": lambda: _align(files, work, refined=False),
                "the frame refiner": lambda: bundled_networks.train_frame_refiner(
                    photos, work / "refiner", length, terms
                ),
                "the face detector": lambda: bundled_networks.train_face_detector(
                    every, work / "detector", length, terms
                ),
                "aligning by the new finder": lambda: _align(files, work, refined=True),
                "the face network": lambda: bundled_networks.train_face_network(
                    photos, [work / ART], work / "face", length, terms, ratings
                ),
                "the prior": lambda: self._train_prior(work),
                "the head start": lambda: self._train_head_start(work, out.resolve().name),
            }
            for number, (name, stage) in enumerate(stages.items(), 1):
                done = work / f"{number}.done"
                log.info("[%d/%d] %s%s", number, len(stages), name, ": done before" * done.exists())
                if not done.exists():
                    started = time.monotonic()
                    stage()
                    done.touch()
                    log.info("      done in %.0f s", time.monotonic() - started)
            model = Stylizer.load(work / "styles" / "results" / ARTIFACTS["model"].place)
            head_start.primed(priors.load(str(work / "unprimed")), model).save(folder.staging)
            left_out = read_json(work / LEFT_OUT)
            folder.publish()
        if left_out:
            log.warning("%d pictures were left out, as is said above.", left_out)
        return int(left_out)

    def _claim(self, work: Path, files: dict[str, list[Path]], out: Path) -> None:
        given = [
            [*map(landmarks.checksum_with, filter(Path.is_file, some))] for some in files.values()
        ]
        key = checksums.of_values(
            given, self.length, self.batch, self.terms, self.commercial, self.settings.seed
        )
        if (work / "1.done").exists() and read_json(work / "key.json") != key:
            raise other_training_in(out)
        write_json(key, work / "key.json")

    def _train_prior(self, work: Path) -> None:
        train_from_pictures(
            [work / PHOTOS], work / "prior", Schedule().scaled(self.length, self.batch), terms=self.terms,
            commercial=self.commercial, faces=True, seed=self.settings.seed,
            device=self.settings.torch_device,
        )  # fmt: skip

    def _train_head_start(self, work: Path, name: str) -> None:
        prior, made_of = (
            priors.load(str(work / "prior")),
            {n: read_json(work / n / f"{n}.json") for n in ("face", *FINDER_GRAPHS)},
        )
        face = tensor_files.restore(FaceNetwork(), work / "face" / "face.safetensors")
        head = tensor_files.restore(PatchHead(), work / "face" / "head.safetensors")
        backbone = prior.backbone.with_face(face, head, marks_person=False).with_finder(
            _graphs(work)
        )
        taught_by = (
            Licence(**one) for record in made_of.values() for one in record["licences"][1:]
        )
        licences = dict.fromkeys(
            [Licence(name, self.terms, self.commercial), *taught_by, records.VGG16.licence]
        )
        made = {"command": "polystyle prior train-all", "face_network": made_of["face"]["pictures"]}
        card = replace(
            prior.card, name=name, licences=tuple(licences), origin=prior.card.origin | made
        )
        replace(prior, card=card, backbone=backbone).save(work / "unprimed")

        portraits = pictures.files_in(work / ART)
        chosen = portraits[:: max(1, len(portraits) // BASE_STYLES)][:BASE_STYLES]
        values = {
            "prior": str(work / "unprimed"), "seed": self.settings.seed, "device": self.settings.device,
            "align.aligned": True, "validate.skip_bad": True, "strokes": False,
            "finetune.steps": max(1, round(FROM_SCRATCH["steps"] * min(1, self.length))),
        }  # fmt: skip
        given = {
            "styles": [*map(str, chosen)],
            "inputs": [str(pictures.files_in(work / PHOTOS)[0])],
        }
        run_steps(Request(given, values=values), Workspace(work / "styles"), last="finetune")


def _graphs(work: Path) -> dict[str, bytes]:
    return {name: (work / name / f"{name}.onnx").read_bytes() for name in FINDER_GRAPHS}


def _stem(kind: str, picture: int, face: int) -> str:
    return f"{kind}-{picture:06d}-{face}"


def _align(files: dict[str, list[Path]], work: Path, refined: bool) -> None:
    """Every large face in a photo, and the largest in an artwork."""
    rough, left_out = YuNetFinder(fetch.fetch(records.YUNET).read_bytes()), 0
    fine = FaceFinder(**_graphs(work), yunet=None, threads=None) if refined else None
    for kind, some in files.items():
        shutil.rmtree(work / kind, ignore_errors=True)
        count = 0
        for number, file in enumerate(track(some, f"aligning the {kind}")):
            try:
                picture = pictures.read_picture(file)
                frames = _frames(picture, file, rough, fine)
            except PictureError as error:
                log.error("%s: %s", file, error)
                left_out += 1
                continue
            for face, frame in enumerate(frames[: 1 if kind == ART else None]):
                cut = framing.cut(picture, frame, INPUT_SIZE)
                write_whole(
                    work / kind / f"{_stem(kind, number, face)}.png", pictures.png_bytes(cut)
                )
                count += 1
        log.info(
            "  The %d pictures of %s show %d faces of %d px or more.",
            len(some),
            kind,
            count,
            SMALLEST_HEAD,
        )
        if count < (needed := MIN_PICTURES if kind == PHOTOS else 1):
            raise PolystyleError(
                f"Training needs at least {needed}, and far more to be good: see docs/priors.md."
            )
    write_json(left_out, work / LEFT_OUT)


def _frames(
    picture: Image.Image, file: Path, rough: YuNetFinder, fine: FaceFinder | None
) -> list[Frame]:
    if marks := landmarks.file_beside(file):
        return [landmarks.read_frame(marks, *picture.size)]
    frames = [one for one in rough.find(picture) if one.side >= SMALLEST_HEAD]
    settled = fine.settled(picture, frames) if fine else []
    return [
        next((one for one in settled if one.distance(frame) < FARTHEST_MOVE), frame)
        for frame in frames
    ]
